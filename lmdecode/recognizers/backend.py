"""What `Recognizer` needs from a network."""

from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
import numpy.typing as npt

Modality = Literal["audio", "image"]
Signal = npt.NDArray[np.float32]
"""Mono samples in [-1, 1], or a (height, width) line image with ink near 1 and paper near 0."""


class Backend(Protocol):
    modality: Modality
    labels: list[str]
    """One a column of the emissions."""
    blank: int
    resolution: int
    """The sample rate in hertz, or the line height in pixels, that the network takes."""
    stride: int
    """Samples, or pixel columns, a frame."""

    def emissions(self, signals: Sequence[Signal]) -> list[npt.NDArray[np.float32]]:
        """A (frames, labels) matrix of log-probabilities a signal, whatever it is batched with."""
