"""Phrases to favour, as the core's automaton."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

from lmdecode import _core
from lmdecode.decoding.hotword_writer import HotwordWriter
from lmdecode.decoding.lms.assembly import build_scorer
from lmdecode.decoding.lms.native import code_points, utf32
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import case_of
from lmdecode.text.numbers import is_spoken
from lmdecode.text.orthography import Translation
from lmdecode.text.phrases import phrase_forms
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


class CompiledHotwords(NamedTuple):
    automaton: _core.Scorer | None = None
    writer: HotwordWriter | None = None


class HotwordCompiler:
    """Keeps the last few automata, since callers pass one list again and again."""

    def __init__(
        self, alphabet: Alphabet, to_frame_order: Callable[[str], str], neural_weight: float = 0.0
    ) -> None:
        # A neural LM judges a word only once it has ended, so a hotword needs more help to get that far. That
        # help is lent and taken back: as part of the weight, it would write hotwords that were never said.
        self._lending = 1 + _NEURAL_SHARE * neural_weight
        self._alphabet = alphabet
        self._to_frame_order = to_frame_order
        self._recent: list[tuple[Any, CompiledHotwords]] = []

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._alphabet, any_case=True)

    @cached_property
    def _endings(self) -> list[str]:
        """What may follow a phrase."""
        korean = _INITIAL_JAMO.search(self._speller.key(self._alphabet.characters))
        return [" ", _SYLLABLE] if korean or self._alphabet.spells_bytes else [" "]

    def __call__(self, hotwords: Hotwords | None) -> CompiledHotwords:
        if hotwords is None:
            return CompiledHotwords()
        if isinstance(hotwords, str):
            hotwords = [hotwords]
        elif not isinstance(hotwords, list | dict):
            hotwords = dict(hotwords) if isinstance(hotwords, Mapping) else list(hotwords)
        for known, compiled in self._recent:
            if known == hotwords:
                return compiled
        for phrase in hotwords:
            if not isinstance(phrase, str) or "\0" in phrase:
                raise InputError(f"a hotword is a string, not {phrase!r:.60}; give weights in a mapping")
        compiled = self._compile(hotwords if isinstance(hotwords, dict) else dict.fromkeys(hotwords))
        self._recent = [(hotwords.copy(), compiled), *self._recent[: _KEPT_LISTS - 1]]
        return compiled

    def _compile(self, hotwords: dict[str, float | None]) -> CompiledHotwords:
        weights = {phrase: self._weight(phrase, weight) for phrase, weight in hotwords.items()}
        forms = self._forms([phrase for phrase, weight in weights.items() if weight])
        texts = self._speller.spellings("\0".join(self._to_frame_order(form) for form, _ in forms))
        used = set("".join(texts)) - {UNWRITABLE}
        table = Translation(partial(_symbols, used))
        patterns: dict[str, float] = {}
        spelt: set[str] = set()
        for text in texts:
            for (_, phrase), spelling in zip(forms, text.translate(table).split("\0"), strict=False):
                if UNWRITABLE not in spelling:
                    spelt.add(phrase)
                    for pattern in self._delimited(spelling):
                        patterns[pattern] = weights[phrase]
        for phrase, weight in weights.items():
            if weight and phrase not in spelt:
                warnings.warn(
                    f"the labels cannot spell the hotword {phrase!r}, so it is ignored", stacklevel=5
                )
        if not patterns:
            return CompiledHotwords()

        def automaton(texts: list[str]) -> _core.Scorer:
            spellings = [code_points(self._speller.key(text).translate(table)) for text in texts]
            return _core.Hotwords(utf32(patterns), list(patterns.values()), spellings, self._lending)

        favoured = (self._to_frame_order(phrase) for phrase, weight in weights.items() if weight > 0)
        writer = HotwordWriter(favoured, self._speller, case_of(self._alphabet.characters))
        return CompiledHotwords(build_scorer(self._alphabet, automaton, used), writer)

    def _weight(self, phrase: str, given: float | None) -> float:
        if given is None:
            return default_weight(phrase)
        if not (isinstance(given, Real) and math.fabs(given) <= MAX_WEIGHT):
            raise InputError(f"the hotword {phrase!r} has the weight {given!r}; give ±{MAX_WEIGHT:g} at most")
        return float(given)

    def _forms(self, phrases: list[str]) -> list[tuple[str, str]]:
        """Each form with its phrase. Those that the user gave come last, so they keep their own weights."""
        lacking = {
            char for char in set("".join(phrases)) if is_spoken(char) and not self._alphabet.can_write(char)
        }
        given, variants = [], []
        for phrase in phrases:
            forms = phrase_forms(phrase)
            if not lacking.isdisjoint(phrase):
                forms = self._without(lacking, phrase, forms)
            given.append((forms[0], phrase))
            variants += [(form, phrase) for form in forms[1:]]
        return variants + given

    def _without(self, lacking: set[str], phrase: str, forms: list[str]) -> list[str]:
        """A phrase with digits or signs that the labels lack is left with the ways to say it in English."""
        said = [
            form
            for form in forms
            if lacking.isdisjoint(form) and UNWRITABLE not in self._speller.spellings(form)[0]
        ]
        if said and not all(char.isascii() for char in self._alphabet.characters if char.isalpha()):
            warnings.warn(
                f"the hotword {phrase!r} is taken for {said[0]!r}; spell it out if that is wrong",
                stacklevel=7,
            )
        elif not said and not any(map(str.isdigit, phrase)):
            signs = "".join(sorted(lacking.intersection(phrase)))
            warnings.warn(
                f"the labels lack the {signs} of the hotword {phrase!r}; spell it as it is said", stacklevel=7
            )
        return said or [phrase]

    def _delimited(self, phrase: str) -> list[str]:
        """The phrase between the symbols that must come before and after it."""
        words = phrase.split()
        if not words:
            return []
        if not self._alphabet.has_boundaries:
            # Only the spaces that `_symbols` puts around characters will occur.
            spaced = (f" {word} " if _stands_alone(word[0]) else word for word in words)
            return [re.sub(" +", " ", "".join(spaced))]
        return [
            " " + " ".join(words) + end
            for end in (" " if is_unspaced(phrase.rstrip()[-1]) else self._endings)
        ]


def _stands_alone(char: str) -> bool:
    """A word may begin or end beside punctuation, and anywhere in a script without spaces."""
    return is_unspaced(char) or (is_punctuation(char) and char != "\ufffd")


def _symbols(used: set[str], char: str) -> str:
    """A character as the automaton reads it, in phrases and in the recogniser's text alike."""
    # Punctuation that no hotword holds ends a word, so that "York," completes "York".
    if char not in used and is_punctuation(char) and char != "\ufffd":
        return " "
    if _stands_alone(char):
        return f" {char} "
    return _SYLLABLE + char if _INITIAL_JAMO.match(char) else char
