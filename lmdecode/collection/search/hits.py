"""What a search returns."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lmdecode.collection.search.folding import fold
from lmdecode.collection.search.places import Line, read_line
from lmdecode.collection.search.queries import Query
from lmdecode.collection.store import Collection
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Box
from lmdecode.records import Document, Place, Unit

# CTC marks a letter with a brief peak, so a box reaches this many letters' widths beyond the outer two.
_REACH = 0.7


@dataclass(frozen=True)
class Hit:
    """A place where a query probably stands or is said."""

    query: str
    id: str
    """That of the line or utterance."""
    probability: float
    """That it is the query. It is 1 only in text that a person vouches for."""
    text: str
    """All of the line or utterance, as the transcript has it."""
    span: tuple[int, int]
    """The characters of `text` at that place. They may be a misreading, or none."""
    start: float
    end: float
    unit: Unit
    """Of `start` and `end`: seconds of the recording, pixels along the line, or frames."""
    box: Box | None
    """Left, top, right and bottom on the page, in the coordinates of its XML or else in pixels."""
    collection: Path | None
    """None for saved emissions."""
    document: Document = field(repr=False, compare=False)
    """Its page or recording, with only this one segment."""
    continuation: "Hit | None" = None
    """The rest of it, if it goes on in the next line or utterance."""

    @property
    def place(self) -> Place:
        """The source file, page and channel of its line or utterance."""
        return self.document.segments[0].place

    @property
    def parts(self) -> "list[Hit]":
        """Itself, and its continuation if it has one."""
        return [self, self.continuation] if self.continuation else [self]


def hit_from(collection: Collection, query: Query, match: np.void, probability: float) -> Hit | None:
    """None if the line has left the collection since the scan."""
    segment, start, end, logit = match[["segment", "start", "end", "logit"]].item()
    in_text = logit == np.inf
    if (line := read_line(collection, segment)) is None:
        return None

    def part(line: Line, start: float, end: float) -> Hit:
        frames, span = (
            _in_text(line, start, end) if in_text else _in_frames(line, start, end, query.is_prefix)
        )
        return _hit(line, query, probability, frames, span, collection.path)

    if start >= 0:
        return part(line, start, end)
    if (before := read_line(collection, segment - 1)) is None:
        return None
    length = len(fold(before.segment.text)) if in_text else 1
    return replace(part(before, length + start, length), continuation=part(line, 0, end))


_Where = tuple[tuple[float, float], tuple[int, int]]
"""Frames and characters."""


def _in_text(line: Line, start: float, end: float) -> _Where:
    if not (words := line.words_in_folded(start, end)):
        return (0, line.frames), (0, len(line.segment.text))
    spans = [line.segment.words[index] for index in words]
    return (min(span.start for span in spans), max(span.end for span in spans)), line.characters(words)


def _in_frames(line: Line, start: float, end: float, is_prefix: bool) -> _Where:
    read = line.segment.words
    first, last = line.frames_of(start, end)
    # The part of a match that runs to the edge of a line does not take in the margin or the silence there.
    if read and first == 0:
        first = min(min(word.start for word in read), last)
    if read and last == line.frames:
        last = max(max(word.end for word in read), first)
    if not (words := line.words_in_frames(first, last)):
        return (first, last), (line.character_at(first),) * 2
    if is_prefix:
        first, last = (
            min(first, *(read[at].start for at in words)),
            max(last, *(read[at].end for at in words)),
        )
    return (first, last), line.characters(words)


def _hit(
    line: Line,
    query: Query,
    probability: float,
    frames: tuple[float, float],
    span: tuple[int, int],
    path: Path,
) -> Hit:
    segment, page = line.segment, line.document.page
    start, end = map(segment.position, frames)
    if segment.unit == "pixels":
        reach = _REACH * (end - start) / max(span[1] - span[0], len(query.phrase))
        start, end = max(start - reach, 0), min(end + reach, max(segment.position(line.frames), end))
    box = None
    # Without its image, a page whose size was not stored has no scale.
    with suppress(InputError):
        if page is not None and (cut := page.cuts[0]) is not None:
            left, top, right, bottom = map(float, page.box(cut, start, end))
            box = left, top, right, bottom
    return Hit(
        query.text,
        segment.id,
        probability,
        segment.text,
        span,
        start,
        end,
        segment.unit,
        box,
        path,
        line.document,
    )


def json_line(hit: Hit) -> str:
    record = {"query": hit.query, "id": hit.id, "probability": float(f"{hit.probability:.6g}"), **_where(hit)}
    if hit.continuation:
        record["continuation"] = {"id": hit.continuation.id, **_where(hit.continuation)}
    if hit.collection:
        record["collection"] = str(hit.collection)
    # A file name need not be valid Unicode. Many readers of lines break at the three separators.
    text = json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text.translate({point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}) + "\n"


def _where(hit: Hit) -> dict[str, object]:
    digits, place = 3 if hit.unit == "seconds" else None, hit.place
    record = {
        "text": hit.text,
        "span": hit.span,
        "start": round(hit.start, digits),
        "end": round(hit.end, digits),
        "unit": hit.unit,
        "box": hit.box and [round(edge) for edge in hit.box],
        "source": place.source and str(place.source),
        "page": place.page,
        "channel": place.channel,
    }
    return {name: value for name, value in record.items() if value is not None}
