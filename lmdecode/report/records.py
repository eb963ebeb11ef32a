"""Explanations as the JSON that the page's scripts read."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from lmdecode.pages.geometry import widen
from lmdecode.pages.page import Line, Page
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.records import Matrix, Utterance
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


def details(item: Explanation, logprobs: Matrix, line: Line | None) -> dict[str, Any]:
    """What only a line on show needs. `line` is its place on its document's page."""
    utterance, spans = item.utterance, item.result.words
    frames = max(len(utterance.emissions), 1)
    reaches = widen([(span.start, span.end) for span in spans], sum(len(span.text) for span in spans))
    words = [
        [round(max(start / frames, 0), 4), round(min(end / frames, 1), 4), *_alternatives(span)]
        for span, (start, end) in zip(spans, reaches, strict=True)
    ]
    page = item.document and item.document.page
    return {
        "place": _place(item, line),
        "extent": round(frames * utterance.frame_size, 3),
        "outline": _outline(page, line) if page and line else None,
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


def _place(item: Explanation, line: Line | None) -> dict[str, Any]:
    """The keys of a correction that say where the line is, as a manifest has them."""
    utterance, document = item.utterance, item.document
    if document is None:
        return {}
    source, page = document.item, document.page
    place: dict[str, Any] = {"document": document.id}
    if utterance.unit == "seconds":
        if utterance.id != document.id or utterance.start or (source and source.duration):
            place |= {"offset": round(utterance.start, 3), "duration": round(_seconds(utterance), 3)}
        if utterance.channel is not None:
            place["channel"] = utterance.channel
    if page and line:
        place |= {"path": str(page.path.absolute()), "line": line.id}
        if page.xml is None:
            place |= {"polygon": line.polygon.round(1).tolist(), "baseline": line.baseline.round(1).tolist()}
            place |= {"page": page.number} if page.number else {}
    elif source and source.path:
        place["path"] = str(source.path.absolute())
        place |= {key: source.extra[key] for key in ("line", "polygon", "baseline") if source.extra.get(key)}
        place |= {"page": source.page} if source.page else {}
    elif utterance.id.startswith(document.id + LINE_MARK):
        place["line"] = utterance.id.removeprefix(document.id + LINE_MARK)
    return place


def _seconds(utterance: Utterance) -> float:
    return len(utterance.emissions) * utterance.frame_size


def _outline(page: Page, line: Line) -> list[list[int]]:
    """In thousandths of the page's width and height."""
    points = line.polygon[:: -(-len(line.polygon) // _OUTLINE_POINTS) or 1]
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
