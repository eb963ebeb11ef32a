"""The one form in which queries, labels and transcripts are compared."""

import unicodedata
from functools import cache

import regex

from lmdecode.text.orthography import Translation
from lmdecode.text.scripts import is_punctuation, is_unspaced

SPACE, HYPHEN, PUNCTUATION = BOUNDARIES = " -."
"""Folded text has these three, and letters and digits without case or accents."""

# With the hyphens of old print, of Armenian and of Fraktur.
_HYPHENS = "-‐‑‒–—¬⸗=֊\u00ad"
_APOSTROPHE_LETTERS = "ʼʹ"
# Accents and vowel points, but not the marks that are the vowels of Indic scripts or that voice kana.
_IGNORED = regex.compile(
    r"[[\p{Mn}&&[\p{Inherited}\p{Hebrew}\p{Arabic}]--[\u3099\u309a]]\p{Cf}\p{Cc}ـ]", regex.V1
)
# Letters that Unicode does not decompose, and the final forms of Hebrew.
_PLAIN = str.maketrans({"œ": "oe", "æ": "ae"} | dict(zip("øłđħıךםןףץ", "oldhiכמנפצ", strict=True)))


def _fold_character(char: str) -> str:
    if char.isspace():
        return SPACE
    if char in _HYPHENS:
        return HYPHEN
    if is_punctuation(char) or char in _APOSTROPHE_LETTERS:
        return PUNCTUATION
    if (parts := unicodedata.normalize("NFKD", char).casefold()) != char:
        return "".join(map(_fold_character, parts))
    if _IGNORED.match(char):
        return ""
    # In a script without spaces a word may begin or end anywhere, so each character is taken for one.
    return f" {char} " if is_unspaced(char) else char.translate(_PLAIN)


def _fold_leftwards(char: str) -> str:
    """A ligature of a right-to-left script has its letters in the order of the frames too."""
    folded = _fold_character(char)
    return folded[::-1] if unicodedata.bidirectional(char) in ("R", "AL") else folded


_TABLES = {"ltr": Translation(_fold_character), "rtl": Translation(_fold_leftwards)}


def fold(text: str, direction: str = "ltr") -> str:
    """ "L'Œuvre, à Saint-Lô" gives "l.oeuvre. a saint-lo". With "rtl", the text is in the order of frames."""
    return text.translate(_TABLES[direction])


def words(folded: str) -> list[str]:
    return folded.replace(HYPHEN, SPACE).replace(PUNCTUATION, SPACE).split()


@cache
def changed_characters(direction: str) -> dict[int, str]:
    """What folding makes of each character that it changes, for labels that spell characters in bytes."""
    write = _fold_leftwards if direction == "rtl" else _fold_character
    return {code: folded for code in range(0x80, 0x10000) if (folded := write(chr(code))) != chr(code)}
