"""Scoring a set of hypotheses against their references, joined by id."""

from collections.abc import Mapping
from dataclasses import dataclass

from lmdecode.text.alternatives import Alternatives
from lmdecode.text.english import scoring_form
from lmdecode.text.error_rates import Edits, Metric, bootstrap_interval, comparable, count_edits
from lmdecode.text.forms import composed, is_turkic
from lmdecode.text.scripts import without_word_gaps


@dataclass(frozen=True)
class Score:
    edits: Edits
    interval: tuple[float, float]
    """Holds the rate with 95% confidence."""


@dataclass(frozen=True)
class Scores:
    by_metric: dict[Metric, Score]
    utterances: int
    missing: list[str]
    """References without a hypothesis. All their words count as deleted."""
    extra: list[str]
    """Hypotheses without a reference, which are left out."""


def score_texts(
    references: Mapping[str, str],
    hypotheses: Mapping[str, str],
    *,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    normalize: str | None = None,
) -> Scores:
    form = scoring_form(normalize)
    turkic = ignore_case and is_turkic(composed("".join([*references.values(), *hypotheses.values()])))

    def plain(text: str) -> str:
        return comparable(
            form(text), ignore_case=ignore_case, ignore_punctuation=ignore_punctuation, turkic=turkic
        )

    def pair(reference: str, hypothesis: str) -> tuple[str, str]:
        if isinstance(reference, Alternatives) and reference.choices:
            reference, hypothesis = reference.closest(hypothesis, plain)
        return plain(reference), plain(hypothesis)

    pairs = [pair(text, hypotheses.get(key, "")) for key, text in references.items()]

    def score(metric: Metric) -> Score:
        # In a script without spaces between words, a space is punctuation too.
        tidy = without_word_gaps if ignore_punctuation and metric == "cer" else str
        edits = [count_edits(tidy(expected), tidy(found), metric) for expected, found in pairs]
        return Score(sum(edits, Edits()), bootstrap_interval(edits))

    missing = [key for key in references if key not in hypotheses]
    extra = [key for key in hypotheses if key not in references]
    return Scores({"wer": score("wer"), "cer": score("cer")}, len(pairs), missing, extra)
