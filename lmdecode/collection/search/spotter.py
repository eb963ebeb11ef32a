"""Queries against the packed emissions of one recogniser."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode import _core
from lmdecode.collection.search.folding import BOUNDARIES, SPACE, changed_characters, fold
from lmdecode.collection.search.queries import Query
from lmdecode.errors import InputError
from lmdecode.records import RecognizerInfo
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.scripts import display_width

SPOT = np.dtype([("line", "i4"), ("start", "f4"), ("end", "f4"), ("score", "f4"), ("doubt", "f4")])
"""The fields of `Spot` in core/spotting/scan.h."""
Spots = npt.NDArray[np.void]
APART, BY_HYPHEN, RUNNING_ON = range(3)
"""How a line follows the one before it: `Join` in the same file."""

# Probabilities are raised to this power, since a recogniser is too sure of itself on an unseen hand or voice.
_SHARPNESS = 0.75
# In nats. `Edits` in core/spotting/pattern.h says what each is paid for.
_EDIT_COSTS = {
    "changed": 8.0,
    "added": 9.0,
    "dropped": 10.0,
    "unlisted": 3.0,
    "joined": 9.0,
    "split": 8.0,
    "punctuated": 4.0,
    "unmarked": 4.0,
}
# A spot is reported down to this score, less so much for each letter. Below it, hardly any is right.
_FLOOR, _FLOOR_PER_LETTER = -10.0, 2.0
_WORD_MARKS = ("▁", "Ġ", "##", "</w>", "@@")


class Form(NamedTuple):
    """One way in which a recogniser may write a query."""

    pattern: _core.Pattern
    letters: int
    """Its length. A Chinese, Japanese or Korean character counts as two."""


class Spotter:
    def __init__(self, alphabet: Alphabet, direction: str = "ltr") -> None:
        self._alphabet, self._direction = alphabet, direction
        texts = [
            SPACE * opens + fold(text, direction) + SPACE * closes for text, opens, closes in alphabet.pieces
        ]
        self._writable = set("".join(texts)) | set(BOUNDARIES)
        characters = changed_characters(direction) if alphabet.spells_bytes else {}
        self.core = _core.Folding(
            list(map(_utf32, texts)),
            {code: _utf32(text) for code, text in characters.items()},
            _SHARPNESS,
            direction == "rtl",
        )

    def unwritable(self, phrase: str) -> list[str]:
        """The characters of a phrase that no label writes in any case or with any accent."""
        if self._alphabet.spells_bytes:
            return []
        return [char for char in dict.fromkeys(phrase) if not self._writable.issuperset(fold(char))]

    def forms(self, query: Query, phrases: Sequence[str]) -> list[Form]:
        """Those of a query's `phrases` that the labels can spell."""
        spelled = (self._symbols(query, phrase) for phrase in phrases if not self.unwritable(phrase))
        edits = {name: math.exp(-cost) for name, cost in _EDIT_COSTS.items()}
        return [
            Form(_core.Pattern(_utf32(symbols), **edits), max(display_width(symbols.strip()), 1))
            for symbols in dict.fromkeys(spelled)
        ]

    def _symbols(self, query: Query, phrase: str) -> str:
        symbols = query.symbols(phrase, self._direction)
        if self._alphabet.has_boundaries:
            return symbols
        # Only the spaces that folding puts around the characters of an unspaced script will occur.
        return re.sub(" +", SPACE, fold(symbols.replace(SPACE, "")))

    def scan(self, forms: Sequence[Form], lines: list[bytes], joins: bytes, threads: int = 1) -> list[Spots]:
        """For each form, its spots in the packed `lines`. `joins` says how each follows the one before."""
        floors = [_FLOOR - _FLOOR_PER_LETTER * form.letters for form in forms]
        found = self.core.scan([form.pattern for form in forms], floors, lines, joins, threads)
        return [np.frombuffer(spots, SPOT) for spots in found]


def spotter_for(recognizer: RecognizerInfo) -> Spotter:
    return _cached(tuple(recognizer.labels), recognizer.blank, recognizer.direction)


@lru_cache(maxsize=8)
def _cached(labels: tuple[str, ...], blank: int | None, direction: str) -> Spotter:
    try:
        alphabet = Alphabet(labels, blank)
    except InputError:  # the labels have two kinds of word marks, and the user's choice is not stored
        boundary = max(_WORD_MARKS, key=lambda mark: sum(mark in label for label in labels))
        alphabet = Alphabet(labels, blank, boundary)
    return Spotter(alphabet, direction)


def _utf32(text: str) -> bytes:
    """In the machine's byte order, without the mark of it."""
    return text.encode("utf-32", "surrogatepass")[4:]
