"""Where in a line a match lies: among its frames, its words and the characters of its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from lmdecode.collection.search.folding import fold
from lmdecode.collection.store import Collection
from lmdecode.emissions.packing import read_header
from lmdecode.records import Document, Segment


@dataclass(frozen=True)
class Line:
    """A line or an utterance."""

    document: Document
    """With this segment alone."""
    frames: int

    @property
    def segment(self) -> Segment:
        return self.document.segments[0]

    @cached_property
    def _characters(self) -> list[tuple[int, int]]:
        """For each word, where it starts and ends in the text."""
        spans, end = [], 0
        for word in self.segment.words:
            if (start := self.segment.text.find(word.text, end)) < 0:
                spans.append((end, end))
            else:
                spans.append((start, end := start + len(word.text)))
        return spans

    def frames_of(self, start: float, end: float) -> tuple[int, int]:
        """The frames between two shares of the line, which count in the order of reading."""
        if self.document.recognizer and self.document.recognizer.direction == "rtl":
            start, end = 1 - end, 1 - start
        return round(start * self.frames), round(end * self.frames)

    def words_in_frames(self, start: float, end: float) -> list[int]:
        """The indices of the words that fill much of a stretch, or that have much of theirs in it."""
        return [
            index
            for index, word in enumerate(self.segment.words)
            if 2 * (min(end, word.end) - max(start, word.start)) > min(end - start, word.end - word.start)
        ]

    def words_in_folded(self, start: float, end: float) -> list[int]:
        """The indices of the words that have any of a stretch of the folded text."""
        offsets = [0, *accumulate(len(fold(char)) for char in self.segment.text)]
        return [
            index
            for index, (first, last) in enumerate(self._characters)
            if offsets[first] < end and offsets[last] > start
        ]

    def characters(self, words: Sequence[int]) -> tuple[int, int]:
        """The stretch of the text that some words have."""
        return self._characters[min(words)][0], self._characters[max(words)][1]

    def character_at(self, frame: float) -> int:
        """Where in the text a word at that frame is missing."""
        before = [index for index, word in enumerate(self.segment.words) if word.start < frame]
        return self._characters[max(before)][1] if before else 0


def read_line(collection: Collection, segment: int) -> Line | None:
    """None if its document has been read again since the scan."""
    with collection.transaction(writing=False), collection.parsing():
        if (document := collection.excerpt(segment)) is None:
            return None
        packed = collection.rows(
            "SELECT packed FROM emissions WHERE segment = ? ORDER BY rowid LIMIT 1", segment
        )
        return Line(document, read_header(packed[0][0])[0] if packed else 0)
