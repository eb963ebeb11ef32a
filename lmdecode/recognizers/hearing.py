"""A recogniser's second opinion on sound that the speech detector rejects."""

from functools import cached_property

import numpy as np

from lmdecode.inputs.records import Signal
from lmdecode.recognizers.backend import Backend
from lmdecode.text.alphabet import Alphabet

MIN_PROBABILITY = 0.9
MIN_CHARACTERS = 4
MIN_CHARACTERS_PER_SECOND = 1.0


class WordTest:
    """Keeps song, whispers and whatever else a model reads with confidence, and not its guesses at noise."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @cached_property
    def _lengths(self) -> np.ndarray:
        pieces = Alphabet(self._backend.labels, self._backend.blank).pieces
        return np.array([sum(map(str.isalnum, piece.text)) for piece in pieces])

    def __call__(self, signal: Signal) -> bool:
        [matrix] = self._backend.emissions([signal])
        best = matrix.argmax(axis=1)
        written = self._lengths[best]
        characters = written[np.diff(best, prepend=-1) != 0].sum()
        if characters < max(
            MIN_CHARACTERS, MIN_CHARACTERS_PER_SECOND * len(signal) / self._backend.resolution
        ):
            return False
        return bool(np.exp(matrix.max(axis=1)[written > 0]).mean() >= MIN_PROBABILITY)
