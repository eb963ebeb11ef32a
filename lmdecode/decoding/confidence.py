"""From what the search knows of a word to the probability that it is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]

# The search prunes, so a posterior of 1 only says that no rival came near.
_MARGIN = 1e-5


def features(posteriors: Any, evidence: Any, unknown: Any) -> Floats:
    """A row a word: the log-odds of its posterior and of its evidence, whether the LM lacks it, and a 1.

    A word's evidence is the peak probability of the label of which the recogniser was least sure.
    """
    probabilities = np.clip(np.array([posteriors, evidence], np.float64), _MARGIN, 1 - _MARGIN)
    return np.array([*np.log(probabilities / (1 - probabilities)), unknown, np.ones(len(unknown))]).T


@dataclass(frozen=True)
class Calibration:
    """A logistic model over `features`. `tune` fits it."""

    posterior: float = 0.45
    evidence: float = 0.25
    unknown: float = -1.0
    bias: float = 0.0

    def __call__(self, rows: Floats) -> list[float]:
        logits = rows @ (self.posterior, self.evidence, self.unknown, self.bias)
        return (0.5 + 0.5 * np.tanh(logits / 2)).tolist()
