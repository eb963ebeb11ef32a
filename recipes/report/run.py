"""What a report costs: against plain decoding, and in the browser with 30,000 lines."""

import argparse
import os
import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import lmdecode
from recipes.common import tasks
from recipes.report.browser import chromium

LINES, CLIPS = 30_000, 12
# Each returns once the browser has laid out the new lines.
_ACTIONS = {
    "sort": "order.value = 'errors'; order.dispatchEvent(new Event('input'))",
    "filter": "show.value = 'doubtful'; show.dispatchEvent(new Event('input'))",
    "search": "query.value = 'house'; query.dispatchEvent(new Event('input'))",
    "clear the search": "query.value = ''; query.dispatchEvent(new Event('input'))",
    "next doubtful word": "next.click()",
}


def seconds(*arguments: object) -> float:
    """The CPU time of a command on one thread."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "lmdecode", *map(str, arguments), "--threads=1"]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(arguments: argparse.Namespace, task: tasks.Task) -> None:
    data, work = arguments.data, arguments.work
    saved = [task.folder / "test-other.npz", "--labels", task.folder / "labels.json", "--lm", task.lm]
    references = ["--references", task.folder / "test-other.tsv"]
    header, *rows = (data / "mini-librispeech/dev.tsv").read_text("utf-8").splitlines()
    rows = [row.replace("\taudio/", f"\t{data}/mini-librispeech/audio/") for row in rows[:CLIPS]]
    (work / "clips.tsv").write_text("\n".join([header, *rows]), "utf-8")
    cases = {
        "saved emissions": ("decode", saved, references),
        "pages": ("transcribe", [data / "collections/sand"], []),
        "audio": ("transcribe", [work / "clips.tsv"], []),
    }
    print("| Input | `decode` or `transcribe` | `explain -o` | Ratio |\n|---|--:|--:|--:|")
    for name, (plain, inputs, more) in cases.items():
        base, ours = seconds(plain, *inputs), seconds("explain", *inputs, *more, "-o", work / "report.html")
        print(f"| {name} | {base:.1f} s | {ours:.1f} s | {ours / base:.1f} |", flush=True)


def browsing(task: tasks.Task, work: Path) -> None:
    files = {"labels": task.folder / "labels.json", "references": task.folder / "dev-other.tsv"}
    report = lmdecode.explain(task.folder / "dev-other.npz", lm=str(task.lm), **files)
    items = []
    for at in range(LINES):
        item = report.items[at % len(report.items)]
        place = replace(item.utterance.place, document=str(at))
        items.append(replace(item, utterance=replace(item.utterance, place=place), document=None))
    (path := work / "large.html").write_text(replace(report, items=items).html(), "utf-8")
    print(f"\n| {LINES:,} lines, {path.stat().st_size / 1e6:.0f} MB | Browser's CPU time |\n|---|--:|")
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.goto(path.as_uri())
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def used(metric: str) -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(entry["value"] for entry in metrics if entry["name"] == metric)

        print(f"| open | {used('ProcessTime'):.1f} s |")
        for name, script in _ACTIONS.items():
            before = used("ThreadTime")
            page.evaluate(f"() => {{ {script}; return document.body.offsetHeight; }}")
            print(f"| {name} | {1000 * (used('ThreadTime') - before):.0f} ms |")


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--only", choices=("commands", "browser"))
    arguments = parser.parse_args()
    arguments.data, arguments.work = arguments.data.resolve(), arguments.work.resolve()
    arguments.lm = arguments.lm and arguments.lm.resolve()
    arguments.work.mkdir(parents=True, exist_ok=True)
    task = tasks.speech(arguments)
    if arguments.only != "browser":
        commands(arguments, task)
    if arguments.only != "commands":
        browsing(task, arguments.work)


if __name__ == "__main__":
    main()
