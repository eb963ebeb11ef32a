"""Rewriting text with only the characters that a recogniser can emit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from lmdecode.errors import InputError

_UNKNOWN = "<unk>"
_GAP = "\0"
"""Stands for a letter or digit that cannot be written, until the word around it is dealt with."""
_WORD_WITH_GAP = re.compile(r"(?<!\S)[^\s\0]*+\0\S*")
_APOSTROPHES = "'’ʼ‘`´"
# Characters that can stand in for each other, and letters that Unicode does not decompose.
_ALIKE = (_APOSTROPHES, '"“”„«»', "-‐‑–—−")
_SPELLINGS = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}


class _Table(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, write: Callable[[str], str]) -> None:
        self._write = write

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._write(chr(code)))


class Normalizer:
    """Maps case, Unicode form, accents and typographic marks to `characters`, and drops what is left.

    Dropped punctuation parts words. With `whole_words`, a word that loses a letter or digit becomes <unk>, so
    that no false word is made; otherwise only that character goes.
    """

    def __init__(self, characters: Iterable[str], *, whole_words: bool) -> None:
        self._characters = set(characters)
        self._whole_words = whole_words
        self._table = _Table(self._closest)
        self._foreign = re.compile(rf"[^\s\0{re.escape(''.join(self._characters))}]")
        self._seen = 0
        self.dropped: Counter[str] = Counter()

    def __call__(self, text: str) -> str:
        self._seen += len(text)
        text = unicodedata.normalize("NFC", text).replace(_UNKNOWN, _GAP).translate(self._table)
        text = self._foreign.sub(self._drop, text)
        if _GAP not in text:
            return text
        return _WORD_WITH_GAP.sub(_UNKNOWN, text) if self._whole_words else text.replace(_GAP, "")

    def report(self) -> str:
        """What has been dropped so far, in a line. Refuses a text that was mostly lost."""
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
        spellings = (cased for form in forms for cased in (form, form.upper(), form.lower(), form.casefold()))
        return next((text for text in spellings if text and self._characters.issuperset(text)), character)

    def _drop(self, match: re.Match[str]) -> str:
        character = match[0]
        self.dropped[character] += 1
        category = unicodedata.category(character)
        if character in _APOSTROPHES or category[0] == "M" or category == "Cf":
            return ""
        return _GAP if character.isalnum() else " "
