"""Fitting a decoder's confidences to a dev set."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmdecode.decoding.confidence import Calibration, usual_calibration
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.defaults import kind_of
from lmdecode.decoding.fitting.minimizing import Floats, minimize
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.text.error_rates import comparable
from lmdecode.text.scripts import words_of

_FEWEST_WORDS_OF_A_KIND = 10


def fit_calibration(
    decoder: Decoder, found: Sequence[Hypothesis], references: Sequence[str], fold: bool
) -> Calibration:
    lexicon = decoder.lexicon
    features, verdicts = [], []
    for hypothesis, reference in zip(found, references, strict=True):
        words = [word for word, _ in hypothesis.word_frames()]
        words = [comparable((lexicon and lexicon.written(word)) or word, ignore_case=fold) for word in words]
        features += hypothesis.confidence_features()
        verdicts.append(_are_right(words, decoder.in_frame_order(reference)))
    rows, right = np.array(features), np.concatenate(verdicts)
    if min(right.sum(), len(right) - right.sum()) < _FEWEST_WORDS_OF_A_KIND:
        return decoder.calibration
    prior = np.array(astuple(usual_calibration(kind_of(decoder.alphabet))))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, step = rows @ weights, weights - prior
        surprise = np.logaddexp(0, logits) - right * logits
        return surprise.sum() + 0.5 * step @ step, (0.5 + 0.5 * np.tanh(logits / 2) - right) @ rows + step

    return Calibration(*minimize(loss, prior, -np.inf, np.inf).round(4).tolist())


def _are_right(words: Sequence[str], reference: str) -> Floats:
    """1 or 0 for each. A script without spaces is compared by its characters."""
    parts = list(map(words_of, words))
    owners = [index for index, units in enumerate(parts) for _ in units]
    right = np.ones(len(words))
    for edit in Levenshtein.editops([unit for units in parts for unit in units], words_of(reference)):
        if edit.tag != "insert":
            right[owners[edit.src_pos]] = 0
    return right
