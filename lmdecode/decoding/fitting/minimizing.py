"""Minimising a smooth function of a few weights. SciPy would add 140 MB to every install for this alone."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]
Objective = Callable[[Floats], tuple[float, Floats]]
"""Gives the value and the gradient."""

_MOST_STEPS = 100
_NUDGE = 1e-5
_LONGEST_STEP = 0.5
"""A surface of errors has many dips, and the nearest is the one that the data vouches for."""


def minimize(objective: Objective, start: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """A local minimum between the bounds, by Newton's method."""
    point = np.clip(start, low, high)
    value, slope = objective(point)
    for _ in range(_MOST_STEPS):
        free = ~((point <= low) & (slope > 0) | (point >= high) & (slope < 0))
        axes = np.eye(len(point))[free]
        if not slope[free].any():
            break
        bends = np.array([objective(point + _NUDGE * axis)[1][free] - slope[free] for axis in axes]) / _NUDGE
        # With every curvature made positive, the step goes downhill from a ridge too.
        curvatures, directions = np.linalg.eigh((bends + bends.T) / 2)
        step = directions @ (slope[free] @ directions / np.maximum(abs(curvatures), 1e-6)) @ axes
        step *= min(1, _LONGEST_STEP / abs(step).max())
        while abs(step).max() > _NUDGE:
            trial = np.clip(point - step, low, high)
            if (found := objective(trial))[0] < value:
                break
            step /= 2
        else:
            break
        point, (value, slope) = trial, found
    return point
