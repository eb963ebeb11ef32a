"""torchaudio's base classes for an LM of your own, and such an LM behind our contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from lmdecode.lm.contract import Unit


class CTCDecoderLMState:
    """A node in a tree of histories."""

    @cached_property
    def children(self) -> dict[int, "CTCDecoderLMState"]:
        return {}

    def child(self, usr_index: int) -> "CTCDecoderLMState":
        if usr_index not in self.children:
            self.children[usr_index] = CTCDecoderLMState()
        return self.children[usr_index]

    def compare(self, state: "CTCDecoderLMState") -> int:
        return (id(self) > id(state)) - (id(self) < id(state))


class CTCDecoderLM(ABC):
    """It scores words by their index in `word_dict` if there is a lexicon, and else tokens by theirs."""

    @abstractmethod
    def start(self, start_with_nothing: bool) -> CTCDecoderLMState: ...

    @abstractmethod
    def score(self, state: CTCDecoderLMState, usr_token_idx: int) -> tuple[CTCDecoderLMState, float]: ...

    @abstractmethod
    def finish(self, state: CTCDecoderLMState) -> tuple[CTCDecoderLMState, float]: ...


class IndexedLM:
    def __init__(self, model: CTCDecoderLM, unit: Unit, index: Callable[[str], int]) -> None:
        self._model = model
        self._index = index
        self.unit = unit
        self.name = type(model).__name__

    def start(self, context: str) -> Any:
        return self._model.start(False)

    def score(self, states: Sequence[Any], units: Sequence[str]) -> tuple[list[float], list[Any]]:
        steps = [
            self._model.score(state, self._index(unit)) for state, unit in zip(states, units, strict=True)
        ]
        return [float(score) for _, score in steps], [state for state, _ in steps]

    def finish(self, states: Sequence[Any]) -> list[float]:
        return [float(self._model.finish(state)[1]) for state in states]
