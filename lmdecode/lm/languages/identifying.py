"""Telling a text's language from its common words, which survive even a poor reading."""

import math
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import regex

from lmdecode.lm.languages.building import cached_file
from lmdecode.lm.languages.names import LANGUAGES
from lmdecode.lm.languages.word_lists import word_list
from lmdecode.storage.files import read_json, write_json
from lmdecode.text.forms import composed

_COMMON_WORDS = 5000
# These scripts do not part their words as the lists do, so their characters count as words.
_SYLLABLE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_UNIT = regex.compile(rf"{_SYLLABLE}|(?:(?!{_SYLLABLE})[\p{{L}}\p{{M}}])+")
_VOWEL_POINT = regex.compile(r"(?=\p{Mn})[\u0590-\u06ff]")
_RAREST = 2e-6
"""About how often a word that is not on a language's short list occurs in its text."""
_LEAST_EVIDENCE, _LEAST_LEAD, _LEAD_OVER_EXPECTED = 12.0, 3.0, 10.0
"""In nats. About five common words give the first."""
_CLEAR_LEAD, _SHARE_OF_BEST = 25.0, 0.65
"""A language is ruled out if it is so far behind the best, and has less than this share of its evidence."""
_STRAY, _LETTERS = 0.2, 25
"""A reading holds stray strings too: a given one of n letters has the chance `_STRAY / _LETTERS**n`."""


def identify_language(text: str, expected: str | None = None) -> str | None:
    """The code of a text's language, or None if the text is too short, or in none that has a word list.

    Another language than the `expected` one must be well ahead of it.
    """
    evidence = language_evidence(text)
    (code, best), (_, second) = list(evidence.items())[:2]
    if best < _LEAST_EVIDENCE or best - second < _LEAST_LEAD:
        return None
    if expected not in (None, code) and best - evidence[str(expected)] < _LEAD_OVER_EXPECTED:
        return None
    return code


def unlikely_languages(text: str) -> set[str]:
    """Those that the text, or most of it, is clearly not in."""
    evidence = language_evidence(text)
    best = max(evidence.values())
    least = min(best - _CLEAR_LEAD, _SHARE_OF_BEST * best)
    return {code for code, value in evidence.items() if value < least}


def language_evidence(text: str) -> dict[str, float]:
    """For each language, best first, the log of how much likelier than chance it makes the text's words."""
    units = Counter(_UNIT.findall(_VOWEL_POINT.sub("", composed(text.replace("İ", "i").casefold()))))
    evidence = {
        # A word that is repeated, as a name or a heading is, says less each time.
        code: sum(math.sqrt(count) * table[unit] for unit, count in units.items() if unit in table)
        for code, table in _tables().items()
    }
    return dict(sorted(evidence.items(), key=lambda entry: -entry[1]))


@cache
def _tables() -> dict[str, dict[str, float]]:
    return read_json(cached_file("common-words.json", _write_tables))


def _write_tables(path: Path) -> None:
    write_json(path, {code: _table(code) for code in LANGUAGES})


def _table(code: str) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for word, share in word_list(code, "small", _COMMON_WORDS).items():
        for unit in _UNIT.findall(word):
            shares[unit] += share
    return {unit: round(math.log1p(share / _chance(unit)), 1) for unit, share in shares.items()}


def _chance(unit: str) -> float:
    is_syllable = regex.match(_SYLLABLE, unit)
    return _RAREST * 10 if is_syllable else _RAREST + _STRAY / _LETTERS ** len(unit)
