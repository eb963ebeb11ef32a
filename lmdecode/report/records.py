"""Explanations as the JSON that the page's scripts read."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from lmdecode.pages.geometry import Points, widen
from lmdecode.pages.page import Page
from lmdecode.records import Matrix
from lmdecode.report.analysis import Explanation, Margins
from lmdecode.report.characters import pieces_of
from lmdecode.text.differences import Cell
from lmdecode.text.scripts import join_words, needs_space
from lmdecode.text.transcript import Span

_HEAT_LABELS, _HEAT_COLUMNS, _HEAT_LEVELS = 60, 4000, 15
_OUTLINE_POINTS = 60


def index_entry(item: Explanation, group: int) -> list[Any]:
    """What sorting, filtering and searching need. A line with no words has an empty one, to type into."""
    gains = [change.gain for change in item.changes]
    errors = item.edits["wer"][-1].errors if item.edits else 0
    counts = [len(gains), errors, sum(max(gain, 0) for gain in gains), sum(max(-gain, 0) for gain in gains)]
    kinds = {change.verdict for change in item.changes} | {mistake.cause for mistake in item.mistakes}
    others = (
        {join_words(cell.text for cell in row) for row in item.rows} - {item.result.text} if kinds else ()
    )
    return [
        item.utterance.id,
        group,
        pieces_of(item.result) or [""],
        [round(1000 * (1 - doubt)) for doubt in item.doubts] or [1000],
        counts,
        sorted({*kinds, *["changed"] * bool(gains), *["wrong"] * bool(item.mistakes)}),
        " \n ".join(sorted(others)),
    ]


def details(item: Explanation, logprobs: Matrix) -> dict[str, Any]:
    """What only a line on show needs."""
    utterance, spans = item.utterance, item.result.words
    frames = max(len(utterance.matrix), 1)
    reaches = widen([(span.start, span.end) for span in spans], sum(len(span.text) for span in spans))
    words = [
        [round(max(start / frames, 0), 4), round(min(end / frames, 1), 4), *_alternatives(span)]
        for span, (start, end) in zip(spans, reaches, strict=True)
    ]
    page, polygon = item.document and item.document.page, utterance.place.polygon
    return {
        "place": _place(item),
        "extent": round(frames * utterance.frame_size, 3),
        "outline": None if not page or polygon is None else _outline(page, polygon),
        "words": words or [[0, 1]],
        "rows": list(map(_cells, item.rows)) if item.changes or item.edits else [],
        "changes": [(c.verdict, c.before, c.after, _rounded(c.margins), c.author) for c in item.changes],
        "mistakes": [(m.cause, m.expected, m.written, _rounded(m.margins)) for m in item.mistakes],
        "heat": _heat_map(logprobs),
    }


def _cells(row: list[Cell]) -> list[Any]:
    """Each with the space before it, if it has one, and with its mark."""
    cells, last = [], ""
    for text, mark, _ in row:
        piece = " " * needs_space(last, text) + text
        cells.append((piece, mark) if mark else piece)
        last = text or last
    return cells


def _alternatives(span: Span) -> list[Any]:
    rivals = [(a.text, round(a.probability, 3), a.before, a.after) for a in span.alternatives]
    return [[rival if any(rival[2:]) else rival[:2] for rival in rivals]] if rivals else []


def _rounded(margins: Margins | None) -> list[tuple[str, float]]:
    return [(name, round(value, 2)) for name, value in (margins or {}).items() if math.isfinite(value)]


def _place(item: Explanation) -> dict[str, Any]:
    """The keys of a correction that say where the line is, as a manifest has them."""
    if item.document is None:
        return {}
    place, source = item.utterance.place, item.document.item
    keys: dict[str, Any] = {"document": place.document, "path": place.source and str(place.source.absolute())}
    if place.end is not None and (place.part or place.start or (source and source.duration)):
        keys |= {"offset": round(place.start, 3), "duration": round(place.end - place.start, 3)}
    keys |= {"channel": place.channel, "line": place.line or (None if place.end else place.part)}
    if place.line is None:
        outlines = {"polygon": place.polygon, "baseline": place.baseline}
        keys |= {name: points.round(1).tolist() for name, points in outlines.items() if points is not None}
        keys["page"] = place.page
    return {name: value for name, value in keys.items() if value is not None}


def _outline(page: Page, polygon: Points) -> list[list[int]]:
    """In thousandths of the page's width and height."""
    points = polygon[:: -(-len(polygon) // _OUTLINE_POINTS) or 1]
    return np.rint(1000 * points / (page.size or page.pixels)).astype(int).tolist()


def _heat_map(logprobs: Matrix) -> dict[str, Any] | None:
    """The likeliest labels' probabilities, a deflated byte each, row by row. A column may pool frames."""
    if not len(logprobs):
        return None
    step = -(-len(logprobs) // _HEAT_COLUMNS)
    pooled = np.maximum.reduceat(logprobs, np.arange(0, len(logprobs), step)) if step > 1 else logprobs
    # The square root keeps weak rivals visible.
    levels = np.rint(np.exp(pooled / 2) * _HEAT_LEVELS).astype(np.uint8)
    peaks = levels.max(0)
    rows = np.sort(np.argsort(peaks, kind="stable")[-_HEAT_LABELS:])
    rows = rows[peaks[rows] > 1]
    content = zlib.compress((levels[:, rows].T * (255 // _HEAT_LEVELS)).tobytes())
    return {"labels": rows.tolist(), "columns": len(levels), "levels": base64.b64encode(content).decode()}
