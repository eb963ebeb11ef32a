"""Spelling what a user types, a hotword or a word of a lexicon, the way a recogniser's labels would."""

import unicodedata

from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import APOSTROPHES, case_of, decomposed, lower_case, upper_case
from lmdecode.text.normalization import closest_spelling
from lmdecode.text.orthography import Translation
from lmdecode.text.scripts import is_punctuation

UNWRITABLE = "\uffff"
"""Stands for a letter or digit that the labels lack."""
_TURKIC_LETTERS = set(decomposed("abcçdeəfgğhıijklmnoöpqrsştuüvwxyzâé"))


class Speller:
    """Case is ignored where the labels have only one, and with `any_case` where they have both."""

    def __init__(self, alphabet: Alphabet, *, any_case: bool = False) -> None:
        self._alphabet = alphabet
        self._case = case_of(alphabet.characters)
        self._fold = any_case or self._case != "mixed"
        self._turkic = self._case != "mixed" and not {"ı", "İ"}.isdisjoint(alphabet.characters)
        self._writable = set(self.key(alphabet.characters))
        self._multilingual = any(unicodedata.category(c)[0] in "LM" for c in self._writable - _TURKIC_LETTERS)
        self._table = Translation(self._closest)

    def key(self, text: str) -> str:
        """The form in which the recogniser's text is compared."""
        return decomposed(text, self._fold, self._turkic)

    def spellings(self, text: str) -> list[str]:
        """The keys of `text` as nearly as the labels can write it.

        Accents that they lack vanish, and such punctuation becomes a space. There are two keys where the
        labels serve Turkish and other languages, so that I may be ı or i.
        """
        texts = [text]
        if self._turkic and self._multilingual:
            texts.append(upper_case(text) if self._case == "upper" else lower_case(text))
        return [self.key(text).translate(self._table) for text in texts]

    def _can_write(self, char: str) -> bool:
        return char in self._writable or self._alphabet.can_write(char)

    def _closest(self, char: str) -> str:
        if char in self._writable or char == "\0":
            return char
        # The labels' own apostrophe is likelier than one that is spelled in bytes.
        if char in APOSTROPHES and (own := self._writable.intersection(APOSTROPHES)):
            return min(own)
        if self._can_write(char):
            return char
        if char.isspace():
            return " "
        if spelling := closest_spelling(char, self._writable):
            return spelling
        if unicodedata.category(char) in ("Mn", "Me", "Cf") or char == "\u0640":  # Arabic's tatweel
            return ""
        return " " if is_punctuation(char) or char in APOSTROPHES else UNWRITABLE
