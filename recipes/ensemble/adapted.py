"""A model that is adapted beside PP-OCRv6: python -m recipes.ensemble.adapted DATA"""

import argparse
import time
from pathlib import Path

import lmdecode
from lmdecode import Recognizer
from recipes.handwriting.prepare import TEST_COLLECTIONS
from recipes.handwriting.run import cer, line_texts

PAIR = ["handwriting", "rapidocr"]


def without_partner(model: Path) -> Recognizer:
    return Recognizer(Recognizer.load(model).backend.members[0].backend, name=str(model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/ensemble"))
    parser.add_argument("--sets", nargs="+", default=TEST_COLLECTIONS)
    parser.add_argument("--known", type=float, default=0.5, help="the share of the pages")
    arguments = parser.parse_args()
    print("| CER | Known pages | Before | Adapted | Its network alone | Seconds |\n|---|--:|--:|--:|--:|--:|")
    for name in arguments.sets:
        pages = sorted((arguments.data / "collections" / name).glob("*.xml"))
        count = int(arguments.known * len(pages) + 0.5)
        known, others, model = pages[:count], pages[count:], arguments.work / f"{name}-{count}"
        start = time.monotonic()
        lmdecode.adapt(known, unlabelled=others, start_from=PAIR, output=model)
        seconds = time.monotonic() - start
        readers = Recognizer.load(PAIR, threads=1), Recognizer.load(model, threads=1), without_partner(model)
        rates = " | ".join(f"{cer(others, line_texts(reader, others)):.2f}" for reader in readers)
        print(f"| {name} | {count} | {rates} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
