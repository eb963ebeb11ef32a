"""Word and character error rates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from lmdecode.errors import InputError
from lmdecode.text.forms import composed, lower_case
from lmdecode.text.scripts import UNSPACED

Metric = Literal["wer", "cer"]

# Apostrophes, the marks that Hebrew and Armenian set inside words, and any next to an unspaced script.
_NO_WORD_BREAK = regex.compile(
    rf"['’׳״՚՛՜՞]|(?<={UNSPACED}(?<!\p{{P}}))\p{{P}}++|(?<!\p{{P}})\p{{P}}++(?={UNSPACED})"
)
_PUNCTUATION = regex.compile(r"\p{P}")


@dataclass(frozen=True, slots=True)
class Edits:
    """What turns a reference of `length` words or characters into a hypothesis. They add up with `+`."""

    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    length: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """Errors per unit of the reference, as a fraction. An empty reference counts as one unit."""
        return self.errors / max(self.length, 1)

    def __add__(self, other: "Edits") -> "Edits":
        return Edits(
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
            self.length + other.length,
        )


def comparable(
    text: str, *, ignore_case: bool = False, ignore_punctuation: bool = False, turkic: bool = False
) -> str:
    """`text` as it is compared: composed (NFC), with single spaces. With `turkic`, I is the capital of ı.

    Ignored punctuation parts words like a space, except an apostrophe or a mark in a script without spaces,
    which is dropped.
    """
    text = composed(lower_case(text, turkic).casefold() if ignore_case else text)
    if ignore_punctuation:
        text = _PUNCTUATION.sub(" ", _NO_WORD_BREAK.sub("", text))
    return " ".join(text.split())


def units(text: str, metric: Metric) -> Sequence[str]:
    """The words, or the characters with the spaces, that `metric` counts."""
    if metric not in ("wer", "cer"):
        raise InputError(f"the metric is 'wer' or 'cer', not {metric!r}")
    text = comparable(text)
    return text.split() if metric == "wer" else text


def count_errors(reference: str, hypothesis: str, metric: Metric = "wer") -> int:
    """The edit distance alone, which is quicker to find than the edits."""
    return Levenshtein.distance(units(reference, metric), units(hypothesis, metric))


def count_edits(reference: str, hypothesis: str, metric: Metric = "wer") -> Edits:
    expected = units(reference, metric)
    kinds = Counter(edit.tag for edit in Levenshtein.editops(expected, units(hypothesis, metric)))
    return Edits(kinds["replace"], kinds["delete"], kinds["insert"], len(expected))


def error_rate(references: Iterable[str], hypotheses: Iterable[str], metric: Metric = "wer") -> float:
    """All errors over all units of the references, as a fraction."""
    pairs = zip(references, hypotheses, strict=True)
    return sum((count_edits(*pair, metric) for pair in pairs), Edits()).rate


def bootstrap_interval(edits: Sequence[Edits], *, draws: int = 1000) -> tuple[float, float]:
    """A 95% interval of the error rate, from resampling the utterances. It is the same on every run."""
    if not edits:
        return 0.0, 0.0
    counts = np.array([(item.errors, item.length) for item in edits])
    random = np.random.default_rng(0)
    totals = np.array([counts[random.integers(len(edits), size=len(edits))].sum(0) for _ in range(draws)])
    low, high = np.quantile(totals[:, 0] / np.maximum(totals[:, 1], 1), [0.025, 0.975])
    return float(low), float(high)
