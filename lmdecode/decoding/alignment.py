"""Paths that are not searched for: the likeliest label of each frame, and the best path of a given text."""

from collections import defaultdict

import numpy as np

from lmdecode import _core
from lmdecode.decoding.emissions import Matrix, log_softmax
from lmdecode.decoding.rendering import Token
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.writing import decomposed


def greedy_path(logits: Matrix, alphabet: Alphabet) -> tuple[list[Token], float]:
    """Its tokens and its own log-probability."""
    if not len(logits):
        return [], 0.0
    logprobs = log_softmax(logits)
    path, best = logprobs.argmax(1), logprobs.max(1)
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    ends = [*starts[1:].tolist(), len(path)]
    peaks = np.exp(np.maximum.reduceat(best, starts)).tolist()
    tokens: list[Token] = []
    in_word = False
    for label, start, end, peak in zip(path[starts].tolist(), starts.tolist(), ends, peaks, strict=True):
        text, opens, closes = alphabet.pieces[label]
        if text:
            tokens.append((label, start, end, peak))
            in_word = not closes
        elif opens and in_word and alphabet.space is not None:
            tokens.append((alphabet.space, start, end, peak))
            in_word = False
    return tokens, float(best.sum(dtype=np.float64))


def forced_path(logits: Matrix, alphabet: Alphabet, text: str) -> tuple[list[Token], float]:
    """The tokens of the text's best path, and the log-probability of all its paths."""
    logprobs = log_softmax(logits)
    for column, opens in ((alphabet.blank, False), (alphabet.space, True)):
        alike = [i for i, piece in enumerate(alphabet.pieces) if not piece.text and piece.opens == opens]
        if len(alike) > 1:
            logprobs[:, column] = np.logaddexp.reduce(logprobs[:, alike], axis=1)
    edges, nodes = _graph(alphabet, text)
    found, score = _core.align(logprobs, alphabet.blank, edges, nodes)
    if score == -np.inf:
        raise InputError(
            f"no path through the {len(logits)} frames spells {text!r:.60}; is the text too long for them?"
        )
    tokens: list[Token] = []
    for token in found:
        after_word = tokens and tokens[-1][0] != alphabet.space and not alphabet.pieces[tokens[-1][0]].closes
        if token[0] != alphabet.space or after_word:
            tokens.append(token)
    return tokens, score


def _graph(alphabet: Alphabet, text: str) -> tuple[list[tuple[int, int, int]], int]:
    """Edges (from, to, label) between the places in a text, which is given a final space."""
    characters = alphabet.characters
    fold = characters in (characters.lower(), characters.upper())
    words = decomposed(text, fold).split()
    if not alphabet.has_boundaries:
        words = ["".join(words)] if words else []
    by_text = defaultdict(list)
    for label, piece in enumerate(alphabet.pieces):
        by_text[decomposed(piece.text, fold)].append((label, piece))
    longest = max(map(len, by_text))

    edges = [] if alphabet.space is None else [(0, 0, alphabet.space)]
    start = 0
    for word in words:
        reached = {0}
        for first in range(len(word)):
            for last in range(first + 1, min(first + longest, len(word)) + 1 if first in reached else 0):
                for label, piece in by_text.get(word[first:last], ()):
                    if (first == 0 or not piece.opens) and (last == len(word) or not piece.closes):
                        reached.add(last)
                        edges.append((start + first, start + last + piece.closes, label))
                        if piece.opens and start:
                            edges.append((start - 1, start + last + piece.closes, label))
        if len(word) not in reached:
            raise InputError(f"the labels cannot spell {word[max(reached)]!r} in the word {word!r}")
        start += len(word) + 1
        if alphabet.space is not None:
            edges += [(start - 1, start, alphabet.space), (start, start, alphabet.space)]
    return sorted(edges, key=lambda edge: edge[1]), start + 1
