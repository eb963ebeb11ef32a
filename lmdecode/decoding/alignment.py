"""Paths that are not searched for: the likeliest label of each frame, and the best path of a given text."""

import warnings
from bisect import bisect_left
from collections.abc import Collection, Sequence

import numpy as np
import numpy.typing as npt

from lmdecode import _core
from lmdecode.decoding.rendering import Token
from lmdecode.decoding.text_graph import TextGraph
from lmdecode.emissions.checking import Emissions, Matrix, log_softmax
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet

# Up to this many frames times characters, every path is weighed. Beyond it, only those near the anchors.
_MOST_UNANCHORED = 2_000_000
# A text of fewer characters has no room for an unspoken passage.
_LEAST_WITH_PASSAGE = 40
_ANCHOR_SPACING = 8


def greedy_path(logits: Emissions, alphabet: Alphabet) -> tuple[list[Token], float]:
    """Its tokens and its own log-probability."""
    if not len(logits):
        return [], 0.0
    if isinstance(logits, SparseEmissions):
        path, best = logits.best()
    else:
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


def forced_path(
    logits: Emissions, alphabet: Alphabet, text: str, *, may_skip: bool = False
) -> tuple[list[Token], float]:
    """The tokens of the text's best path, and the log-probability of all its paths.

    With `may_skip`, a passage that was not spoken gets tokens of no length, and the score is the best path's.
    """
    graph = TextGraph(alphabet, text)
    labels = sorted({alphabet.blank, *(edge[2] for edge in graph.edges)})
    column = {label: index for index, label in enumerate(labels)}
    logprobs = _columns(logits, alphabet, labels)
    edges = [(start, end, column[label]) for start, end, label in graph.edges]
    long = len(logits) * graph.nodes > _MOST_UNANCHORED
    anchors = graph.anchors(greedy_path(logits, alphabet)[0]) if long else []
    spelling = graph.one_spelling() if may_skip and graph.nodes > _LEAST_WITH_PASSAGE else []
    nodes = [0, *(edge[1] for edge in spelling)]
    stops = list(filter(graph.between_words, nodes))

    blank = column[alphabet.blank]
    found, jumps, score = _core.align(logprobs, blank, edges, graph.nodes, stops, anchors)
    peaks = [peak for label, _, _, peak in found if labels[label] != alphabet.space]
    if jumps and 3 * sum(peak > 0.5 for peak in peaks) <= len(peaks):  # it is another text altogether
        found, jumps, score = _core.align(logprobs, blank, edges, graph.nodes, [], anchors)
    if score == -np.inf:
        raise InputError(
            f"no path through the {len(logits)} frames spells {text!r:.60}; "
            "is the text too long for them, or that of another input?"
        )
    path = [(labels[label], start, end, peak) for label, start, end, peak in found]
    for frame, first, last in jumps:
        skipped = spelling[bisect_left(nodes, first) : bisect_left(nodes, last)]
        path += [(label, frame, frame, 0.0) for _, _, label in skipped]
    if jumps:
        path.sort(key=lambda token: token[1:3])
        _, first, last = max(jumps, key=lambda jump: jump[2] - jump[1])
        warnings.warn(
            f"{sum(last - first for _, first, last in jumps):,} characters of the text are not in the input, "
            f"such as {graph.text[first:last].strip()[:40]!r}; their words have no length",
            stacklevel=3,
        )
    return _without_extra_spaces(path, alphabet), score


def frame_path(
    logprobs: Matrix,
    blank: int,
    tokens: Sequence[tuple[int, int]],
    filler: int,
    gaps: Collection[int],
    sums: bool,
) -> tuple[npt.NDArray[np.int64], float] | None:
    """The column of each frame on the best path of some tokens, and its log-probability.

    A token is a column and a frame near which it starts. `filler` may occur any number of times at each of
    `gaps`, which count the tokens before them. With `sums` the score is of all paths. None if none fits.
    """
    edges = [(node, node + 1, column) for node, (column, _) in enumerate(tokens)]
    edges = sorted([*edges, *((gap, gap, filler) for gap in set(gaps))], key=lambda edge: edge[1])
    anchors = [(frame, node) for node, (_, frame) in enumerate(tokens)][_ANCHOR_SPACING::_ANCHOR_SPACING]
    # A path may end at either of the last two nodes, so the last is one that no edge reaches.
    found, _, total = _core.align(logprobs, blank, edges, len(tokens) + 2, [], anchors, sums)
    if total == -np.inf:
        return None
    path = np.full(len(logprobs), blank, np.int64)
    for column, start, end, _ in found:
        path[start:end] = column
    return path, total


def _columns(logits: Emissions, alphabet: Alphabet, labels: list[int]) -> Matrix:
    """Some labels' log-probabilities. The blank stands for all silent ones, the space for all spaces."""
    logprobs = logits if isinstance(logits, SparseEmissions) else log_softmax(logits)

    def take(columns: list[int]) -> Matrix:
        return logprobs.take(columns) if isinstance(logprobs, SparseEmissions) else logprobs.take(columns, 1)

    matrix = take(labels)
    textless = [label for label, piece in enumerate(alphabet.pieces) if not piece.text]
    for label, opens in ((alphabet.blank, False), (alphabet.space, True)):
        alike = [other for other in textless if alphabet.pieces[other].opens == opens]
        if label is not None and len(alike) > 1:
            matrix[:, labels.index(label)] = np.logaddexp.reduce(take(alike), axis=1)
    return matrix


def _without_extra_spaces(path: list[Token], alphabet: Alphabet) -> list[Token]:
    tokens: list[Token] = []
    for token in path:
        after_word = tokens and tokens[-1][0] != alphabet.space and not alphabet.pieces[tokens[-1][0]].closes
        if token[0] != alphabet.space or after_word:
            tokens.append(token)
    return tokens
