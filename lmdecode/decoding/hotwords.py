"""Phrases to favour, as the core's automaton."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import Any

from lmdecode import _core
from lmdecode.decoding.lms.assembly import build_scorer
from lmdecode.decoding.lms.native import code_points, utf32
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.numbers import is_spoken, spoken_forms
from lmdecode.text.orthography import Translation
from lmdecode.text.scripts import display_width, is_punctuation, is_unspaced
from lmdecode.text.speller import UNWRITABLE, Speller

Hotwords = Iterable[str] | Mapping[str, float | None]

DEFAULT_WEIGHT = 6.0
"""That of a short word. A longer phrase has more letters to mishear, and is less like anything else."""
_WEIGHT_PER_LETTER, _LONGEST_WEIGHT = 1.25, 16.0
_NEURAL_SHARE = 0.8
MAX_WEIGHT = 10_000.0
_KEPT_LISTS = 4
# Korean attaches particles to a word, so a phrase may end where a syllable begins. This marks the place.
_SYLLABLE = "\x01"
_INITIAL_JAMO = re.compile("[\u1100-\u115f]")


def default_weight(phrase: str) -> float:
    letters = display_width(phrase) - phrase.count(" ")
    return min(max(DEFAULT_WEIGHT, _WEIGHT_PER_LETTER * letters), _LONGEST_WEIGHT)


class HotwordCompiler:
    """Keeps the last few automata, since callers pass one list again and again."""

    def __init__(
        self, alphabet: Alphabet, to_frame_order: Callable[[str], str], neural_weight: float = 0.0
    ) -> None:
        # A neural LM charges for every piece of a rare name, and sets no limit as an n-gram does.
        self._scale = 1 + _NEURAL_SHARE * neural_weight
        self._alphabet = alphabet
        self._to_frame_order = to_frame_order
        self._recent: list[tuple[Any, _core.Scorer | None]] = []

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._alphabet)

    @cached_property
    def _endings(self) -> list[str]:
        """What may follow a phrase."""
        korean = _INITIAL_JAMO.search(self._speller.key(self._alphabet.characters))
        return [" ", _SYLLABLE] if korean or self._alphabet.spells_bytes else [" "]

    def __call__(self, hotwords: Hotwords | None) -> _core.Scorer | None:
        if hotwords is None:
            return None
        if isinstance(hotwords, str):
            hotwords = [hotwords]
        elif not isinstance(hotwords, list | dict):
            hotwords = dict(hotwords) if isinstance(hotwords, Mapping) else list(hotwords)
        for known, automaton in self._recent:
            if known == hotwords:
                return automaton
        for phrase in hotwords:
            if not isinstance(phrase, str) or "\0" in phrase:
                raise InputError(f"a hotword is a string, not {phrase!r:.60}; give weights in a mapping")
        automaton = self._compile(hotwords if isinstance(hotwords, dict) else dict.fromkeys(hotwords))
        self._recent = [(hotwords.copy(), automaton), *self._recent[: _KEPT_LISTS - 1]]
        return automaton

    def _compile(self, hotwords: dict[str, float | None]) -> _core.Scorer | None:
        for phrase, weight in hotwords.items():
            if weight is not None and not (isinstance(weight, Real) and math.fabs(weight) <= MAX_WEIGHT):
                raise InputError(
                    f"the hotword {phrase!r} has the weight {weight!r}; give ±{MAX_WEIGHT:g} at most"
                )
        hotwords = self._as_spoken(hotwords)
        given = "\0".join(map(self._to_frame_order, hotwords))
        weights: dict[str, float] = {}
        texts = self._speller.spellings(given)
        used = set("".join(texts)) - {UNWRITABLE}
        table = Translation(partial(_symbols, used))
        spelled = zip(*(text.translate(table).split("\0") for text in texts), strict=True)
        for (phrase, weight), spellings in zip(hotwords.items(), spelled, strict=False):
            if all(UNWRITABLE in spelling for spelling in spellings):
                warnings.warn(
                    f"the labels cannot spell the hotword {phrase!r}, so it is ignored", stacklevel=5
                )
            elif weight != 0:
                for form in (form for spelling in spellings for form in self._delimited(spelling)):
                    weights[form] = self._scale * default_weight(phrase) if weight is None else float(weight)
        if not weights:
            return None

        def automaton(texts: list[str]) -> _core.Scorer:
            spellings = [code_points(self._speller.key(text).translate(table)) for text in texts]
            return _core.Hotwords(utf32(weights), list(weights.values()), spellings)

        return build_scorer(self._alphabet, automaton, used)

    def _as_spoken(self, hotwords: dict[str, float | None]) -> dict[str, float | None]:
        """A phrase with digits or signs that the labels lack gives way to the ways to say it in English."""
        lacking = {
            char for char in set("".join(hotwords)) if is_spoken(char) and not self._alphabet.can_write(char)
        }
        if not lacking:
            return hotwords
        english = all(char.isascii() for char in self._alphabet.characters if char.isalpha())
        spoken: dict[str, float | None] = {}
        for phrase, weight in hotwords.items():
            forms = [phrase]
            if not lacking.isdisjoint(phrase):
                said = [form for form in spoken_forms(phrase) if lacking.isdisjoint(form)]
                forms = [form for form in said if UNWRITABLE not in self._speller.spellings(form)[0]]
                if forms and not english:
                    warnings.warn(
                        f"the hotword {phrase!r} is taken for {forms[0]!r}; spell it out if that is wrong",
                        stacklevel=6,
                    )
                elif not forms and not any(map(str.isdigit, phrase)):
                    signs = "".join(sorted(lacking.intersection(phrase)))
                    warnings.warn(
                        f"the labels lack the {signs} of the hotword {phrase!r}; spell it as it is said",
                        stacklevel=6,
                    )
            spoken |= dict.fromkeys(forms or [phrase], weight)
        return spoken

    def _delimited(self, phrase: str) -> list[str]:
        """The phrase between the symbols that must come before and after it."""
        words = phrase.split()
        if not words:
            return []
        if not self._alphabet.has_boundaries:
            # Only the spaces that `_symbols` puts around characters will occur.
            spaced = (f" {word} " if is_unspaced(word) else word for word in words)
            return [re.sub(" +", " ", "".join(spaced))]
        return [
            " " + " ".join(words) + end
            for end in (" " if is_unspaced(phrase.rstrip()[-1]) else self._endings)
        ]


def _symbols(used: set[str], char: str) -> str:
    """A character as the automaton reads it, in phrases and in the recogniser's text alike."""
    # Punctuation that no hotword holds ends a word, so that "York," completes "York".
    if char not in used and is_punctuation(char) and char != "\ufffd":
        return " "
    # In a script without spaces a word may begin or end anywhere, so each character is taken for one.
    if is_unspaced(char):
        return f" {char} "
    return _SYLLABLE + char if _INITIAL_JAMO.match(char) else char
