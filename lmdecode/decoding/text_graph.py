"""All the ways in which labels spell one text, and where in it the recogniser's own reading lies."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from lmdecode.decoding.rendering import Token
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import to_bytes
from lmdecode.text.forms import composed
from lmdecode.text.scripts import is_unspaced
from lmdecode.text.speller import Speller

Edge = tuple[int, int, int]
"""From a node, to a node, by a label."""
# An anchor is a stretch of text with about this much information, so that it seldom matches by chance.
_ANCHOR_BITS = 40


class _LabelIndex:
    """The labels by their text, in the form in which texts are compared."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._speller, self._bytes = Speller(alphabet), alphabet.spells_bytes
        self.texts = [self.key(piece.text) for piece in alphabet.pieces]
        self.labels: dict[str, list[int]] = defaultdict(list)
        for label, text in enumerate(self.texts):
            self.labels[text].append(label)
        self.longest = max(map(len, self.texts))

    def key(self, text: str) -> str:
        if self._bytes:
            return to_bytes(composed(self._speller.key(text))).decode("ascii", "surrogateescape")
        return self._speller.key(text)


_label_index = lru_cache(maxsize=4)(_LabelIndex)


class TextGraph:
    """A node is a place in `text`, which has a final space."""

    def __init__(self, alphabet: Alphabet, text: str) -> None:
        self._index = index = _label_index(alphabet)
        words = index.key(text).split()
        if not alphabet.has_boundaries:
            words = ["".join(words)] if words else []
        self.text = "".join(word + " " for word in words)
        self.nodes = len(self.text) + 1
        edges = [] if alphabet.space is None else [(0, 0, alphabet.space)]
        start = 0
        for word in words:
            edges += self._spellings(alphabet, word, start)
            start += len(word) + 1
            if alphabet.space is not None:
                edges += [(start - 1, start, alphabet.space), (start, start, alphabet.space)]
        self.edges = sorted(edges, key=lambda edge: edge[1])

    def _spellings(self, alphabet: Alphabet, word: str, start: int) -> list[Edge]:
        edges, reached = [], {0}
        for first in range(len(word)):
            end = min(first + self._index.longest, len(word)) if first in reached else 0
            for last in range(first + 1, end + 1):
                for label in self._index.labels.get(word[first:last], ()):
                    _, opens, closes = alphabet.pieces[label]
                    if (first == 0 or not opens) and (last == len(word) or not closes):
                        reached.add(last)
                        edges.append((start + first, start + last + closes, label))
                        if opens and start:
                            edges.append((start - 1, start + last + closes, label))
        if len(word) not in reached:
            raise InputError(f"the labels cannot spell {word[max(reached)]!r} in the word {word!r:.60}")
        return edges

    def one_spelling(self) -> list[Edge]:
        """The edges of a path through the whole text, or none if the labels cannot join its words."""
        arrivals: dict[int, Edge | None] = {0: None}
        for edge in self.edges:
            if edge[0] in arrivals:
                arrivals.setdefault(edge[1], edge)
        path, node = [], self.nodes - 2 if self.nodes - 2 in arrivals else self.nodes - 1
        while step := arrivals.get(node):
            path.append(step)
            node = step[0]
        return path[::-1]

    def between_words(self, node: int) -> bool:
        around = self.text[max(node - 1, 0) : node + 1]
        return node == 0 or " " in around or any(map(is_unspaced, around))

    def anchors(self, heard: Sequence[Token]) -> list[tuple[int, int]]:
        """Frames and nodes, both rising, at which a stretch is in the text once and was heard once."""
        frames = [token[1] for token in heard for _ in self._index.texts[token[0]]]
        nodes = [node for node, char in enumerate(self.text) if char != " "]
        said, written = "".join(self._index.texts[token[0]] for token in heard), self.text.replace(" ", "")
        length = math.ceil(_ANCHOR_BITS / math.log2(len(set(written)) + 2))
        places = _unique_stretches(written, length)
        pairs = [
            (frames[at + length // 2], nodes[places[stretch] + length // 2])
            for stretch, at in _unique_stretches(said, length).items()
            if stretch in places
        ]
        return _longest_rising(pairs)


def _unique_stretches(text: str, length: int) -> dict[str, int]:
    stretches = [text[at : at + length] for at in range(len(text) - length + 1)]
    counts = Counter(stretches)
    return {stretch: at for at, stretch in enumerate(stretches) if counts[stretch] == 1}


def _longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose second members rise."""
    ends: list[int] = []  # for each length, the index of the lowest pair that ends such a subsequence
    before: list[int] = []
    for index, (_, node) in enumerate(pairs):
        length = bisect_left(ends, node, key=lambda end: pairs[end][1])
        before.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    chosen, index = [], ends[-1] if ends else -1
    while index >= 0:
        chosen.append(pairs[index])
        index = before[index]
    return chosen[::-1]
