"""Model-labelled lines: choosing what to train on, and judging a network without references."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span
from lmdecode.training.adaptation.reading import Line, Reading
from lmdecode.training.adaptation.record import PageToCorrect

LEAST_CHARACTERS = 3
"""A shorter stretch, between doubtful words, is as likely to be cut from the middle of one."""


def surest_stretches(
    lines: Sequence[Line], readings: Sequence[Reading], share: float, characters: Container[str]
) -> list[Line]:
    """The runs of sure words, each cut from its line with its text. They hold `share` of the characters.

    Nearly every line of a hard hand has an error somewhere, which a network would learn with the whole line.
    A word is left out unless it is written in `characters`, since a partner may have thousands more.
    """
    words = sorted((word for found, _ in readings for word in found.words), key=_doubt)
    if not words:
        return []
    lengths = np.cumsum([len(word.text) for word in words])
    limit = _doubt(words[np.searchsorted(lengths, share * lengths[-1])])

    def is_sure(word: Span) -> bool:
        return _doubt(word) <= limit and all(char in characters for char in word.text)

    stretches = []
    for line, (found, frames) in zip(lines, readings, strict=True):
        assert line.image is not None
        stride = line.image.shape[1] / max(frames, 1)
        # In the order of the frames, each with its place in the order of reading.
        placed = sorted(enumerate(found.words), key=lambda pair: pair[1].start)
        gaps = (round(stride * (left.end + right.start) / 2) for (_, left), (_, right) in pairwise(placed))
        cuts, first = [0, *gaps, line.image.shape[1]], 0
        for sure, group in groupby(placed, key=lambda pair: is_sure(pair[1])):
            run = sorted(group, key=lambda pair: pair[0])
            text = found.text if len(run) == len(placed) else join_words([word.text for _, word in run])
            if sure and len(text) >= LEAST_CHARACTERS:
                stretches.append(
                    replace(line, text=text, image=line.image[:, cuts[first] : cuts[first + len(run)]])
                )
            first += len(run)
    return stretches


def _doubt(word: Span) -> float:
    return 1 - (word.confidence or 0)


def greedy_cost(decoder: Decoder, emissions: Sequence[Any]) -> tuple[float, int]:
    """What the n-grams charge a character of the greedy text, in nats, and how many characters it has.

    A misread letter is seldom likelier than the right one, so the cost falls with the errors. Unlike the
    network's own probabilities, it does not fall when the network only grows surer.
    """
    ngrams = decoder.replace(lm={lm: 1.0 for lm in decoder.lms.values() if isinstance(lm, NgramLM)})
    texts = [ngrams.greedy(matrix).text for matrix in emissions]
    scored = (
        ngrams.align(matrix, text).scores for matrix, text in zip(emissions, texts, strict=True) if text
    )
    cost = -sum(scores[name] for scores in scored for name in ngrams.lms)
    length = sum(map(len, texts))
    return cost / max(length * len(ngrams.lms), 1), length


def pages_to_correct(lines: Sequence[Line], readings: Sequence[Reading]) -> list[PageToCorrect]:
    doubts: dict[str, list[float]] = defaultdict(list)
    for line, (transcript, _) in zip(lines, readings, strict=True):
        doubts[line.page] += map(_doubt, transcript.words)
    pages = [PageToCorrect(page, round(sum(words), 1), len(words)) for page, words in doubts.items() if words]
    return sorted(pages, key=lambda page: -page.expected_errors)
