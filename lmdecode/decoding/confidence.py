"""From what the search knows of a word to the probability that it is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]

# The search prunes, so a posterior of 1 only says that no rival came near.
_MARGIN = 1e-5
# In log-odds. Beyond it a word has no close rival, and its posterior may count for less.
_CLOSE = 6.0


def features(posteriors: Any, evidence: Any, unknown: Any) -> Floats:
    """A row a word or token, and a column for each field of `Calibration`.

    A word's evidence is the peak probability of the label of which the recogniser was least sure.
    """
    columns = np.empty((5, len(unknown)))
    columns[0], columns[1], columns[2], columns[3] = posteriors, evidence, unknown, 1
    shares = np.minimum(np.maximum(columns[:2], _MARGIN), 1 - _MARGIN)
    np.log(shares / (1 - shares), out=columns[:2])
    np.maximum(columns[0] - _CLOSE, 0, out=columns[4])
    return columns.T


@dataclass(frozen=True)
class Calibration:
    """The coefficients of a logistic model. `tune` fits them; the defaults suit speech and handwriting alike."""

    posterior: float = 0.5
    """Of the log-odds of the word among the search's hypotheses."""
    evidence: float = 0.15
    """Of the log-odds that the recogniser alone gave its weakest label."""
    unknown: float = -1.2
    """Added if a word LM lacks the word."""
    bias: float = -0.2
    unrivalled: float = 0.0
    """Of the part of the posterior's log-odds that exceeds 6."""

    def __call__(self, rows: Floats) -> list[float]:
        logits = rows @ (self.posterior, self.evidence, self.unknown, self.bias, self.unrivalled)
        return (0.5 + 0.5 * np.tanh(logits / 2)).tolist()
