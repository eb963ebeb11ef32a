"""Files of a text a line, where each line may have an id before it or, as in sclite's trn, after it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from lmdecode.datasets.manifest import from_cells
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.text.forms import composed

# As in utt1, sp_a, 0042 and a.wav.
_LIKE_AN_ID = re.compile(r"\S*(?:[A-Za-z_-][0-9]|_)\S*|0[0-9]+|\S+\.(?i:wav|flac|mp3|png|jpe?g|tiff?|npy)")
_FORMS = [
    re.compile(r"\s*(?P<id>[^\s|,;]+?)(?:[|,;]|:\s)\s*(?P<text>.*)"),
    re.compile(r"\s*(?P<id>\S+)\s*(?P<text>.*)"),
    re.compile(r"(?P<text>.*)\((?P<id>[^\s()]+)\)\s*"),
]


def line_items(path: Path, lines: Sequence[str], known_ids: Collection[str], *, tabbed: bool) -> list[Item]:
    """Lines without ids are numbered from 1. Empty ones then count, since a result may be empty."""
    filled = [line for line in lines if line.strip()]
    inner = sum("\t" in line.strip() for line in filled)
    if tabbed or (inner and sum("\t" in line.lstrip() for line in filled) > len(filled) / 2):
        rows = [line.rstrip().split("\t") for line in filled]
        if any(len(row) > 2 for row in rows) or not any("\t" in line for line in filled):
            raise InputError(f"{path}: has no header row; name its columns id and text, separated by a tab")
        return from_cells([Item(row[0].strip(), text="".join(row[1:])) for row in rows], tsv=tabbed)
    for form in _FORMS:
        matches = [match for line in filled if (match := form.fullmatch(line))]
        if filled and len(matches) == len(filled) and _are_ids([match["id"] for match in matches], known_ids):
            return [Item(match["id"], text=match["text"]) for match in matches]
    return [Item(str(number), text=line, numbered=True) for number, line in enumerate(lines, 1)]


def _are_ids(words: list[str], known_ids: Collection[str]) -> bool:
    known = set(map(composed, known_ids))
    if sum(composed(word) in known for word in words) > len(words) / 2:
        return True
    if all(word.isdecimal() and len(word) < 20 for word in words):
        numbers = sorted(map(int, words))
        counting = len(words) > 2 and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(words) - 1
        return len(set(words)) == len(words) and (counting or any(map(_LIKE_AN_ID.fullmatch, words)))
    # A stray line, or an id that occurs twice, must not turn the ids of a long file into words.
    alike = {word for word in words if _LIKE_AN_ID.fullmatch(word)}
    return len(alike) >= 0.8 * len(words)


def shared_ids(ours: Collection[str], theirs: Collection[str]) -> set[str]:
    """The first words of two sets of lines, if together they show that those are ids."""
    first, second = ([composed(line.split()[0]) for line in side if line.strip()] for side in (ours, theirs))
    common = set(first) & set(second)
    if len(set(first)) < len(first) or len(set(second)) < len(second) or len(common) < 2:
        return set()
    numbers = all(word.isdecimal() for word in first + second) and len(common) == min(len(first), len(second))
    shuffled = len(common) == len(first) == len(second) and first != second
    return {*first, *second} if numbers or shuffled else set()
