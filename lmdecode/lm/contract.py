"""What a language model must offer for the decoder, `lm eval` and `lm sample` to use it."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
import numpy.typing as npt

Unit = Literal["word", "char", "token"]
State = Any
LogProbs = Sequence[float] | npt.NDArray[np.floating]

END = "</s>"
"""How a `vocabulary` writes the end of the text."""


@runtime_checkable
class LanguageModel(Protocol):
    """A batched model over immutable states, in natural log.

    A unit is a word, a character (the space is " "), or a token: one of the recogniser's labels, unless the
    model has its own `tokenize`.

    These members are optional:

    - `name`: its key in `Transcript.scores`.
    - `default_weight`: its weight in a decoder that is given none.
    - `vocabulary`: the units that it knows, `END` among them. Text is looked up the way these are written.
    - `next_logprobs(states)`: an array with a row a state and a column a `vocabulary` entry, for sampling.
    - `tokenize(text)` and `detokenize(units)`: for a model with its own subwords.
    - `extend(states, texts)`: like `score`, for a stretch of text after each state. The texts are written as
      the recogniser writes them, and continue the state exactly: " NEW YORK" begins with its space. The
      decoder prefers this to `score`, and calls it rarely and in large batches.
    """

    @property
    def unit(self) -> Unit: ...

    def start(self, context: str) -> State:
        """The state after the start of a text and then `context`, which may be empty."""

    def score(self, states: Sequence[State], units: Sequence[str]) -> tuple[LogProbs, Sequence[State]]:
        """The log-probability of each unit after its state, and the states that follow."""

    def finish(self, states: Sequence[State]) -> LogProbs:
        """The log-probability that the text ends after each state."""


def split_units(lm: LanguageModel, text: str) -> list[str]:
    """The units of `text` for `lm`. Tokens are separated by spaces unless the model tokenises."""
    if hasattr(lm, "tokenize"):
        return list(lm.tokenize(text))
    return list(" ".join(text.split())) if lm.unit == "char" else text.split()


def join_units(lm: LanguageModel, units: Sequence[str]) -> str:
    if hasattr(lm, "detokenize"):
        return str(lm.detokenize(units))
    return ("" if lm.unit == "char" else " ").join(units)
