"""Right-to-left text between the order of its frames and the order in which it is read."""

import re
import unicodedata
from collections.abc import Sequence

_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# Each bidirectional class as a letter: L for left-to-right, N for digits, R for right-to-left, S for what
# joins digits, T for what leads or trails them, M for combining marks.
_CLASSES = {"L": "L", "EN": "N", "AN": "N", "R": "R", "AL": "R", "CS": "S", "ES": "S", "ET": "T", "NSM": "M"}
_LEFT_TO_RIGHT = re.compile(r"N*L(?:[^R]*L)?[MN]*|T*N(?:S?N)*T*")


def reading_order(texts: Sequence[str]) -> list[tuple[int, str]]:
    """The pieces of a line, left to right, as (index, text) in the order of reading. It is its own inverse.

    Numbers and runs of a left-to-right script keep their order.
    """
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(text[:1] or " "), "-") for text in texts)
    runs: list[list[tuple[int, str]]] = [
        [(i, text[::-1].translate(_MIRRORED))] for i, text in enumerate(texts)
    ]
    for match in reversed(list(_LEFT_TO_RIGHT.finditer(classes))):
        runs[match.start() : match.end()] = [[(i, texts[i]) for i in range(*match.span())]]
    return [piece for run in reversed(runs) for piece in run]


def reorder(text: str) -> str:
    """Each line in the other of the two orders."""
    return "\n".join("".join(piece for _, piece in reading_order(line)) for line in text.split("\n"))
