"""What fusion needs from every kind of LM."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.lm.contract import LanguageModel, State
from lmdecode.text.alphabet import Alphabet

Scores = npt.NDArray[np.float64]


class Stretch(NamedTuple):
    labels: Sequence[int]
    text: str
    """It continues the text before it exactly, so it may begin with a space."""


class Adapter(ABC):
    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        self.lm = lm
        self.name = name
        self.alphabet = alphabet
        self.needs_words = lm.unit == "word" or (lm.unit == "token" and alphabet.has_boundaries)
        """Whether it must be shown only finished words."""

    def start(self, context: str, spaced: bool) -> tuple[State, str]:
        """The state after `context`, and what must come before the text; `spaced` if a new word begins."""
        return self.lm.start(context), ""

    @abstractmethod
    def extend(self, states: Sequence[State], stretches: Sequence[Stretch]) -> tuple[Scores, Sequence[State]]:
        """The log-probability of each stretch after its state, and the states that follow."""

    def finish(self, states: Sequence[State]) -> Scores:
        return self.checked(self.lm.finish(states), len(states))

    def checked(self, logprobs: Any, count: int) -> Scores:
        # A torch tensor may need a gradient, or be on a GPU.
        scores = np.asarray(logprobs.tolist() if hasattr(logprobs, "detach") else logprobs, np.float64)
        if scores.shape != (count,) or np.isnan(scores).any() or (scores == np.inf).any():
            raise InputError(
                f"the language model {self.name} must give one log-probability for each of {count} states, "
                f"but gave {logprobs!r:.80}"
            )
        # The search subtracts scores, so they must be finite.
        return np.maximum(scores, -1e4)
