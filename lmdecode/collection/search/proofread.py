"""The lines that a person accepted or edited, whose text overrules their emissions."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from lmdecode.collection.cells import known_from
from lmdecode.collection.search.evidence import MATCH, Matches
from lmdecode.collection.search.folding import BOUNDARIES, PUNCTUATION, SPACE, fold, words
from lmdecode.collection.search.index import GIVEN_PROOFREAD
from lmdecode.collection.search.places import read_line
from lmdecode.collection.search.queries import Query
from lmdecode.collection.store import Collection
from lmdecode.text.known import KnownText

_GIVEN = f"SELECT id, document, given FROM segments WHERE {GIVEN_PROOFREAD}"
_CORRECTED = """
SELECT segments.id, document, known FROM corrections JOIN segments ON segments.id = segment
WHERE corrections.id IN (SELECT max(id) FROM corrections GROUP BY segment) AND known IS NOT NULL
"""
# The folded lines stand in one string, parted by the first where one follows another, and else by the second.
_NEXT_LINE, _ELSEWHERE = "\n", "\0"
_BOUNDARY = f"[{re.escape(BOUNDARIES)}]"
_NO_LETTER = f"{re.escape(BOUNDARIES)}{_NEXT_LINE}{_ELSEWHERE}"
_HYPHENATION = f"(?:-{_BOUNDARY}*{_NEXT_LINE}{_BOUNDARY}*)?"
_GAPS = {
    SPACE: f"(?:{_BOUNDARY}+{_NEXT_LINE}?|{_NEXT_LINE}){_BOUNDARY}*",
    PUNCTUATION: f"{_BOUNDARY}*+{_NEXT_LINE}?{_BOUNDARY}*",
}


class Proofread:
    def __init__(self, collection: Collection) -> None:
        with collection.parsing():
            rows = [*collection.rows(_GIVEN), *collection.rows(_CORRECTED)]
            known = {segment: known_from(cell) for segment, _, cell in rows}
        documents = {segment: document for segment, document, _ in rows}
        self._known: dict[int, KnownText] = {
            segment: text for segment, text in sorted(known.items()) if text and text.proofread
        }
        self._segments = list(self._known)
        lines = [
            (
                _NEXT_LINE
                if documents.get(segment - 1) == documents[segment] and segment - 1 in self._known
                else _ELSEWHERE
            )
            + fold(text.text)
            for segment, text in self._known.items()
        ]
        self._text = "".join(lines)
        self._starts = [1 + start for start in accumulate(map(len, lines), initial=0)]
        self._line = cache(lambda segment: read_line(collection, segment))

    def matches(self, query: Query, phrases: Sequence[str]) -> Matches:
        """Those in words that a person vouches for. Their start and end count characters of the folded text.

        A negative start counts back from the end of the line before.
        """
        found = []
        for start, end in self._spans(query, phrases):
            first, last = (bisect_right(self._starts, place) - 1 for place in (start, end - 1))
            if last - first > 1 or not all(self._vouched(line, start, end) for line in {first, last}):
                continue
            before = start + 1 - self._starts[last] if first < last else start - self._starts[last]
            found.append((0, self._segments[last], before, end - self._starts[last], np.inf))
        return np.array(found, MATCH)

    def _spans(self, query: Query, phrases: Sequence[str]) -> Iterator[tuple[int, int]]:
        if not self._known:
            return
        bodies = (
            "".join(_GAPS.get(symbol) or re.escape(symbol) + _HYPHENATION for symbol in symbols[:-1])
            + re.escape(symbols[-1])
            for symbols in (query.symbols(phrase).strip() for phrase in phrases)
        )
        ending = f"[^{_NO_LETTER}]*" if query.is_prefix else f"(?![^{_NO_LETTER}])"
        for match in re.finditer(f"(?<![^{_NO_LETTER}])(?:{'|'.join(bodies)}){ending}", self._text):
            yield match.span()

    def _vouched(self, index: int, start: int, end: int) -> bool:
        """Whether a person vouches for what a line has of a stretch of the whole text."""
        known, offset = self._known[self._segments[index]], self._starts[index]
        if known.checked:
            return True
        line = self._line(self._segments[index])
        return line is not None and set(line.words_in_folded(start - offset, end - offset)) <= {
            *known.confirmed
        }

    def uncontradicted(self, matches: Matches, phrases: Sequence[str]) -> Matches:
        """Without the matches in emissions that a person's text either rules out or has already."""
        touching = np.isin(matches["segment"], self._segments)
        touching |= (matches["start"] < 0) & np.isin(matches["segment"] - 1, self._segments)
        kept = np.ones(len(matches), bool)
        for index in np.flatnonzero(touching):
            segment, start, end = matches[index][["segment", "start", "end"]].item()
            kept[index] = self._is_open(segment, start, end, phrases)
        return matches[kept]

    def _is_open(self, segment: int, start: float, end: float, phrases: Sequence[str]) -> bool:
        if start >= 0:
            return not self._settled(segment, start, end)
        settled = self._settled(segment - 1, 1 + start, 1), self._settled(segment, 0, end)
        if all(settled) or not any(settled):
            return not any(settled)
        # Only the emissions tell of the other line, but this one must have its part.
        own = words(fold(self._known[segment - 1 if settled[0] else segment].text))
        edge = own[-1:] if settled[0] else own[:1]
        return any(word in fold(phrase) for word in edge for phrase in phrases)

    def _settled(self, segment: int, start: float, end: float) -> bool:
        """Whether a person vouches for all the words in a stretch of a line's frames."""
        if (known := self._known.get(segment)) is None or known.checked:
            return known is not None
        line = self._line(segment)
        under = line.words_in_frames(*line.frames_of(start, end)) if line else []
        return bool(under) and set(under) <= {*known.confirmed}
