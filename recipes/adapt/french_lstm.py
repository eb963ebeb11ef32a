"""Train the French character LSTM that the bundled handwriting recogniser's starts from."""

import argparse
import logging
import random
from pathlib import Path

from lmdecode.lm import normalizer_for, read_text, train_neural_lm

COPISTE_LINES = 4000  # fr-lines begins with about this many lines of Copiste's training prose
HELD_OUT = slice(300, 400)


def passages(lines: list[str], generator: random.Random) -> list[list[str]]:
    """Runs of neighbouring lines, joined one to four at a time, so that a line's length tells little."""
    joined, first = [], 0
    while first < len(lines):
        joined.append(" ".join(lines[first : (first := first + generator.randint(1, 4))]))
    return [joined[first : first + 10] for first in range(0, len(joined), 10)]


def mixture(data: Path) -> tuple[list[str], list[str]]:
    """About 15 million characters, two thirds of them encyclopaedia and news; and a dev text."""
    generator = random.Random(0)
    normalizer = normalizer_for(data / "emissions/copiste/labels.json", "char")
    lines, novels = (
        list(read_text(data / f"text/{name}.txt.xz", normalizer=normalizer))
        for name in ("fr-lines", "fr-novels")
    )
    dev = lines[HELD_OUT]
    del lines[HELD_OUT]
    runs = [run for text in [lines] * 4 + [lines[:COPISTE_LINES]] * 2 for run in passages(text, generator)]
    runs += [[paragraph] for paragraph in novels[::3]]
    generator.shuffle(runs)
    return [line for run in runs for line in run], dev


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=Path("work/french-lstm"))
    parser.add_argument("--minutes", type=float, default=11.5)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    lines, dev = mixture(arguments.data)
    train_neural_lm(
        lines, arguments.output, kind="lstm", unit="char", dev=dev, preset="cpu", minutes=arguments.minutes
    )


if __name__ == "__main__":
    main()
