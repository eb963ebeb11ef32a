"""Looking a recogniser's text up the way a vocabulary is written: case, Unicode form and punctuation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from lmdecode.errors import InputError

APOSTROPHES = "'’ʼ"
_SPECIAL = re.compile(r"<.+>|\[[A-Z]{3,}\]")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-‐¬⸗=\u00ad]$")
_UNSPACED = re.compile(r"[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]")


def is_special(unit: str) -> bool:
    return _SPECIAL.fullmatch(unit) is not None


def is_unspaced(char: str) -> bool:
    """Whether a character belongs to a script that puts no spaces between words."""
    return _UNSPACED.match(char) is not None


def is_punctuation(char: str) -> bool:
    return unicodedata.category(char)[0] in "PS"


def decomposed(text: str, fold: bool) -> str:
    return unicodedata.normalize("NFD", text.lower().replace("ς", "σ") if fold else text)


def running_context(context: str) -> str:
    """The context up to the text's first letter: it ends in a space, or inside a hyphenated word."""
    context = " ".join(context.split())
    if not context or is_unspaced(context[-1]):
        return context
    return context[:-1] if _BROKEN_WORD.search(context) else context + " "


class Writing:
    """How `characters`, which a recogniser writes, relate to a vocabulary.

    `common` are its likeliest units and their probabilities. `splits` allows punctuation to be a word.
    """

    def __init__(self, characters: str, common: Sequence[tuple[str, float]], *, splits: bool) -> None:
        self._characters = characters
        self._common = [(unit, mass) for unit, mass in common if unit.strip() and not is_special(unit)]
        self._mass: Counter[str] = Counter()
        for unit, mass in self._common:
            for char in unit:
                self._mass[char] += mass  # type: ignore[assignment]
        self.case = _case(self._mass)
        ours = _case(Counter(characters))
        self.fold = None not in (ours, self.case) and ours != self.case
        self.notice = (
            f"it is in {self.case} case and the labels in {ours} case, so case is folded"
            if self.fold
            else None
        )
        self._table = {ord(char): self._mark(char, splits) for char in characters if is_punctuation(char)}

    def key(self, text: str) -> str:
        """The form in which the vocabulary's units and the rewritten text are compared."""
        return decomposed(text, self.fold)

    def rewrite(self, text: str) -> str:
        return self.key(text.translate(self._table))

    def _mark(self, char: str, splits: bool) -> str:
        if char in APOSTROPHES and char not in self._mass:
            char = next((other for other in APOSTROPHES if other in self._mass), char)
        if char not in self._mass:
            # To a character model of punctuated text, a mark that it has not seen is just rare.
            if not splits and any(mark in self._mass for mark in ".,。，"):
                return char
            return "" if char in APOSTROPHES else " "
        if not splits:
            return char
        uses: Counter[str] = Counter()
        for unit, mass in self._common:
            if char in unit:
                first, last = unit[0] == char, unit[-1] == char
                spaced = unit == char or (char in APOSTROPHES and first != last)
                uses[" " * first + char + " " * last if spaced else char] += mass  # type: ignore[assignment]
        return uses.most_common(1)[0][0]

    def check_overlap(self, name: str) -> None:
        ours = {char for char in self.key(self._characters) if char.isalnum()}
        theirs: Counter[str] = Counter()
        for char, mass in self._mass.items():
            theirs.update({part: mass for part in self.key(char) if part.isalnum()})
        if not ours or not theirs:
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


def _case(mass: Counter[str]) -> str | None:
    upper = sum(value for char, value in mass.items() if char.isupper())
    lower = sum(value for char, value in mass.items() if char.islower())
    if not upper + lower:
        return None
    return "mixed" if min(upper, lower) > 0.002 * (upper + lower) else "upper" if upper > lower else "lower"
