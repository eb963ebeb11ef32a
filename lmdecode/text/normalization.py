"""Rewriting text with only the characters that a recogniser can emit."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set

import regex

from lmdecode.errors import InputError
from lmdecode.text.forms import case_of, composed, lower_case, upper_case
from lmdecode.text.numbers import check_language, guess_language, spell_numbers
from lmdecode.text.orthography import Translation

_UNKNOWN = "<unk>"
_GAP = "\0"
"""Stands for a letter or digit that cannot be written, until the word around it is dealt with."""
_WORD_WITH_GAP = re.compile(r"(?<!\S)[^\s\0]*+\0\S*")
_APOSTROPHES = "'’ʼ‘`´"
# Characters that can stand in for each other, and letters that Unicode does not decompose.
_ALIKE = (_APOSTROPHES, '"“”„«»', "-‐‑–—−")
_SPELLINGS = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}
_TURKIC_SHARE = 0.002


def closest_spelling(character: str, available: Set[str], turkic: bool = False) -> str:
    """The nearest spelling of a character in those `available`, or "" if there is none."""
    decomposed = unicodedata.normalize("NFKD", character)
    bare = "".join(part for part in decomposed if not unicodedata.combining(part))
    spelled = _SPELLINGS.get(bare.lower(), bare)
    forms = [
        character,
        unicodedata.normalize("NFD", character),
        *next((group for group in _ALIKE if character in group), ""),
        unicodedata.normalize("NFKC", character),
        spelled.capitalize() if character.isupper() else spelled,
    ]
    spellings = (
        cased
        for form in forms
        for cased in (form, upper_case(form, turkic), lower_case(form, turkic), form.casefold())
    )
    return next((text for text in spellings if text and set(text) <= available), "")


class Normalizer:
    """Maps case, Unicode form, accents and typographic marks to `characters`, and drops what is left.

    Dropped punctuation parts words. With `whole_words`, a word that loses a letter or digit becomes <unk>, so
    that no false word is made; otherwise only that character goes. `spells_bytes` says that the recogniser
    can write any letter, as with byte labels.

    `numbers` is the language to spell numbers in, or "keep". With "auto" they are spelt in the text's own
    language if the labels have no digits.
    """

    def __init__(
        self,
        characters: Iterable[str],
        *,
        whole_words: bool,
        spells_bytes: bool = False,
        numbers: str = "keep",
    ) -> None:
        self._characters = set(characters)
        if numbers not in ("auto", "keep"):
            check_language(numbers)
        self._numbers = (
            "keep" if numbers == "auto" and self._characters.issuperset(string.digits) else numbers
        )
        self._spelt_in: set[str] = set()
        self._case = case_of("".join(self._characters))
        self._turkic = False
        self._whole_words = whole_words
        self._table = Translation(self._closest)
        # Bytes can spell punctuation too, but a recogniser that writes any has a label for the comma.
        beyond_ascii = r"[^\x00-\x7f]" if "," in self._characters else r"[[\p{L}\p{M}]--\p{ASCII}]"
        self._in_bytes = regex.compile(beyond_ascii if spells_bytes else "(?!)", regex.VERSION1)
        self._foreign = re.compile(rf"[^\s\0{re.escape(''.join(self._characters))}]")
        self._seen = 0
        self.dropped: Counter[str] = Counter()

    def __call__(self, text: str) -> str:
        self._seen += len(text)
        text = self._with_numbers_spelt(composed(text))
        # Labels for many languages have ı too, so the text must show that it is Turkish.
        if not self._turkic and ("ı" in text or "İ" in text) and self._characters & {"ı", "İ"}:
            self._turkic = text.count("ı") + text.count("İ") > _TURKIC_SHARE * len(text)
            self._table.clear()
        text = text.replace(_UNKNOWN, _GAP).translate(self._table)
        text = self._foreign.sub(self._drop, text)
        if _GAP not in text:
            return text
        return _WORD_WITH_GAP.sub(_UNKNOWN, text) if self._whole_words else text.replace(_GAP, "")

    def _with_numbers_spelt(self, text: str) -> str:
        language: str | None = self._numbers
        if language == "keep" or not any(digit in text for digit in string.digits):
            return text
        if language == "auto":
            plain = all(char.isascii() for char in self._characters if char.isalpha())
            language = guess_language(text, english_letters=plain)
        if language is None:
            return text
        self._spelt_in.add(language)
        return spell_numbers(text, language)

    def report(self) -> str:
        """What has been spelt out and dropped so far, in a line. Refuses a text that was mostly lost."""
        if self._spelt_in:
            return f"spelt out the numbers ({', '.join(sorted(self._spelt_in))}); {self._losses()}"
        unspelt = self._numbers == "auto" and not self.dropped.keys().isdisjoint(string.digits)
        return self._losses() + "; name the language with --numbers to spell those out" * unspelt

    def _losses(self) -> str:
        total = self.dropped.total()
        if not total:
            return "the labels can write all of the text"
        commonest = ", ".join(
            f"{character!r} ({count:,})" for character, count in self.dropped.most_common(10)
        )
        listed = commonest + (f" and {len(self.dropped) - 10:,} more" if len(self.dropped) > 10 else "")
        if total > self._seen / 2:
            raise InputError(
                f"the labels ({''.join(sorted(self._characters))[:40]}) lack most characters of the text: "
                f"{listed}; are they for the same script?"
            )
        return f"dropped {total:,} characters ({total / self._seen:.2%}) that the labels lack: {listed}"

    def _closest(self, character: str) -> str:
        """The nearest spelling that the labels have, or else the character itself."""
        if (
            character not in self._characters
            and self._in_bytes.match(character)
            and character not in _APOSTROPHES
        ):
            if self._case == "upper":
                return upper_case(character, self._turkic)
            return character.lower().replace("i\u0307", "i") if self._case == "lower" else character
        return closest_spelling(character, self._characters, self._turkic) or character

    def _drop(self, match: re.Match[str]) -> str:
        character = match[0]
        if self._in_bytes.match(character):
            return character
        self.dropped[character] += 1
        category = unicodedata.category(character)
        if character in _APOSTROPHES or category[0] == "M" or category == "Cf":
            return ""
        return _GAP if character.isalnum() else " "
