"""What a language model must offer for the decoder, `lm eval` and `lm sample` to use it, and what it may."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeGuard, TypeVar, get_args, runtime_checkable

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath

Unit = Literal["word", "char", "token"]
Cost = Literal["low", "high"]
State = Any
Kind = TypeVar("Kind")
LogProbs = Sequence[float] | npt.NDArray[np.floating]

END = "</s>"
"""How a `vocabulary` writes the end of the text."""


@runtime_checkable
class LanguageModel(Protocol):
    """A batched model over immutable states, in natural log.

    A unit is a word, a character (the space is " "), or a token: one of the recogniser's labels, unless the
    model is a `SubwordLM`. A model may also meet the other protocols here, and state the fields of `Traits`
    as attributes.
    """

    @property
    def unit(self) -> Unit: ...

    def start(self, context: str) -> State:
        """The state after the start of a text and then `context`, which may be empty."""

    def score(self, states: Sequence[State], units: Sequence[str]) -> tuple[LogProbs, Sequence[State]]:
        """The log-probability of each unit after its state, and the states that follow."""

    def finish(self, states: Sequence[State]) -> LogProbs:
        """The log-probability that the text ends after each state."""


@runtime_checkable
class TextLM(LanguageModel, Protocol):
    """Scores whole stretches of text. The decoder prefers that to `score`."""

    def extend(self, states: Sequence[State], texts: Sequence[str]) -> tuple[LogProbs, Sequence[State]]:
        """The texts are the recogniser's, and continue their states exactly: " NEW YORK" has its space."""


@runtime_checkable
class SubwordLM(LanguageModel, Protocol):
    """Splits text into units of its own."""

    def tokenize(self, text: str) -> Sequence[str]: ...


@runtime_checkable
class DetokenizingLM(LanguageModel, Protocol):
    """Joins its own units into text."""

    def detokenize(self, units: Sequence[str]) -> str: ...


@runtime_checkable
class LabelAwareLM(LanguageModel, Protocol):
    """Reads text differently for each recogniser, such as one that writes only capitals."""

    def for_labels(self, labels: Sequence[str]) -> LanguageModel: ...


@runtime_checkable
class GenerativeLM(LanguageModel, Protocol):
    """Can be sampled from, if it also has a `vocabulary`."""

    def next_logprobs(self, states: Sequence[State]) -> npt.ArrayLike:
        """A row a state, and a column an entry of the vocabulary."""


@dataclass(frozen=True)
class Traits:
    """What a model may state about itself."""

    name: str
    """Its key in `Transcript.scores`; by default its class's name."""
    cost: Cost
    """Of a call. "low" is asked in every frame, and "high" only where the beam is in doubt, in large batches.
    The default is "high" for a `TextLM`."""
    default_weight: float | None
    """Its weight in a decoder that is given none."""
    source: str | None
    """The folder or hub name that opens it again."""


def meets(lm: object, protocol: Callable[..., Kind]) -> TypeGuard[Kind]:
    """Like `isinstance`, which from Python 3.12 on overlooks a wrapper that passes attributes through."""
    return all(hasattr(lm, name) for name in vars(protocol) if not name.startswith("_"))


def traits(lm: LanguageModel) -> Traits:
    name = str(getattr(lm, "name", None) or type(lm).__name__)
    cost, source = getattr(lm, "cost", None), getattr(lm, "source", None)
    # A model written before `cost` had a meaning may have such a member of its own.
    if not isinstance(cost, str):
        cost = "high" if meets(lm, TextLM) else "low"
    if cost not in get_args(Cost):
        raise InputError(f"the cost of the language model {name} is 'low' or 'high', not {cost!r}")
    stated: Any = cost
    return Traits(
        name, stated, getattr(lm, "default_weight", None), source if isinstance(source, str) else None
    )


def vocabulary_of(lm: LanguageModel) -> Sequence[str] | None:
    """The units that a model lists, `END` among them. Text is looked up the way these are written."""
    return getattr(lm, "vocabulary", None)


def split_units(lm: LanguageModel, text: str) -> list[str]:
    """The units of `text` for `lm`. Tokens are separated by spaces unless the model tokenises."""
    if meets(lm, SubwordLM):
        return list(lm.tokenize(text))
    return list(" ".join(text.split())) if lm.unit == "char" else text.split()


def join_units(lm: LanguageModel, units: Sequence[str]) -> str:
    if meets(lm, DetokenizingLM):
        return str(lm.detokenize(units))
    return ("" if lm.unit == "char" else " ").join(units)


LM = StrPath | LanguageModel
"""A language, a file, a folder, a hub name, or an object that meets the contract."""
LMs = LM | Sequence[LM | tuple[LM, float | None]] | Mapping[LM, float | None]
"""One, a list, or a mapping to weights."""
