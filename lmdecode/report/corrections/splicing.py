"""Changing some words of a text, and leaving what lies between them as it is."""

from collections.abc import Callable, Sequence

from rapidfuzz.distance import Editop

from lmdecode.report.corrections.rows import units
from lmdecode.text.scripts import join_words

Place = tuple[int, int, int]
"""A unit: which text it is in, and where it starts and ends there."""


def spliced(
    texts: Sequence[str],
    places: Sequence[Place],
    wanted: str,
    edits: Sequence[Editop],
    escape: Callable[[str], str] = str,
) -> list[str]:
    """`texts` after the edits, which lead from the units at `places` to those of `wanted`."""
    if not places:
        return [escape(wanted), *texts[1:]]
    new, texts = units(wanted), list(texts)
    slots = [[texts[number][start:end]] for number, start, end in places]
    leading = 0
    for tag, source, target in edits:
        if tag == "insert" and source:
            slots[source - 1].append(escape(new[target]))
        elif tag == "insert":
            slots[0].insert(leading, escape(new[target]))
            leading += 1
        else:
            slots[source][leading if source == 0 else 0] = escape(new[target]) if tag == "replace" else ""
    for (number, start, end), slot in zip(reversed(places), reversed(slots), strict=True):
        texts[number] = texts[number][:start] + join_words(slot) + texts[number][end:]
    return texts
