"""What many explanations add up to."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from lmdecode.lm.ngram.model import NgramLM
from lmdecode.report.analysis import METRICS, Cause, Explainer, Explanation
from lmdecode.text.error_rates import Edits, Metric, bootstrap_interval
from lmdecode.text.forms import composed
from lmdecode.text.scripts import UNSPACED

MEANINGS: dict[Metric, str] = {
    "wer": "Word error rate (WER): words misread, missed or added, as a share of the right text",
    "cer": "Character error rate (CER): the same for characters",
}
STATISTICS_NOTE = (
    "The interval is where the rate on more input of this kind would likely lie. "
    "p is how often luck alone would give so large a difference from the stage before."
)
_LISTED = 50
_DRAWS = 20_000
# A report has the characters of a script without spaces, which are no words to teach.
_LETTERS = rf"(?:(?!{UNSPACED})\p{{L}}\p{{M}}*)+"
_WORD = regex.compile(rf"{_LETTERS}(?:['’׳״\u200c\u200d]{_LETTERS})*")

ADVICE: dict[Cause, tuple[str, str]] = {
    "search": (
        "Search errors",
        "The models prefer the right text, but the search dropped it too early. "
        "Raise --beam-size, --beam-threshold or --label-threshold.",
    ),
    "model": (
        "Model errors",
        "The models prefer the wrong text, so a longer search cannot help. Run lmdecode tune, add hotwords, "
        "train the LM on text of this kind, or improve the recogniser.",
    ),
    "unwritable": (
        "Out of reach",
        "The right text has a symbol that the recogniser lacks or a word outside the lexicon, or is too long "
        "for the input. Write the references as the recogniser would, or extend the lexicon.",
    ),
}


@dataclass(frozen=True)
class Rate:
    stage: str
    value: float
    interval: tuple[float, float]
    p_value: float | None
    """Of the difference from the stage before."""

    @property
    def significance(self) -> str:
        if self.p_value is None:
            return ""
        return "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"


@dataclass(frozen=True)
class Summary:
    stages: list[str]
    weights: dict[str, float]
    items: int
    scored: int
    """The items that have a reference."""
    rates: dict[Metric, list[Rate]]
    changes: int
    fixed: int
    broken: int
    """`fixed` and `broken` count word errors; `changes` counts stretches."""
    causes: dict[Cause, int]
    confusions: list[tuple[str, str, int]]
    """What the reference has, what was written, and how often."""
    additions: list[tuple[str, int, int]]
    """A word, how often it was missed, and how often it occurs."""
    has_vocabulary: bool
    """Whether `additions` are outside a word LM. If not, they are the words that were never read right."""


def paired_p_value(differences: Sequence[int]) -> float:
    """A two-sided randomisation test, which swaps two systems' errors item by item. It is seeded."""
    sizes, counts = np.unique(np.abs(np.array(differences, np.int64)), return_counts=True)
    positive = np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts)))
    extreme = np.abs((2 * positive - counts) @ sizes) >= abs(sum(differences))
    return float(extreme.sum() + 1) / (_DRAWS + 1)


def summarize(explainer: Explainer, items: Sequence[Explanation]) -> Summary:
    stages = list(explainer.stages)
    scored = [item for item in items if item.edits]
    gains = [change.gain for item in items for change in item.changes]
    mistakes = [mistake for item in items for mistake in item.mistakes]
    confusions = Counter((mistake.expected, mistake.written) for mistake in mistakes)
    knows = _vocabulary(explainer)
    return Summary(
        stages=stages,
        weights=explainer.weights,
        items=len(items),
        scored=len(scored),
        rates={
            metric: _rates(stages, [item.edits[metric] for item in scored]) for metric in METRICS if scored
        },
        changes=len(gains),
        fixed=sum(gain for gain in gains if gain > 0),
        broken=-sum(gain for gain in gains if gain < 0),
        causes={cause: sum(m.errors for m in mistakes if m.cause == cause) for cause in ADVICE},
        confusions=[(*pair, count) for pair, count in confusions.most_common(_LISTED)],
        additions=_additions(scored or items, knows),
        has_vocabulary=knows is not None,
    )


def _rates(stages: list[str], by_item: list[list[Edits]]) -> list[Rate]:
    rates = []
    for index, stage in enumerate(stages):
        edits = [row[index] for row in by_item]
        p_value = paired_p_value([r[index].errors - r[index - 1].errors for r in by_item]) if index else None
        rates.append(Rate(stage, sum(edits, Edits()).rate, bootstrap_interval(edits), p_value))
    return rates


def _vocabulary(explainer: Explainer) -> Callable[[str], bool] | None:
    """Whether some word LM knows a word, in any case."""
    lms = [lm for name in explainer.weights if (lm := explainer.decoder.lms[name]).unit == "word"]
    known = [lm if isinstance(lm, NgramLM) else set(getattr(lm, "vocabulary", ())) for lm in lms]
    if not any(known):
        return None

    def knows(word: str) -> bool:
        forms = (word, word.lower().replace("’", "'"), word.upper(), word.capitalize())
        spellings = [
            explainer.decoder.in_frame_order(text) for form in forms for text in (form, composed(form))
        ]
        return any(spelling in words for words in known for spelling in spellings)

    return knows


def _additions(
    items: Sequence[Explanation], knows: Callable[[str], bool] | None
) -> list[tuple[str, int, int]]:
    seen: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for item in items:
        for written, expected in zip(item.rows[-2 if item.edits else -1], item.rows[-1], strict=True):
            words = _WORD.findall(expected.text)
            seen.update(words)
            if written.mark == "wrong":
                missed.update(word for word in words if word not in _WORD.findall(written.text))
    if knows is None:
        listed = [word for word in missed if missed[word] == seen[word] > 1]
    else:
        listed = [word for word in (missed if items and items[0].edits else seen) if not knows(word)]
    listed.sort(key=lambda word: (-missed[word], -seen[word], word))
    return [(word, missed[word], seen[word]) for word in listed[:_LISTED]]
