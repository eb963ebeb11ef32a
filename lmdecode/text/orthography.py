"""Looking a recogniser's text up the way a vocabulary is written: case, Unicode form and punctuation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import regex

from lmdecode.errors import InputError
from lmdecode.text.forms import APOSTROPHES, case_of, composed, decomposed, is_turkic, upper_case
from lmdecode.text.scripts import is_punctuation, is_unspaced

_SPECIAL = re.compile(r"<.+>|\[[A-Z]{3,}\]")
# With the hyphens of old print, of Armenian and of Fraktur.
_BROKEN_WORD = regex.compile(r"(?<=\p{L}[\p{M}\u200c\u200d]*)[-‐‑¬⸗=֊\u00ad]$")
# The vowel points of Hebrew and Arabic, and the stroke that stretches an Arabic word.
_OPTIONAL_MARK = regex.compile(r"(?=\p{Mn})[\u0590-\u05ff\u064b-\u0652\u0670]|\u0640")
_FINAL_SIGMA = regex.compile(r"(?<=\p{L}\p{M}*)σ(?!\p{L})")


class Translation(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, write: Callable[[str], str]) -> None:
        self._write = write

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._write(chr(code)))


def is_special(unit: str) -> bool:
    return _SPECIAL.fullmatch(unit) is not None


def running_context(context: str) -> str:
    """The context up to the text's first letter: it ends in a space, or inside a hyphenated word."""
    context = " ".join(context.split())
    if not context or is_unspaced(context[-1]):
        return context
    return context[:-1] if _BROKEN_WORD.search(context) else context + " "


class Orthography:
    """How `characters`, which a recogniser writes, relate to a vocabulary.

    `common` are its likeliest units and their probabilities. `splits` allows punctuation to be a word.
    `spells_bytes` says that the recogniser can write other characters too.
    """

    def __init__(
        self,
        characters: str,
        common: Sequence[tuple[str, float]],
        *,
        splits: bool,
        spells_bytes: bool = False,
    ) -> None:
        self._spells_bytes = spells_bytes
        self._characters = characters
        self._common = [(unit, mass) for unit, mass in common if unit.strip() and not is_special(unit)]
        self._mass: dict[str, float] = defaultdict(float)
        for unit, mass in self._common:
            for char in unit:
                self._mass[char] += mass
        self.case = case_of(self._mass)
        ours = case_of(characters)
        differs = None not in (ours, self.case) and ours != self.case
        # A case-folded vocabulary writes ss and σ, even for labels that are in lower case themselves.
        self.fold = differs or (self.case == "lower" and bool({*"ßς"} & {*characters} - self._mass.keys()))
        # Labels for many languages hold ı too, so the vocabulary decides. Those with no ı or İ cannot tell.
        self._turkic = is_turkic(self._mass) and (spells_bytes or not {*"ıİ\u0307"}.isdisjoint(characters))
        # Where the dot of İ is a label, I is read before it is known to be dotted, so every i is ı and a dot.
        self._dots_apart = self.fold and self._turkic and "\u0307" in characters
        self._sharp_s = "ß" if (spells_bytes or "ß" in characters) and "ß" in self._mass else "ss"
        self._table = Translation(partial(_mark, self._mass, self._common, splits))

    def key(self, text: str) -> str:
        """The form in which the vocabulary's units and the rewritten text are compared."""
        text = decomposed(text, self.fold, self._turkic)
        if self._dots_apart:
            text = text.replace("i", "ı\u0307")
        return text.replace("ß", self._sharp_s) if self.fold else text

    def rewrite(self, text: str) -> str:
        return self.key(text.translate(self._table))

    def respell(self, text: str) -> str:
        """The text as the vocabulary would write it, for a model that is not looked up by `key`."""
        text = self.rewrite(text)
        if self.fold:
            text = text.replace("ı\u0307", "i")
            text = upper_case(text, self._turkic) if self.case == "upper" else _FINAL_SIGMA.sub("ς", text)
        return composed(text)

    def check_overlap(self, name: str) -> None:
        ours = {char for char in self.key(self._characters) if char.isalnum()}
        theirs: Counter[str] = Counter()
        for char, mass in self._mass.items():
            theirs.update({part: mass for part in self.key(char) if part.isalnum()})
        if not ours or not theirs or self._spells_bytes:
            return
        known = len(ours & theirs.keys()) / len(ours)
        writable = sum(theirs[char] for char in ours) / theirs.total()
        if max(known, writable) < 0.25 or (writable < 0.01 and len(ours) >= 20):
            labels = " ".join([char for char in self._characters if char.isalnum()][:10])
            units = " ".join(unit for unit, _ in self._common[:8])
            raise InputError(
                f"{name} and the labels share almost no characters: the labels write {labels}, and it "
                f"knows {units}; is it a model of the same language?"
            )


def _mark(masses: Mapping[str, float], common: Sequence[tuple[str, float]], splits: bool, char: str) -> str:
    """A punctuation mark as the vocabulary has it: a word of its own, part of a word, or a space."""
    if char not in masses and _OPTIONAL_MARK.match(char):
        return ""
    if not is_punctuation(char):
        return char
    if char in APOSTROPHES and char not in masses:
        char = next((other for other in APOSTROPHES if other in masses), char)
    if char not in masses:
        # To a character model of punctuated text, a mark that it has not seen is just rare.
        if not splits and any(mark in masses for mark in ".,。，"):
            return char
        return "" if char in APOSTROPHES else " "
    if not splits:
        return char
    uses: dict[str, float] = defaultdict(float)
    for unit, mass in common:
        if char in unit:
            first, last = unit[0] == char, unit[-1] == char
            spaced = unit == char or (char in APOSTROPHES and first != last)
            uses[" " * first + char + " " * last if spaced else char] += mass
    return max(uses, key=uses.__getitem__)
