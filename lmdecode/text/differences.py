"""Where texts differ, word by word."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from lmdecode.text.scripts import join_words

Words = Sequence[str]
Mark = Literal["", "wrong", "fixed", "changed"]


class Stretch(NamedTuple):
    """The words [start, end) of one text, and the words that stand there in another."""

    start: int
    end: int
    other: list[str]

    def applied(self, words: Words) -> list[str]:
        return [*words[: self.start], *self.other, *words[self.end :]]


class Cell(NamedTuple):
    text: str
    mark: Mark
    words: list[int]
    """The indices of its words in their own text."""


def stretches(words: Words, other: Words) -> list[Stretch]:
    """The runs of differing words, each as long as it can be."""
    found: list[Stretch] = []
    for block in Levenshtein.opcodes(words, other):
        if block.tag != "equal":
            stretch = Stretch(block.src_start, block.src_end, list(other[block.dest_start : block.dest_end]))
            if found and found[-1].end == stretch.start:
                earlier = found.pop()
                stretch = Stretch(earlier.start, stretch.end, earlier.other + stretch.other)
            found.append(stretch)
    return found


def aligned(texts: Sequence[Words], keys: Sequence[Words], has_reference: bool) -> list[list[Cell]]:
    """A row a text, in columns that follow the last text. `keys` are the words as they are compared."""
    pivot = keys[-1]
    # Word i of the pivot is column 2i + 1, and the gap before it is column 2i.
    places: list[list[list[int]]] = [[[] for _ in range(2 * len(pivot) + 1)] for _ in keys]
    for row, words in zip(places, keys, strict=True):
        for block in Levenshtein.opcodes(pivot, words):
            for offset, index in enumerate(range(block.dest_start, block.dest_end)):
                column = 2 * block.src_start + (0 if block.tag == "insert" else 2 * offset + 1)
                row[column].append(index)
    rows: list[list[Cell]] = [[] for _ in keys]
    for cells in zip(*places, strict=True):
        if not any(cells):
            continue
        compared = [[words[i] for i in cell] for words, cell in zip(keys, cells, strict=True)]
        for number, cell in enumerate(cells):
            mark: Mark = ""
            if not has_reference:
                mark = "changed" if compared.count(compared[0]) < len(compared) else ""
            elif compared[number] != compared[-1]:
                mark = "wrong"
            elif number < len(cells) - 1 and compared[0] != compared[-1]:
                mark = "fixed"
            rows[number].append(Cell(_joined([texts[number][i] for i in cell]), mark, cell))
    return rows


def _joined(words: Words) -> str:
    return words[0] if len(words) == 1 else join_words(words)
