"""pyctcdecode's arguments and results, around a `Decoder`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lmdecode.compat.pyctcdecode import constants, members
from lmdecode.compat.pyctcdecode.alphabet import BPE_TOKEN, SPECIAL_TOKEN_PTN, UNK_TOKEN, Alphabet
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.decoding.lms.weighted import listed
from lmdecode.emissions.checking import as_batch
from lmdecode.errors import InputError
from lmdecode.text.scripts import is_unspaced

WordFrames = tuple[str, tuple[int, int]]
OutputBeamMPSafe = tuple[str, list[WordFrames], float, float]


class Pruning(NamedTuple):
    beam_width: int
    beam_prune_logp: float
    token_min_logp: float


class Search:
    """Keeps a `Decoder` in step with a language model that programs change in place, or exchange."""

    def __init__(self, alphabet: Alphabet, language_model: Any, neural_lm: Any) -> None:
        labels = alphabet.labels
        letters = [label[-1] for label in labels if label[-1:].isalpha()]
        # Where a word is a character or two, a whole sentence would otherwise pass for one unknown word.
        self._span = 1 if 2 * sum(map(is_unspaced, letters)) > len(letters) else constants.AVG_TOKEN_LEN
        models = members.shares(language_model)
        decoder = Decoder(
            labels,
            [(members.as_lm(model, self._span), 1.0) for model, _ in models] + listed(neural_lm),
            blank="",
            boundary=BPE_TOKEN if alphabet.is_bpe else " " if " " in labels else None,
            word_bonus=0,
            token_bonus=0,
            literal=[label for label in labels if UNK_TOKEN in label or SPECIAL_TOKEN_PTN.match(label)],
        )
        self.neural_lms = {
            name: (lm, decoder.weights[name]) for name, lm in list(decoder.lms.items())[len(models) :]
        }
        """With their weights, by name."""
        self._latest: tuple[Any, Any, Decoder] = _identity(models), None, decoder

    def decoder(self, language_model: Any, pruning: Pruning, start: Any = None) -> Decoder:
        """`start` is a state of the model's own, for a model that is called and not read natively."""
        models = members.shares(language_model)
        identity, options = _identity(models), (members.terms(models), pruning)
        known_identity, known_options, decoder = self._latest
        if identity != known_identity:
            decoder = self._with_models(decoder, models)
        if (identity, options) != (known_identity, known_options):
            decoder = _configured(decoder, *options)
            self._latest = identity, options, decoder
        return decoder if start is None else _configured(self._with_models(decoder, models, start), *options)

    def _with_models(
        self, decoder: Decoder, models: Sequence[tuple[Any, float]], start: Any = None
    ) -> Decoder:
        starts = [start] * len(models) if start is None or len(models) == 1 else start
        lms = [
            (members.as_lm(model, self._span, own), 1.0)
            for (model, _), own in zip(models, starts, strict=True)
        ]
        return decoder.replace(lm=[*lms, *self.neural_lms.values()])


def _identity(models: Sequence[tuple[Any, float]]) -> list[tuple[Any, Any]]:
    """What the LMs of a decoder are made from."""
    return [(model, model.unk_score_offset if members.is_native(model) else None) for model, _ in models]


def _configured(decoder: Decoder, terms: members.Terms, pruning: Pruning) -> Decoder:
    beam_width, beam_prune_logp, token_min_logp = pruning
    if not beam_prune_logp <= 0:
        raise InputError(f"beam_prune_logp is {beam_prune_logp!r}; give a log-probability, such as -10")
    if np.isnan(token_min_logp):
        raise InputError("token_min_logp is nan; give a log-probability, such as -5")
    return decoder.replace(
        weights=dict(zip(decoder.weights, terms.weights, strict=False)),
        word_bonus=terms.word_bonus,
        sentence_boundaries=terms.sentence_boundaries,
        beam_size=beam_width,
        beam_threshold=-beam_prune_logp,
        label_threshold=max(-token_min_logp, 0),
        label_floor=min(token_min_logp, 0),
    )


def beams(
    decoder: Decoder,
    batch: Any,
    n: int,
    threads: int | None,
    hotwords: dict[str, float] | None,
    context: str = "",
    history: int | None = None,
) -> list[list[OutputBeamMPSafe]]:
    """Up to `n` for each item. Of those that share their last `history` finished words, only the best."""
    matrices = as_batch(batch, None, decoder.alphabet)
    lists = decoder.hypotheses(matrices, n, None, threads, hotwords=hotwords, context=context or None)
    listed = [_within(found, decoder.beam_threshold) for found in lists]
    if history is None:
        return listed
    space = decoder.alphabet.space
    return [
        list(_unlike(found, matrix, space, history)) for found, matrix in zip(listed, matrices, strict=True)
    ]


def _within(found: list[Hypothesis], threshold: float) -> list[OutputBeamMPSafe]:
    floor = found[0].score - threshold
    return [
        (beam.spelling, beam.word_frames(), beam.acoustic, score)
        for beam in found
        if (score := beam.score) >= floor
    ]


def _unlike(
    found: list[OutputBeamMPSafe], matrix: Any, space: int | None, history: int
) -> Iterator[OutputBeamMPSafe]:
    spaces = np.flatnonzero(np.asarray(matrix).argmax(1) == space)
    seen = set()
    for beam in found:
        words = beam[1]
        finished = bool(words and len(spaces) and spaces[-1] >= words[-1][1][1])
        ending = tuple(word for word, _ in words[-history - (not finished) :])
        if ending not in seen:
            seen.add(ending)
            yield beam


def weighted(hotwords: Iterable[str] | None, weight: float) -> dict[str, float] | None:
    """pyctcdecode's weight is for each word of a phrase."""
    if hotwords is None:
        return None
    phrases = [hotwords] if isinstance(hotwords, str) else hotwords
    return {phrase: weight * len(phrase.split()) for phrase in phrases if phrase.strip()}


def threads_of(pool: Any) -> int | None:
    """As many as the pool has processes, which is how a program limits the cores that it takes."""
    return getattr(pool, "_processes", None)
