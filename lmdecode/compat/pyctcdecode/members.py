"""A pyctcdecode language model as the LMs, weights and bonus of a `Decoder`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from lmdecode.compat.notices import warn, warn_unused
from lmdecode.compat.pyctcdecode import constants
from lmdecode.compat.pyctcdecode.language_model import LanguageModel, MultiLanguageModel
from lmdecode.errors import InputError
from lmdecode.lm.contract import Unit
from lmdecode.lm.ngram.pricing import offset_pricing


class Terms(NamedTuple):
    weights: tuple[float, ...]
    word_bonus: float
    sentence_boundaries: bool


def shares(model: Any, share: float = 1.0) -> list[tuple[Any, float]]:
    """The single models within `model`, and the part that each has in its score."""
    if type(model) is not MultiLanguageModel:
        return [] if model is None else [(model, share)]
    parts = model.language_models
    return [pair for part in parts for pair in shares(part, share / len(parts))]


def is_native(model: Any) -> bool:
    """Whether the core can read the model's n-gram in place of calling its methods."""
    methods = ("score", "score_partial_token", "get_start_state")
    plain = all(getattr(type(model), name, None) is getattr(LanguageModel, name) for name in methods)
    return plain and model.ngram is not None


def as_lm(model: Any, span: int = constants.AVG_TOKEN_LEN, start: Any = None) -> Any:
    """`span` is the length of a usual word. `start` is a state of the model's own to begin from."""
    if not is_native(model):
        return _OwnLM(model, start)
    ngram, offset = model.ngram, float(model.unk_score_offset)
    if math.isnan(offset):
        raise InputError("unk_score_offset is nan; give a log10, such as -10")
    if ngram.unit == "word" and ngram.words is not None:
        return ngram.priced(offset_pricing(offset, model.known_words, span))
    changed = offset != constants.DEFAULT_UNK_LOGP_OFFSET
    if ngram.unit == "word":
        warn_unused(f"{ngram.name} has no word list; give unigrams", unk_score_offset=changed)
    else:
        fewer = 0 < len(model.known_words) < ngram.native.vocabulary_size - 3
        warn_unused(f"{ngram.name} is not a model of words", unk_score_offset=changed, unigrams=fewer)
    return ngram


def terms(models: Sequence[tuple[Any, float]]) -> Terms:
    """Read afresh for each call, since programs set `alpha` and `beta` on a model in place."""
    native = [(model, share) for model, share in models if is_native(model)]
    # A model that is called scores the last word only as it ends the sentence.
    boundaries = len(native) < len(models) or all(model.score_boundary for model, _ in native)
    if any(bool(model.score_boundary) != boundaries for model, _ in native):
        warn(
            f"the models differ in score_boundary, and one search has one value; it is taken as {boundaries}"
        )
    return Terms(
        tuple(share * (model.alpha if is_native(model) else 1) for model, share in models),
        sum(share * model.beta for model, share in native),
        boundaries,
    )


class _Word(NamedTuple):
    state: Any
    """The model's, before this word."""
    letters: str = ""
    charged: float = 0.0


class _OwnLM:
    """It reads letters, so that an unfinished word carries its `score_partial_token`."""

    unit: Unit = "char"

    def __init__(self, model: Any, start: Any) -> None:
        self._model = model
        self._start = start
        self.name = type(model).__name__

    def start(self, context: str) -> _Word:
        state = self._model.get_start_state() if self._start is None else self._start
        for word in context.split():
            state = self._model.score(state, word)[1]
        return _Word(state)

    def score(self, states: Sequence[_Word], units: Sequence[str]) -> tuple[list[float], list[_Word]]:
        scores, following = [], []
        for (state, letters, charged), unit in zip(states, units, strict=True):
            if unit != " ":
                score = float(self._model.score_partial_token(letters + unit))
                following.append(_Word(state, letters + unit, score))
            else:
                score, state = self._model.score(state, letters) if letters else (0.0, state)
                following.append(_Word(state))
            scores.append(_gain(score, charged))
        return scores, following

    def finish(self, states: Sequence[_Word]) -> list[float]:
        return [
            _gain(self._model.score(state, letters, is_last_word=True)[0], charged) if letters else 0.0
            for state, letters, charged in states
        ]


def _gain(score: float, charged: float) -> float:
    return score - charged if charged > -math.inf else -math.inf
