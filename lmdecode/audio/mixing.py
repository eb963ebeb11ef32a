"""From several channels to one."""

import math

import numpy as np

from lmdecode.audio.memory import Samples
from lmdecode.errors import InputError

_OPPOSED = -0.5
"""The correlation below which a channel is taken to be wired in reverse. Two speakers' is near 0."""
_MEMORY_SAMPLES = 200_000
"""The correlation is that of the last seconds, since a tape may join recordings wired differently."""


class Mixer:
    """Takes one channel of consecutive blocks, or the mean of them all.

    A channel that would cancel those before it is inverted first: the mean of `x` and `-x` is `x`.
    """

    def __init__(self, channel: int | None, name: object) -> None:
        self._channel, self._name = channel, name
        self._products = np.zeros((0, 0))

    def __call__(self, samples: Samples) -> Samples:
        """`samples` has the shape (length, channels)."""
        if not np.isfinite(samples).all():
            raise InputError(f"{self._name}: holds samples that are not numbers; export the audio again")
        count, channel = samples.shape[1], self._channel or 0
        if not 0 <= channel < count:
            has = "only the channel 0" if count == 1 else f"the channels 0 to {count - 1}"
            raise InputError(f"{self._name}: has {has}, so no channel {channel}")
        if self._channel is not None or count == 1 or not len(samples):
            return np.ascontiguousarray(samples[:, channel])
        return samples @ self._signs(samples) / np.float32(count)

    def _signs(self, samples: Samples) -> Samples:
        count = samples.shape[1]
        if len(self._products) != count:
            self._products = np.zeros((count, count))
        centred = samples - samples.mean(axis=0, dtype=np.float64)
        self._products = self._products * math.exp(-len(samples) / _MEMORY_SAMPLES) + centred.T @ centred
        signs = np.ones(count, np.float32)
        for channel in range(1, count):
            before = signs[:channel]
            shared = before @ self._products[:channel, channel]
            energies = before @ self._products[:channel, :channel] @ before * self._products[channel, channel]
            if shared < _OPPOSED * math.sqrt(max(energies, 0)):
                signs[channel] = -1
        return signs
