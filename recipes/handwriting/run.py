"""The bundled model on unseen hands, as it is and adapted: python -m recipes.handwriting.run DATA"""

import argparse
import time
from pathlib import Path

import lmdecode
from lmdecode import Recognizer, error_rate
from recipes.handwriting.prepare import DEV_COLLECTIONS, TEST_COLLECTIONS
from recipes.handwriting.texts import page_texts


def line_texts(recognizer: Recognizer, pages: list[Path]) -> list[list[str]]:
    return [[part.transcript.text for part in result.segments] for result in recognizer.results(pages)]


def cer(pages: list[Path], found: list[list[str]]) -> float:
    """Against the collection's own text. A line without text does not count."""
    texts = [text for page in found for text in page]
    pairs = [pair for pair in zip(page_texts(pages), texts, strict=True) if pair[0].strip()]
    return 100 * error_rate([text for text, _ in pairs], [text for _, text in pairs], "cer")


def measure(name: str, arguments: argparse.Namespace, models: dict[str, Recognizer]) -> dict[str, float]:
    pages = sorted((arguments.data / "collections" / name).glob("*.xml"))
    half = (len(pages) + 1) // 2
    rates = {}
    for column, model in models.items():
        found = line_texts(model, pages)
        rates |= {column: cer(pages, found), f"{column}, half": cer(pages[half:], found[half:])}
    runs = {
        "unlabelled": ({"unlabelled": pages}, pages),
        "control": ({"unlabelled": pages, "greedy_labels": True}, pages),
        "known": ({"known": pages[:half], "unlabelled": pages[half:]}, pages[half:]),
    }
    for run in arguments.runs:
        inputs, tested = runs[run]
        output, start = arguments.work / f"{name}-{run}", time.monotonic()
        record = lmdecode.adapt(
            **inputs, output=output, start_from=arguments.model, minutes=arguments.minutes
        )
        seconds = time.monotonic() - start
        rates[run] = cer(tested, line_texts(Recognizer.load(output), tested))
        steps = ", ".join(
            f"{step.error_rate or step.lm_cost or 0:.3f}{'' if step.kept else ' dropped'}"
            for step in record.steps
        )
        print(f"{name}, {run}: CER {rates[run]:.2f} after {seconds:.0f} s; steps {steps}", flush=True)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see the recipe's README")
    parser.add_argument("--work", type=Path, default=Path("work/collections"))
    parser.add_argument("--model", default="handwriting")
    parser.add_argument("--before", help="the folder of an earlier bundled model, to compare with")
    parser.add_argument("--minutes", type=float, default=10, help="the budget of each adaptation")
    parser.add_argument("--runs", nargs="*", default=["known", "unlabelled", "control"])
    parser.add_argument("--collections", nargs="+", default=[*DEV_COLLECTIONS, *TEST_COLLECTIONS])
    arguments = parser.parse_args()
    sources = {"before": arguments.before, "now": arguments.model}
    models = {column: Recognizer.load(source) for column, source in sources.items() if source}

    rows = {name: measure(name, arguments, models) for name in arguments.collections}
    columns = list(next(iter(rows.values())))
    if tested := [rows[name] for name in TEST_COLLECTIONS if name in rows]:
        rows["mean of the test collections"] = {
            c: sum(row[c] for row in tested) / len(tested) for c in columns
        }
    print(f"\n| CER | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{row[column]:.2f}' for column in columns)} |")


if __name__ == "__main__":
    main()
