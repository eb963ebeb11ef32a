"""An n-gram model behind the LM contract."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from lmdecode import _core
from lmdecode.errors import InputError
from lmdecode.lm.contract import END, Unit, split_units
from lmdecode.lm.ngram.files import open_model, spelling_path, tokenizer_path
from lmdecode.lm.ngram.pricing import Pricing
from lmdecode.lm.ngram.units import BEGIN, UNKNOWN, find_space, guess_unit, load_tokenizer, probe_unit
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.storage.snapshots import Snapshot
from lmdecode.text.forms import composed, decomposed

_LOG_ZERO = -990
"""Files write log10(0) as -999, and back-offs may add a little to it."""


class NgramLM:
    """A back-off n-gram model from an ARPA file (plain or compressed) or a KenLM binary.

    `unit` is "word", "char" or "token"; by default it is read off the model's words. `vocabulary` gives the
    words of a binary that was built without them: a list, or a file of words. `pricing` makes a search score
    unknown words as other decoders do.
    """

    def __init__(
        self,
        path: StrPath,
        unit: Unit | None = None,
        vocabulary: Iterable[str] | StrPath | None = None,
        pricing: Pricing | None = None,
    ) -> None:
        if unit not in (None, "word", "char", "token"):
            raise InputError(f"{path}: unit is 'word', 'char' or 'token', not {unit!r}")
        self.native = open_model(Path(path).expanduser())
        self.path = Path(path).expanduser().absolute()
        self.name = self.path.name
        self.order: int = self.native.order
        self.pricing = None if pricing is None else Pricing(*pricing)
        self.options: dict[str, Any] = {} if pricing is None else {"pricing": self.pricing}
        self.words = self._listed_words()
        if self.words is None and vocabulary is not None:
            self.words = self._place_words(vocabulary)
            self.options["vocabulary"] = [word for word in self.words if word]

        self.files = [self.path]
        self.tokenizer: Any = None
        if unit in (None, "token") and tokenizer_path(self.path).is_file():
            self.files.append(tokenizer_path(self.path))
            self.tokenizer = load_tokenizer(self.files[-1])
            self.tokenize = partial(_tokenize, self.tokenizer)
            self.detokenize = partial(_detokenize, self.tokenizer)
            unit = "token"
        self.spelling: _core.NgramModel | None = None
        if self.order == 1 and spelling_path(self.path).is_file():
            self.files.append(spelling_path(self.path))
            self.spelling = open_model(self.files[-1])
        self.unit: Unit = unit or (guess_unit(self.words) if self.words else probe_unit(self.native))
        self.options["unit"] = self.unit
        self.snapshot = Snapshot(self.files)
        self.space = find_space(self.native.index) if self.unit == "char" else None

    def __repr__(self) -> str:
        return f"NgramLM({str(self.path)!r}, unit={self.unit!r})"

    def __reduce__(self) -> tuple[Callable[[], "NgramLM"], tuple[()]]:
        return partial(type(self), self.path, **self.options), ()

    def priced(self, pricing: Pricing) -> Self:
        """The same model, sharing its memory, with another pricing."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), pricing=pricing, options=self.options | {"pricing": pricing})
        return other

    def __contains__(self, unit: str) -> bool:
        """Whether the model knows a unit. This works without a word list too."""
        return unit == UNKNOWN or self._index(unit) != 0

    @cached_property
    def vocabulary(self) -> list[str]:
        """`words` as the contract writes them: a character model's space is " "."""
        if self.words is None:
            raise AttributeError(f"{self.path} has no word list; pass vocabulary=")
        return [" " if word == self.space else word for word in self.words]

    def start(self, context: str = "") -> bytes:
        state = self.native.empty_state
        for unit in [BEGIN] * (BEGIN in self) + (split_units(self, context) if context else []):
            (state,) = self.score([state], [unit])[1]
        return state

    def score(
        self, states: Sequence[bytes], units: Sequence[str]
    ) -> tuple[npt.NDArray[np.float64], list[bytes]]:
        logprobs, next_states = self.native.score(list(states), [self._index(unit) for unit in units])
        return _natural_log(logprobs), next_states

    def finish(self, states: Sequence[bytes]) -> npt.NDArray[np.float64]:
        return self.score(states, [END] * len(states))[0]

    def next_logprobs(self, states: Sequence[bytes]) -> npt.NDArray[np.float64]:
        logprobs = np.empty((len(states), self.native.vocabulary_size), np.float32)
        for state, row in zip(states, logprobs, strict=True):
            self.native.score_all(state, row)
        if BEGIN in self:
            logprobs[:, self._index(BEGIN)] = -np.inf
        return _natural_log(logprobs)

    def _index(self, unit: str) -> int:
        index = self.native.index(self.space if unit == " " and self.space else unit)
        return index or self.native.index(composed(unit)) or self.native.index(decomposed(unit))

    def _listed_words(self) -> list[str] | None:
        listed = self.native.word_list
        return listed.decode(errors="replace").split("\0")[:-1] if listed else None

    def _place_words(self, vocabulary: Iterable[str] | StrPath) -> list[str]:
        if isinstance(vocabulary, str | os.PathLike):
            vocabulary = [word for line in read_lines(vocabulary) for word in line.split()]
        words = [""] * self.native.vocabulary_size
        for word in vocabulary:
            words[self.native.index(word)] = word
        if not any(words[1:]):
            raise InputError(
                f"{self.path}: knows none of the words in vocabulary=; is their case the model's?"
            )
        for word in (BEGIN, END, UNKNOWN):
            words[self.native.index(word)] = word
        return words


def _natural_log(log10: npt.ArrayLike) -> npt.NDArray[np.float64]:
    values = np.asarray(log10, np.float64)
    return np.where(values > _LOG_ZERO, values * math.log(10), -np.inf)


def _tokenize(tokenizer: Any, text: str) -> list[str]:
    return tokenizer.encode(" ".join(text.split()), add_special_tokens=False).tokens


def _detokenize(tokenizer: Any, units: Sequence[str]) -> str:
    return tokenizer.decoder.decode(list(units)) if tokenizer.decoder else " ".join(units)
