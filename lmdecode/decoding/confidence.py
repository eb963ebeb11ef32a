"""From what the search knows of a word to the probability that it is right. The core applies it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Calibration:
    """The coefficients of a logistic model. `tune` fits them, and `usual_calibration` serves until then."""

    posterior: float = 0.5
    """Of the log-odds of the word among the search's hypotheses."""
    evidence: float = 0.15
    """Of the log-odds that the recogniser alone gave its weakest label."""
    unknown: float = -1.2
    """Added if a word LM lacks the word."""
    bias: float = -0.2
    unrivalled: float = 0.0
    """Of the part of the posterior's log-odds that exceeds 6."""
    doubt: float = 0.0
    """Of the root of the recogniser's mean doubt of the whole text. Far from its domain, it errs even where
    it is sure of a word."""


# By the kind of labels. recipes/confidence names the data that they were fitted on.
_USUAL = {
    "speech": Calibration(0.42, 0.17, -0.5, -0.08, -0.24, -2.5),
    "writing": Calibration(0.63, 0.02, -0.5, -0.19, -0.54, -1.5),
    "subwords": Calibration(),
}
_FUSED_BIAS = -0.3
"""A neural LM sharpens the posteriors more than it lowers the errors."""


def usual_calibration(kind: str, *, fused: bool = False) -> Calibration:
    return replace(_USUAL[kind], bias=round(_USUAL[kind].bias + _FUSED_BIAS * fused, 2))
