"""One Unicode form and one folding of case, for both sides of every look-up."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Literal

Case = Literal["lower", "upper", "mixed"]

APOSTROPHES = "'’ʼ"
# The share of the letters below which a case, or the Turkic letters, count as strays.
_STRAY = 0.002


def composed(text: str) -> str:
    """The form in which text is stored and scored (NFC)."""
    return unicodedata.normalize("NFC", text)


def decomposed(text: str, fold: bool = False, turkic: bool = False) -> str:
    """The form in which text is looked up (NFD): accents and jamo stand alone, and marks in one order."""
    return unicodedata.normalize("NFD", lower_case(text, turkic) if fold else text)


def lower_case(text: str, turkic: bool = False) -> str:
    """İ is i, and every sigma is σ. In Turkish and Azerbaijani (`turkic`), I is ı."""
    text = text.replace("İ", "i").replace("I\u0307", "i")
    return (text.replace("I", "ı") if turkic else text).lower().replace("ς", "σ")


def upper_case(text: str, turkic: bool = False) -> str:
    return (text.replace("i", "İ") if turkic else text).upper()


def case_of(characters: str | Mapping[str, float]) -> Case | None:
    """The case of some characters, which may have weights. None if their script has no case."""
    mass = Counter(characters) if isinstance(characters, str) else characters
    upper = sum(value for char, value in mass.items() if char.isupper())
    # ß, º and the like have no capital of their own, so they also stand in upper-case alphabets.
    lower = sum(value for char, value in mass.items() if char != char.upper() and len(char.upper()) == 1)
    if not upper + lower:
        return None
    return "mixed" if min(upper, lower) > _STRAY * (upper + lower) else "upper" if upper > lower else "lower"


def is_turkic(characters: str | Mapping[str, float]) -> bool:
    """Whether some characters, which may have weights, tell a dotted i from a dotless one."""
    mass = Counter(characters) if isinstance(characters, str) else characters
    return mass.get("ı", 0) + mass.get("İ", 0) > _STRAY * sum(mass.values())
