"""torchaudio's classes of LM, and such an LM behind our contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lmdecode.lm.contract import Unit
from lmdecode.lm.ngram.model import NgramLM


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


class ZeroLM(CTCDecoderLM):
    """What a decoder without an LM has."""

    def start(self, start_with_nothing: bool) -> CTCDecoderLMState:
        return CTCDecoderLMState()

    def score(self, state: CTCDecoderLMState, usr_token_idx: int) -> tuple[CTCDecoderLMState, float]:
        return state, 0.0

    def finish(self, state: CTCDecoderLMState) -> tuple[CTCDecoderLMState, float]:
        return state, 0.0


@dataclass(frozen=True)
class NgramState(CTCDecoderLMState):
    history: bytes


class KenLM(CTCDecoderLM):
    """An n-gram in log10. `names` has its word for each index."""

    def __init__(self, ngram: NgramLM, names: Sequence[str]) -> None:
        self.ngram = ngram
        self.names = names

    def start(self, start_with_nothing: bool) -> CTCDecoderLMState:
        return NgramState(self.ngram.native.empty_state if start_with_nothing else self.ngram.start())

    def score(self, state: CTCDecoderLMState, usr_token_idx: int) -> tuple[CTCDecoderLMState, float]:
        return self._after(state, self.names[usr_token_idx])

    def finish(self, state: CTCDecoderLMState) -> tuple[CTCDecoderLMState, float]:
        return self._after(state, "</s>")

    def _after(self, state: Any, word: str) -> tuple[CTCDecoderLMState, float]:
        native = self.ngram.native
        (log10,), (history,) = native.score([state.history], [native.index(word)])
        return NgramState(history), log10


class IndexedLM:
    """Its scores are the model's times `scale`."""

    def __init__(
        self, model: CTCDecoderLM, unit: Unit, index: Callable[[str], int], scale: float = 1.0
    ) -> None:
        self._model = model
        self._scale = scale
        self._index = index
        self.unit = unit
        self.name = type(model).__name__

    def start(self, context: str) -> Any:
        return self._model.start(False)

    def score(self, states: Sequence[Any], units: Sequence[str]) -> tuple[list[float], list[Any]]:
        steps = [
            self._model.score(state, self._index(unit)) for state, unit in zip(states, units, strict=True)
        ]
        return [self._scale * float(score) for _, score in steps], [state for state, _ in steps]

    def finish(self, states: Sequence[Any]) -> list[float]:
        return [self._scale * float(self._model.finish(state)[1]) for state in states]
