"""How well language models predict a text. Everything here goes through the LM contract."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.lm.contract import END, LM, LanguageModel, split_units, vocabulary_of
from lmdecode.lm.loading import load_lm
from lmdecode.lm.mixture import checked_weights, fit_mixture
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.units import UNKNOWN

Array = npt.NDArray[np.float64]
Units = list[str]

_BATCH_UNITS = 8192
"""Bounds the states that are alive at once, which for a transformer hold every unit before them."""
_CHUNK_LINES = 10_000
_STRETCHES = 10


@dataclass(frozen=True)
class Evaluation:
    perplexity: float
    cross_entropy_bits: float
    """For each token."""
    oov_rate: float
    """The share of the units, line ends apart, that the model lacks. They are scored as <unk>."""
    tokens: int
    """The units, and one end for each line."""


def evaluate(
    lm: LM | Mapping[LanguageModel, float], lines: Iterable[str], *, continuous: bool = False
) -> Evaluation:
    """Measure an LM, or the linear interpolation of a mapping from LMs to weights.

    Each line starts afresh. With `continuous`, a neural model runs on from one line into the next.
    """
    models = [load_lm(source) for source in (lm if isinstance(lm, Mapping) else [lm])]
    weights = checked_weights(list(lm.values()), len(lm)) if isinstance(lm, Mapping) else [1.0]
    total, tokens, words, unknown = 0.0, 0, 0, 0
    for logprobs, is_unknown, ends in _scored_chunks(models, lines, continuous):
        with np.errstate(divide="ignore"):
            total += float(np.logaddexp.reduce(logprobs + np.log(weights)[:, None]).sum())
        tokens += len(is_unknown)
        words += len(is_unknown) - ends
        unknown += int(is_unknown.sum())
    nats = -total / tokens
    return Evaluation(
        math.exp(nats) if nats < 700 else math.inf, nats / math.log(2), unknown / max(words, 1), tokens
    )


def fit_weights(lms: Sequence[LM], lines: Iterable[str], *, continuous: bool = False) -> list[float]:
    """The interpolation weights that give `lines` the lowest perplexity."""
    chunks = _scored_chunks([load_lm(source) for source in lms], lines, continuous)
    return fit_mixture(np.exp(np.hstack([logprobs for logprobs, _, _ in chunks])))


def score_lines(lm: LM, lines: Iterable[str]) -> list[float]:
    """The natural log of the probability of each line, its end included."""
    model = load_lm(lm)
    sentences = [split_units(model, line) for line in _checked(lines)]
    return [float(logprobs.sum()) for logprobs in _score_sentences(model, sentences)]


def _checked(lines: Iterable[str]) -> Iterator[str]:
    if isinstance(lines, str):
        raise InputError("give a list of lines, not one string; lmdecode.lm.corpus.read_text reads a file")
    return iter(lines)


def _scored_chunks(
    models: Sequence[LanguageModel], lines: Iterable[str], continuous: bool
) -> Iterator[tuple[Array, npt.NDArray[np.bool_], int]]:
    """A chunk at a time: each model's log-probabilities, which tokens none knows, and the line count."""
    filled = (line for line in _checked(lines) if line.strip())
    knowers = [_knower(model) for model in models]
    chunk = list(islice(filled, _CHUNK_LINES))
    if not chunk:
        raise InputError("there is no text to measure on; write a sentence a line")
    while chunk:
        splits = [[split_units(model, line) for line in chunk] for model in models]
        if any(list(map(len, split)) != list(map(len, splits[0])) for split in splits):
            raise InputError("the models split text into different units, so they cannot be interpolated")
        logprobs = np.stack([_score(*pair, continuous) for pair in zip(models, splits, strict=True)])
        known = np.array(
            [
                [unit in (END, UNKNOWN) or knows(unit) for units in split for unit in (*units, END)]
                for knows, split in zip(knowers, splits, strict=True)
            ]
        )
        # A model's <unk> stands for the words that no model knows; otherwise the mixture would sum to over 1.
        logprobs[~known & known.any(axis=0)] = -np.inf
        yield logprobs, known.sum(axis=0) == 0, len(chunk)
        chunk = list(islice(filled, _CHUNK_LINES))


def _knower(lm: LanguageModel) -> Callable[[str], bool]:
    if isinstance(lm, Container):
        return lm.__contains__
    vocabulary = vocabulary_of(lm)
    return (lambda unit: True) if vocabulary is None else set(vocabulary).__contains__


def _score(lm: LanguageModel, sentences: list[Units], continuous: bool) -> Array:
    if not continuous or isinstance(lm, NgramLM):
        return np.concatenate(_score_sentences(lm, sentences))
    step = math.ceil(len(sentences) / _STRETCHES)
    stretches = [
        [unit for units in sentences[start : start + step] for unit in (*units, END)][:-1]
        for start in range(0, len(sentences), step)
    ]
    return np.concatenate(_score_batch(lm, stretches))


def _score_sentences(lm: LanguageModel, sentences: list[Units]) -> list[Array]:
    """The log-probabilities of each sentence's units and end. Sentences of like length share a batch."""
    order = sorted(range(len(sentences)), key=lambda index: -len(sentences[index]))
    scored: dict[int, Array] = {}
    while len(scored) < len(order):
        size = max(_BATCH_UNITS // max(len(sentences[order[len(scored)]]), 32), 1)
        batch = order[len(scored) : len(scored) + size]
        scored.update(zip(batch, _score_batch(lm, [sentences[index] for index in batch]), strict=True))
    return [scored[index] for index in range(len(sentences))]


def _score_batch(lm: LanguageModel, sentences: list[Units]) -> list[Array]:
    lengths = np.array([len(units) for units in sentences])
    logprobs = np.zeros((len(sentences), lengths.max() + 1))
    states = [lm.start("")] * len(sentences)
    for position in range(lengths.max()):
        rows = np.flatnonzero(lengths > position).tolist()
        logprobs[rows, position], following = lm.score(
            [states[row] for row in rows], [sentences[row][position] for row in rows]
        )
        for row, state in zip(rows, following, strict=True):
            states[row] = state
    logprobs[np.arange(len(sentences)), lengths] = lm.finish(states)
    return [row[: length + 1] for row, length in zip(logprobs, lengths, strict=True)]
