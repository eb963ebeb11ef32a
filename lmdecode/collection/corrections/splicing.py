"""Changing some words of a text, and leaving what lies between them as it is."""

from collections.abc import Callable, Sequence

from lmdecode.text.differences import stretches
from lmdecode.text.scripts import join_words

Place = tuple[int, int, int]
"""A unit: which text it is in, and where it starts and ends there."""


def spliced(
    texts: Sequence[str],
    places: Sequence[Place],
    present: Sequence[str],
    wanted: Sequence[str],
    escape: Callable[[str], str] = str,
) -> list[str]:
    """`texts` with the units `wanted` for the units `present`, which lie at `places`."""
    if not places:
        return [join_words(map(escape, wanted)), *texts[1:]]
    texts = list(texts)
    slots = [[texts[number][start:end]] for number, start, end in places]
    for start, end, other in stretches(present, wanted):
        new = list(map(escape, other))
        if start < end:
            slots[start:end] = [new[at : at + 1] for at in range(end - start)]
            slots[end - 1] += new[end - start :]
        elif start:
            slots[start - 1] += new
        else:
            slots[0][:0] = new
    for (number, start, end), slot in zip(reversed(places), reversed(slots), strict=True):
        texts[number] = texts[number][:start] + join_words(slot) + texts[number][end:]
    return texts
