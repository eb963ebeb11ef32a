"""A recogniser's text as the units of a character n-gram, which may compose what the labels keep apart."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import permutations, product

import regex

from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import composed
from lmdecode.text.orthography import Orthography, is_special
from lmdecode.text.scripts import JOINER

_UNKNOWN = 0
_JOINER = regex.compile(JOINER)
_MARK = regex.compile(r"\p{M}")
_JAMO = [regex.compile(rf"\p{{Hangul_Syllable_Type={kind}}}") for kind in "LVT"]


class CharacterUnits:
    """Symbols from the vocabulary's size on are parts of characters, which the model lacks on their own."""

    def __init__(self, lm: NgramLM, alphabet: Alphabet, orthography: Orthography, units: list[str]) -> None:
        self._lm, self._orthography = lm, orthography
        self.ids = {orthography.key(u): lm.native.index(u) for u in reversed(units) if not is_special(u)}
        self.ids.pop(orthography.key(lm.space or ""), None)
        self._next = lm.native.vocabulary_size
        self.compositions: list[tuple[int, int, int]] = []
        """A unit, a mark or jamo, and the unit that they make."""

        written = orthography.key(alphabet.characters)
        joiners = set()
        if alphabet.spells_bytes or any(_JOINER.match(piece.text) for piece in alphabet.pieces):
            joiners = set(_JOINER.findall(written))
        if alphabet.spells_bytes:
            joiners |= set(_MARK.findall("".join(self.ids)))
        steps = {key[: at + 1] for key in self.ids for at in range(1, len(key)) if key[at] in joiners}
        self._ranks = self._rank_marks(joiners, {step[-1] for step in steps})
        for step in sorted(steps):
            self.compositions.append((self._symbol(step[:-1]), self._symbol(step[-1]), self._symbol(step)))
        self._compose_other_syllables(written, steps)

    def spell(self, text: str) -> list[tuple[int | None, str]]:
        """Each unit's symbol, or None for a space, and its first character."""
        text = self._orthography.rewrite(text)
        if text in self.ids:
            return [(self.ids[text], text[0])]
        found: list[tuple[int | None, str]] = []
        for char in composed(text):
            key = self._orthography.key(char)
            parts = [key] if key in self.ids else key if all(part in self.ids for part in key) else [key]
            found += [(None if part == " " else self.ids.get(part, _UNKNOWN), char) for part in parts]
        return found

    def rank(self, char: str) -> int:
        """The place of a mark among those of one letter, in the model's text."""
        return self._ranks.get(kind := unicodedata.combining(char), kind and len(self._ranks) + 1)

    def _symbol(self, key: str) -> int:
        if key not in self.ids:
            self.ids[key], self._next = self._next, self._next + 1
        return self.ids[key]

    def _compose_other_syllables(self, written: str, steps: set[str]) -> None:
        """A Korean syllable that the model lacks is one unknown unit, not one for each jamo."""
        initials, vowels, finals = (sorted(set(kind.findall(written))) for kind in _JAMO)
        if not any(step[-1] in vowels for step in steps):
            return
        for initial, vowel in product(initials, vowels):
            syllable = self._symbol(initial + vowel)
            if initial + vowel not in steps:
                self.compositions.append((self._symbol(initial), self._symbol(vowel), syllable))
            lacking = (final for final in finals if initial + vowel + final not in steps)
            self.compositions += [(syllable, self._symbol(final), _UNKNOWN) for final in lacking]

    def _rank_marks(self, marks: Iterable[str], composing: set[str]) -> dict[int, int]:
        """Unicode's order of combining classes, but for marks that must reach their letter first, and for a
        model of text that was typed in another order, as Arabic's shadda often is."""
        kinds = {mark: kind for mark in marks if (kind := unicodedata.combining(mark))}
        first = {kinds[mark] for mark in composing & kinds.keys()}
        known = {mark: self.ids[mark] for mark in kinds if mark in self.ids}
        early = Counter(
            kinds[a]
            for a, b in permutations(known, 2)
            if kinds[a] > kinds[b] and self._precedes(known[a], known[b])
        )
        ordered = sorted(set(kinds.values()), key=lambda kind: (kind not in first, -early[kind], kind))
        return {kind: place for place, kind in enumerate(ordered, 1)}

    def _precedes(self, a: int, b: int) -> bool:
        """Whether the model has seen `b` after `a`, and far more often than the other way round."""
        native = self._lm.native
        alone, states = native.score([native.empty_state] * 2, [a, b])
        after, _ = native.score(states, [b, a])
        return after[0] > alone[1] and alone[0] + after[0] > alone[1] + after[1] + math.log10(4)
