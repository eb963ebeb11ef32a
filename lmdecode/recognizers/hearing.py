"""A recogniser's second opinion on sound that the speech detector rejects."""

from functools import cached_property

import numpy as np

from lmdecode.recognizers.backend import Backend
from lmdecode.records import Signal
from lmdecode.text.alphabet import Alphabet

_LEAST_CHARACTERS = 4
_ENOUGH = ((1.0, 0.9), (5.0, 0.75))
"""Characters a second, and their mean probability. A model's guesses at music are both few and unsure."""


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
        if characters < _LEAST_CHARACTERS:
            return False
        pace = characters * self._backend.resolution / len(signal)
        probability = np.exp(matrix.max(axis=1)[written > 0]).mean()
        return any(pace >= least and probability >= sure for least, sure in _ENOUGH)
