"""The ensemble's settings, one at a time, on the dev collections: python -m recipes.ensemble.settings DATA"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lmdecode import Recognizer, pretrained
from lmdecode.recognizers import ensemble, shares
from recipes.handwriting.prepare import DEV_COLLECTIONS
from recipes.handwriting.run import cer

VARIANTS = {
    "As it comes": nullcontext(),
    "Equal shares": patch.object(shares, "shares", lambda tallies: [1 / len(tallies)] * len(tallies)),
    "A vote for no character counts in full": patch.object(ensemble, "_NOTHING_IN_WRITING", 1.0),
    "It counts a quarter": patch.object(ensemble, "_NOTHING_IN_WRITING", 0.25),
    "No line is widened": patch.object(ensemble, "_MOST_WIDENING", 1.0),
}


def remember(backend: Any) -> None:
    """Make it read each line only once."""
    read, known = backend.emissions, {}

    def emissions(signals: list[Any]) -> list[Any]:
        new = {key: signal for signal in signals if (key := hash(signal.tobytes())) not in known}
        known.update(zip(new, read([*new.values()]), strict=True))
        return [known[hash(signal.tobytes())] for signal in signals]

    backend.emissions = emissions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every n-th page")
    arguments = parser.parse_args()
    pair = Recognizer.load(["handwriting", "rapidocr"], threads=1)
    for member in pair.backend.members:
        remember(member.backend)
    decoder = pair.decoder({pretrained.HANDWRITING_NGRAM: 0.8}, word_bonus=-1.0, token_bonus=2.3)
    print(f"| CER | {' | '.join(DEV_COLLECTIONS)} |\n|---|{'--:|' * len(DEV_COLLECTIONS)}")
    for title, variant in VARIANTS.items():
        rates = []
        for name in DEV_COLLECTIONS:
            pages = sorted((arguments.data / "collections" / name).glob("*.xml"))[:: arguments.every]
            with variant:
                read = [[line.text for line in page.segments] for page in pair.results(pages, decoder)]
            rates.append(cer(pages, read))
        print(f"| {title} | {' | '.join(f'{rate:.2f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
