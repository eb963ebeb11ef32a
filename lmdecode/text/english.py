"""English as public leaderboards score it, by Whisper's normaliser."""

from collections.abc import Callable
from functools import cache

from lmdecode.errors import InputError

_NOT_IN_WHISPER = ("kinda", "sorta", "dunno", "cause")
"""The package adds rules for these to Whisper's own, by which "the cause" would equal "the because"."""


@cache
def _whisper() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer()
    for word in _NOT_IN_WHISPER:
        normalizer.replacers.pop(rf"\b{word}\b", None)
    return normalizer


def normalize_english(text: str) -> str:
    """Lower case and American spelling, numbers in digits, and no punctuation, contractions or fillers."""
    return " ".join(_whisper()(text.replace("’", "'")).split())


def scoring_form(normalize: str | None) -> Callable[[str], str]:
    """What the option `normalize` does to references and hypotheses alike."""
    if normalize is None:
        return str
    if str(normalize).lower() not in ("english", "en"):
        raise InputError(
            f"--normalize knows only english, not {normalize!r}; try --ignore-case --ignore-punctuation"
        )
    return normalize_english
