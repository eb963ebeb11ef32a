"""Model-labelled lines: choosing those to train on, and judging a network without references."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lmdecode.adaptation.reading import Line
from lmdecode.adaptation.record import PageToCorrect
from lmdecode.decoding.decoder import Decoder
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.transcript import Transcript


def sureness(transcript: Transcript) -> float:
    """The share of its characters that lie in right words, going by their confidences."""
    length = sum(len(word.text) for word in transcript.words)
    return sum(len(word.text) * (word.confidence or 0) for word in transcript.words) / (length or 1)


def surest(lines: Sequence[Line], transcripts: Sequence[Transcript], share: float) -> list[Line]:
    """That share of the lines, each with its transcript as its text."""
    ranked = sorted(zip(lines, transcripts, strict=True), key=lambda pair: -sureness(pair[1]))
    return [
        replace(line, text=found.text) for line, found in ranked[: round(share * len(ranked))] if found.text
    ]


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


def pages_to_correct(lines: Sequence[Line], transcripts: Sequence[Transcript]) -> list[PageToCorrect]:
    doubts = defaultdict(list)
    for line, transcript in zip(lines, transcripts, strict=True):
        doubts[line.page] += [1 - (word.confidence or 0) for word in transcript.words]
    pages = [PageToCorrect(page, round(sum(words), 1), len(words)) for page, words in doubts.items() if words]
    return sorted(pages, key=lambda page: -page.expected_errors)
