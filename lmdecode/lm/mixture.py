"""The weights with which language models are interpolated."""

import math
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError


def fit_mixture(probabilities: npt.NDArray[np.float64]) -> list[float]:
    """The likeliest weights, by expectation maximisation. A row is a model, and a column a unit of text."""
    possible = probabilities[:, probabilities.any(axis=0)]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(1000 if possible.size else 0):
        previous, weights = weights, weights * (possible / (weights @ possible)).mean(axis=1)
        if np.abs(weights - previous).max() < 1e-6:
            break
    return weights.tolist()


def checked_weights(weights: Sequence[float], models: int) -> list[float]:
    """A user's weights, scaled to sum to 1."""
    if len(weights) != models or not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise InputError(
            f"{models} models need {models} weights of 0 or more, not all 0; got {list(weights)}"
        )
    return [weight / sum(weights) for weight in weights]
