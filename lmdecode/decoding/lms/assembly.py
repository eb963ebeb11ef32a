"""Fitting one of the core's scorers to labels that split characters or write marks in any order.

A scorer is built from the text of each label. Where that is not enough, it is built over single characters,
and the core's assembler puts those together from the labels.
"""

import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

import regex

from lmdecode import _core
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import has_parts, to_bytes
from lmdecode.text.forms import APOSTROPHES, decomposed
from lmdecode.text.scripts import UNSPACED

Rank = Callable[[str], int]
"""The place of a mark among those of one letter, from 1 to 255. It is 0 for any other character."""

# Bytes can spell any character. One that a scorer does not know is shown to it as a rare one of its kind.
_OTHER = "\ue000"
_KINDS = {
    r"\s": " ",
    r"[\p{P}\p{S}--\ufffd]": "\U0001da8b",
    rf"[{UNSPACED}--\p{{P}}--\p{{S}}]": "\U0003134a",
    "[가-힣]": "힣",
}


def build_scorer(
    alphabet: Alphabet,
    build: Callable[[list[str]], _core.Scorer],
    known: Iterable[str],
    rank: Rank = unicodedata.combining,
) -> _core.Scorer:
    """`build` makes a scorer whose labels have the given texts. `known` are the texts that it looks for."""
    texts = [piece.text for piece in alphabet.pieces]
    if not alphabet.spells_bytes and not _may_misorder(texts, rank):
        return build(texts)
    characters = {char for char in set("".join(texts)) if not has_parts(char)}
    kinds = _kinds() if alphabet.spells_bytes else {0: _OTHER}
    if alphabet.spells_bytes:
        sought = set("".join(known)) - {"\0"}
        characters |= sought | set(APOSTROPHES)
        for base in {_base(char) for char in sought}:
            characters.update(_relatives().get(base, ()))
    starts = list(kinds)
    ranges = {ord(char) + 1: kinds[starts[bisect_right(starts, ord(char) + 1) - 1]] for char in characters}
    ranges |= kinds | {ord(char): _parts(char, rank) for char in characters}
    labels = {atom: label for label, atom in enumerate(sorted(set("".join(ranges.values()))))}
    return _core.assembler(
        build(list(labels)),
        [to_bytes(text) for text in texts],
        [(start, [(labels[atom], rank(atom)) for atom in atoms]) for start, atoms in sorted(ranges.items())],
    )


def _may_misorder(texts: list[str], rank: Rank) -> bool:
    """Whether a label begins with a mark that belongs before the mark of another."""
    leading = [place for text in texts if text and (place := rank(_parts(text[0], rank)[0]))]
    return bool(leading) and min(leading) < max(map(rank, decomposed("".join(texts))))


def _parts(char: str, rank: Rank) -> str:
    """Its letter and its marks. The dot stays on İ, since it decides how the letter is folded."""
    parts = decomposed(char)
    return parts if rank(parts[-1]) and char != "İ" else char


def _base(char: str) -> str:
    return decomposed(char.upper().casefold())[0]


@cache
def _all_characters() -> str:
    return "".join(map(chr, range(0x32400)))


@cache
def _relatives() -> dict[str, list[str]]:
    """For each plain letter or jamo, the characters that are it in another case, or begin with it."""
    relatives = defaultdict(list)
    for char in regex.findall(r"[\p{Cased}\p{Decomposition_Type=Canonical}]", _all_characters()):
        relatives[_base(char)].append(char)
    return relatives


@cache
def _kinds() -> dict[int, str]:
    """What stands in for the characters from each code point on."""
    kinds = {0: _OTHER}
    runs = regex.compile("|".join(f"({pattern}+)" for pattern in _KINDS), regex.VERSION1)
    stand_ins = list(_KINDS.values())
    for run in runs.finditer(_all_characters()):
        kinds[run.start()], kinds[run.end()] = stand_ins[(run.lastindex or 1) - 1], _OTHER
    return kinds
