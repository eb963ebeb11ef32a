"""The handwriting model and PP-OCRv6, alone and together: python -m recipes.ensemble.run DATA"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean
from typing import Any

import lmdecode
from lmdecode import error_rate, read_page
from recipes.handwriting.prepare import DEV_COLLECTIONS, TEST_COLLECTIONS

TYPESCRIPTS = ("czech", "danish", "german")
SYSTEMS = {
    "handwriting": ("xml", "handwriting"),
    "rapidocr": ("xml", "rapidocr"),
    "together": ("xml", None),
    "scans": ("jpg", None),
}
"""For each column, the kind of input and the model. None is the default."""


def read(inputs: list[Path], model: str | None, output: Path) -> list[dict[str, Any]]:
    """The pages as JSON. Those that an earlier run wrote are not read again."""
    if not output.is_file() or len(output.read_text().splitlines()) < len(inputs):
        start = time.process_time()
        lmdecode.transcribe(inputs, model=model, segmenter="rapidocr", threads=1, output=output, resume=True)
        print(f"{output.stem}: {time.process_time() - start:.0f} CPU seconds", flush=True)
    return list(map(json.loads, output.read_text().splitlines()))


def cer(truths: list[Path], pages: list[dict[str, Any]], by_line: bool) -> float:
    """By line, one with no ground truth does not count. A scan is scored as one text."""
    pairs = []
    for truth, page in zip(truths, pages, strict=True):
        expected = [line.text or "" for line in read_page(truth).lines]
        found = [line["text"] for line in page["lines"]]
        pairs += zip(expected, found, strict=True) if by_line else [("\n".join(expected), page["text"])]
    return 100 * error_rate(*zip(*(pair for pair in pairs if pair[0].strip()), strict=True), "cer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/ensemble"))
    parser.add_argument("--sets", nargs="+", default=[*DEV_COLLECTIONS, *TEST_COLLECTIONS, *TYPESCRIPTS])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    arguments = parser.parse_args()
    rates: dict[str, list[float]] = {}
    for name in arguments.sets:
        folder = arguments.data / ("languages" if name in TYPESCRIPTS else "collections") / name
        truths, rates[name] = sorted(folder.glob("*.xml")), []
        for system in arguments.systems:
            suffix, model = SYSTEMS[system]
            inputs = [path.with_suffix(f".{suffix}") for path in truths]
            pages = read(inputs, model, arguments.work / f"{name}-{system}.jsonl")
            rates[name].append(cer(truths, pages, by_line=suffix == "xml"))
            if model is None:
                shares = (f"{page['shares'].get('handwriting', 0):.2f}" for page in pages)
                print(
                    f"{name}, {system}: CER {rates[name][-1]:.2f}; the handwriting model's shares:", *shares
                )
    if rates.keys() >= set(TEST_COLLECTIONS):
        columns = zip(*(rates[name] for name in TEST_COLLECTIONS), strict=True)
        rates["mean of the test collections"] = list(map(mean, columns))
    print(f"\n| CER | {' | '.join(arguments.systems)} |\n|---|{'--:|' * len(arguments.systems)}")
    for name, row in rates.items():
        print(f"| {name} | {' | '.join(f'{rate:.2f}' for rate in row)} |")


if __name__ == "__main__":
    main()
