"""Dividing the reference of a whole recording among its utterances."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from lmdecode.text.scripts import line_breaks


def share_reference(reference: str, hypotheses: Sequence[str]) -> list[str]:
    """The part of `reference` that each of some consecutive hypotheses lines up with. No word is split."""
    reference = " ".join(reference.split())
    # A letter at a time, so that offsets stay as they are.
    expected, found = (
        "".join(char.lower()[0] for char in text) for text in (reference, " ".join(hypotheses))
    )
    blocks = Levenshtein.opcodes(found, expected).as_list()
    ends = [block[2] for block in blocks]
    breaks = [0, *line_breaks(reference), len(reference)]
    cuts = [0]
    for edge in accumulate(len(text) + 1 for text in hypotheses[:-1]):
        _, start, _, first, last = blocks[bisect_left(ends, edge)]
        offset = min(first + edge - start, last)
        after = bisect_left(breaks, offset)
        cuts.append(min(breaks[max(after - 1, 0) : after + 1], key=lambda cut: abs(cut - offset)))
    return [reference[first:last].strip() for first, last in pairwise([*cuts, len(reference)])]
