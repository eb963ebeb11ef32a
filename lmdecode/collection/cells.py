"""Segments, pages and texts as the cells of a collection's tables, and back."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.pages.geometry import Points
from lmdecode.pages.page import Line, Page
from lmdecode.records import Place, Segment
from lmdecode.text.known import KnownText, Status
from lmdecode.text.transcript import Alternative, Span, Transcript

NO_POINTS = np.zeros((0, 2))
_MOST_BYTES = 256 << 20
"""Of one cell, unpacked. A page's XML has at most a quarter of this."""


def unzipped(cell: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(cell, _MOST_BYTES)
    if not unpacker.eof:
        raise ValueError("a cell is cut short or too large")
    return content


def known_cell(known: KnownText | None) -> str | None:
    return None if known is None else json.dumps(asdict(known))


def known_from(cell: str | None) -> KnownText | None:
    if cell is None:
        return None
    fields = json.loads(cell)
    return KnownText(str(fields["text"]), Status(fields["status"]), tuple(fields["confirmed"]))


def segment_cells(segment: Segment) -> dict[str, object]:
    """A transcript's tokens are left out, and an alternative's fifth decimal, since no export shows them."""
    place, transcript = segment.place, segment.transcript
    words = [
        [word.text, word.start, word.end, word.confidence]
        + [
            [other.text, round(other.probability, 4), other.before, other.after]
            for other in word.alternatives
        ]
        for word in transcript.words
    ]
    readings = {"readings": segment.readings} if segment.readings else {}
    content = json.dumps({"score": transcript.score, "scores": transcript.scores, "words": words} | readings)
    return {
        **{name: getattr(place, name) for name in ("part", "line", "start", "end", "channel", "apart")},
        "polygon": _points_cell(place.polygon),
        "baseline": _points_cell(place.baseline),
        "unit": segment.unit,
        "frame_size": segment.frame_size,
        "text": transcript.text,
        "transcript": zlib.compress(content.encode()),
        "given": known_cell(segment.given),
    }


def segment_from(row: sqlite3.Row, whole: Place) -> Segment:
    """`whole` is the place of its document. The row has its last correction as `correction`."""
    place = replace(
        whole,
        **{name: row[name] for name in ("part", "line", "start", "end", "channel")},
        apart=bool(row["apart"]),
        polygon=_points_from(row["polygon"]),
        baseline=_points_from(row["baseline"]),
    )
    content = json.loads(unzipped(row["transcript"]))
    words = [
        Span(text, start, end, confidence, tuple(Alternative(*other) for other in others))
        for text, start, end, confidence, *others in content["words"]
    ]
    transcript = Transcript(row["text"], content["score"], content["scores"], words)
    given, correction = known_from(row["given"]), known_from(row["correction"])
    readings = dict(content.get("readings", {}))
    return Segment(place, transcript, row["unit"], row["frame_size"], None, given, correction, readings)


def _points_cell(points: Points | None) -> bytes | None:
    return None if points is None else zlib.compress(points.astype("<f8").tobytes())


def _points_from(cell: bytes | None) -> Points | None:
    return None if cell is None else np.frombuffer(unzipped(cell), "<f8").reshape(-1, 2)


def page_details(page: Page) -> dict[str, object]:
    """All but its XML, and what the segments hold of its lines."""
    # The size of the image is known if the page was cut. It is not worth opening the image for.
    pixels = vars(page).get("pixels", page.image_size)
    blocks = [line.block for line in page.lines]
    names = {"image": page.image_name, "image_place": page.image_place}
    return names | {"size": page.size, "pixels": pixels, "blocks": blocks}


def page_from(
    details: dict[str, Any], path: Path, number: int | None, xml: bytes | None, segments: Sequence[Segment]
) -> Page:
    lines = [line_of(*pair) for pair in zip(segments, details["blocks"], strict=True)]
    size, pixels = (details[name] and tuple(details[name]) for name in ("size", "pixels"))
    page = Page(path, lines, details["image"], size, xml and unzipped(xml), number, pixels)
    return replace(page, image_place=details["image_place"])


def line_of(segment: Segment, block: int) -> Line:
    place, given = segment.place, segment.given
    polygon, baseline = (NO_POINTS if at is None else at for at in (place.polygon, place.baseline))
    line = Line(place.part or "", None, polygon, baseline, block)
    return (
        replace(line, text=given.text or None, status=given.status, confirmed=given.confirmed)
        if given
        else line
    )
