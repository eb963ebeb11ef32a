"""An adapted model, alone and with PP-OCRv6: python -m recipes.ensemble.adapted DATA"""

import argparse
from pathlib import Path

import lmdecode
from lmdecode import Recognizer
from recipes.handwriting.prepare import TEST_COLLECTIONS
from recipes.handwriting.run import cer, line_texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/ensemble"))
    parser.add_argument("--sets", nargs="+", default=TEST_COLLECTIONS)
    parser.add_argument("--minutes", type=float, default=4, help="the budget of each adaptation")
    arguments = parser.parse_args()
    print("| CER | Adapted | With PP-OCRv6 |\n|---|--:|--:|")
    for name in arguments.sets:
        pages = sorted((arguments.data / "collections" / name).glob("*.xml"))
        half, model = (len(pages) + 1) // 2, arguments.work / f"{name}-adapted"
        known, others = pages[:half], pages[half:]
        lmdecode.adapt(known, unlabelled=others, output=model, minutes=arguments.minutes)
        readers = (Recognizer.load(models, threads=1) for models in (model, [model, "rapidocr"]))
        alone, together = (cer(others, line_texts(reader, others)) for reader in readers)
        print(f"| {name} | {alone:.2f} | {together:.2f} |", flush=True)


if __name__ == "__main__":
    main()
