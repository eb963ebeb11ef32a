"""A pyctcdecode language model as the LMs, weights and bonus of a `Decoder`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lmdecode.compat.pyctcdecode.language_model import LanguageModel, MultiLanguageModel
from lmdecode.lm.contract import Unit


class Terms(NamedTuple):
    weights: tuple[float, ...]
    word_bonus: float
    sentence_boundaries: bool


def shares(model: Any, share: float = 1.0) -> list[tuple[Any, float]]:
    """The single models within `model`, and the part that each has in its score."""
    if type(model) is not MultiLanguageModel:
        return [] if model is None else [(model, share)]
    parts = model._language_models
    return [pair for part in parts for pair in shares(part, share / len(parts))]


def as_lm(model: Any) -> Any:
    return model.ngram if _is_native(model) else _OwnLM(model)


def terms(models: Sequence[tuple[Any, float]]) -> Terms:
    """Read afresh for each call, since programs set `alpha` and `beta` on a model in place."""
    native = [(model, share) for model, share in models if _is_native(model)]
    return Terms(
        tuple(share * (model.alpha if _is_native(model) else 1) for model, share in models),
        sum(share * model.beta for model, share in native),
        all(model.score_boundary for model, _ in native),
    )


def _is_native(model: Any) -> bool:
    return type(model).score is LanguageModel.score


class _OwnLM:
    """Such a model scores the end only with the last word, so a state keeps the step that led to it."""

    unit: Unit = "word"

    def __init__(self, model: Any) -> None:
        self._model = model
        self.name = type(model).__name__

    def start(self, context: str) -> Any:
        state = self._model.get_start_state()
        for word in context.split():
            state = self._model.score(state, word)[1]
        return state, None

    def score(self, states: Sequence[Any], units: Sequence[str]) -> tuple[list[float], list[Any]]:
        scores, following = [], []
        for (state, _), word in zip(states, units, strict=True):
            score, after = self._model.score(state, word)
            scores.append(score)
            following.append((after, (state, word, score)))
        return scores, following

    def finish(self, states: Sequence[Any]) -> list[float]:
        return [self._model.score(step[0], step[1], True)[0] - step[2] if step else 0.0 for _, step in states]
