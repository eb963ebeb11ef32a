"""Phrases to favour, as the core's automaton."""

import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from lmdecode import _core
from lmdecode.decoding.native_lm import code_points, utf32
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.writing import APOSTROPHES, decomposed, is_punctuation, is_unspaced

Hotwords = Iterable[str] | Mapping[str, float | None]

DEFAULT_WEIGHT = 6.0
MAX_WEIGHT = 10_000.0
_KEPT_LISTS = 4


class HotwordCompiler:
    """Keeps the last few automata, since callers pass one list again and again."""

    def __init__(self, alphabet: Alphabet, to_frame_order: Callable[[str], str]) -> None:
        self._alphabet = alphabet
        self._to_frame_order = to_frame_order
        self._recent: list[tuple[Any, Any]] = []
        characters = alphabet.characters
        self._fold = characters in (characters.lower(), characters.upper())
        self._writable = {*decomposed(characters, self._fold), " ", "\0"}
        apostrophe = next((char for char in APOSTROPHES if char in characters), " ")
        self._apostrophes = {ord(char): apostrophe for char in APOSTROPHES if char not in characters}

    def __call__(self, hotwords: Hotwords | None) -> Any:
        if hotwords is None:
            return None
        if isinstance(hotwords, str):
            hotwords = [hotwords]
        elif not isinstance(hotwords, list | dict):
            hotwords = dict(hotwords) if isinstance(hotwords, Mapping) else list(hotwords)
        for known, automaton in self._recent:
            if known == hotwords:
                return automaton
        automaton = self._compile(hotwords if isinstance(hotwords, dict) else dict.fromkeys(hotwords))
        self._recent = [(hotwords.copy(), automaton), *self._recent[: _KEPT_LISTS - 1]]
        return automaton

    def _compile(self, hotwords: dict[str, float | None]) -> Any:
        for phrase, weight in hotwords.items():
            if not isinstance(phrase, str) or "\0" in phrase:
                raise InputError(f"a hotword is a string, not {phrase!r:.60}")
            if weight is not None and not (isinstance(weight, Real) and math.fabs(weight) <= MAX_WEIGHT):
                raise InputError(
                    f"the hotword {phrase!r} has the weight {weight!r}; give ±{MAX_WEIGHT:g} at most"
                )
        text = decomposed("\0".join(map(self._to_frame_order, hotwords)), self._fold).translate(
            self._apostrophes
        )
        # What the recogniser cannot write is left out: accents vanish, and punctuation parts words.
        absent = set(text) - self._writable
        dropped = {char: "" for char in absent if unicodedata.combining(char)}
        dropped |= {char: " " for char in absent if is_punctuation(char) or char.isspace()}
        text = text.translate(str.maketrans(dropped))
        absent -= dropped.keys()

        weights: dict[str, float] = {}
        for (given, weight), phrase in zip(hotwords.items(), text.split("\0"), strict=False):
            if absent and not absent.isdisjoint(phrase):
                warnings.warn(
                    f"the labels cannot spell the hotword {given!r}, so it is ignored", stacklevel=5
                )
            elif (phrase := self._delimited(phrase)) and weight != 0:
                weights[phrase] = DEFAULT_WEIGHT if weight is None else float(weight)
        if not weights:
            return None
        # Punctuation that no hotword holds ends a word, so that "York," completes "York".
        used = set(text)
        breaks = {ord(char): " " for char in self._writable - used if is_punctuation(char)}
        pieces = self._alphabet.pieces
        spellings = [code_points(decomposed(piece.text, self._fold).translate(breaks)) for piece in pieces]
        return _core.Hotwords(utf32(weights), list(weights.values()), spellings)

    def _delimited(self, phrase: str) -> str:
        """With a space at each end where a word boundary must match."""
        if not self._alphabet.has_boundaries:
            return "".join(phrase.split())
        phrase = " ".join(phrase.split())
        return phrase and " " * (not is_unspaced(phrase[0])) + phrase + " " * (not is_unspaced(phrase[-1]))
