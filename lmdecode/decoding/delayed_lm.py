"""An LM behind the contract, scoring stretches of a recogniser's labels."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.lm.contract import LanguageModel
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.writing import Writing, is_special, running_context

Scores = npt.NDArray[np.float64]


class Stretch(NamedTuple):
    labels: Sequence[int]
    text: str
    """It continues the text before it exactly, so it may begin with a space."""


class DelayedLM:
    """A state here is the LM's own, and any end of the context that must be scored with the text."""

    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        self._lm: Any = lm.for_labels(alphabet.labels) if hasattr(lm, "for_labels") else lm
        self._name = name
        self._labels = alphabet.labels
        self.unit = lm.unit
        self.extends = hasattr(lm, "extend")
        self._tokenizes = lm.unit == "token" and hasattr(lm, "tokenize")
        self.scores_labels = lm.unit == "token" and not self.extends and not self._tokenizes
        self.needs_words = lm.unit == "word" or (
            lm.unit == "token" and not self.scores_labels and alphabet.has_boundaries
        )
        self.notice = None
        self._writing: Writing | None = None
        self._units: dict[str, str] = {}
        vocabulary = None if self.extends or self.scores_labels else getattr(lm, "vocabulary", None)
        if vocabulary is not None:
            units = [unit for unit in vocabulary if not is_special(unit)]
            marks = "▁Ġ#" if self._tokenizes else ""
            common = [(unit.strip(marks), 1.0) for unit in units[:20_000]]
            self._writing = Writing(alphabet.characters, common, splits=lm.unit == "word")
            self._writing.check_overlap(name)
            self._units = {self._writing.key(unit): unit for unit in reversed(units)}
            self.notice = self._writing.notice

    def start(self, context: str) -> Any:
        running = running_context(context)
        broken = ""
        if running and not running.endswith(" ") and running != " ".join(context.split()):
            # The first half of a hyphenated word goes with its second half.
            context, _, broken = running.rpartition(" ")
        if not self.extends:
            context = self._spelled(context) if self._lm.unit != "word" else " ".join(self._split(context))
            if self._lm.unit == "char" and context.strip() and (broken or running.endswith(" ")):
                broken = " " + broken
        return self._lm.start(context), broken

    def extend(self, states: Sequence[Any], stretches: Sequence[Stretch]) -> tuple[Scores, list[Any]]:
        inner = [state for state, _ in states]
        if self.extends:
            texts = [before + stretch.text for (_, before), stretch in zip(states, stretches, strict=True)]
            logprobs, inner = self._lm.extend(inner, texts)
            return self._checked(logprobs, len(texts)), [(state, "") for state in inner]
        plans = [self._plan(before, stretch) for (_, before), stretch in zip(states, stretches, strict=True)]
        totals = np.zeros(len(plans))
        for step in range(max(map(len, plans), default=0)):
            rows = [row for row, units in enumerate(plans) if step < len(units)]
            logprobs, following = self._lm.score(
                [inner[row] for row in rows], [plans[row][step] for row in rows]
            )
            totals[rows] += self._checked(logprobs, len(rows))
            for row, state in zip(rows, following, strict=True):
                inner[row] = state
        return totals, [(state, "") for state in inner]

    def finish(self, states: Sequence[Any]) -> Scores:
        return self._checked(self._lm.finish([state for state, _ in states]), len(states))

    def _plan(self, before: str, stretch: Stretch) -> list[str]:
        if self.scores_labels:
            return [self._labels[label] for label in stretch.labels]
        return self._split(before + stretch.text)

    def _spelled(self, text: str) -> str:
        if self._writing is None:
            return text
        text = self._writing.rewrite(text)
        return unicodedata.normalize(
            "NFC", text.upper() if self._writing.fold and self._writing.case == "upper" else text
        )

    def _split(self, text: str) -> list[str]:
        text = self._spelled(text)
        if self._tokenizes:
            return list(self._lm.tokenize(text.strip()))
        units = text.split() if self._lm.unit == "word" else list(text)
        if self._writing is None:
            return units
        return [self._units.get(self._writing.key(unit), unit) for unit in units]

    def _checked(self, logprobs: Any, count: int) -> Scores:
        scores = np.asarray(logprobs.tolist() if hasattr(logprobs, "detach") else logprobs, np.float64)
        if scores.shape != (count,) or np.isnan(scores).any() or (scores == np.inf).any():
            raise InputError(
                f"the language model {self._name} must give one log-probability for each of {count} states, "
                f"but gave {logprobs!r:.80}"
            )
        # The search subtracts scores, so they must be finite.
        return np.maximum(scores, -1e4)
