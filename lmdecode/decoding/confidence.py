"""From what the search knows of a word to the probability that it is right. The core applies it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """The coefficients of a logistic model. `tune` fits them; the defaults suit speech and handwriting."""

    posterior: float = 0.5
    """Of the log-odds of the word among the search's hypotheses."""
    evidence: float = 0.15
    """Of the log-odds that the recogniser alone gave its weakest label."""
    unknown: float = -1.2
    """Added if a word LM lacks the word."""
    bias: float = -0.2
    unrivalled: float = 0.0
    """Of the part of the posterior's log-odds that exceeds 6."""


FUSED = Calibration(bias=-0.5)
"""The default with a neural LM, which sharpens the posteriors more than it lowers the errors."""
