"""Explanations as the JSON that the page's scripts read."""

import base64
import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from lmdecode.pages.geometry import Points, widen
from lmdecode.pages.page import Page
from lmdecode.records import Matrix
from lmdecode.report.analysis import Explanation, Margins, verdict_of
from lmdecode.report.characters import pieces_of
from lmdecode.text.differences import Cell
from lmdecode.text.scripts import join_words, needs_space
from lmdecode.text.transcript import Span

_HEAT_LABELS, _HEAT_COLUMNS, _HEAT_LEVELS = 60, 4000, 15
_OUTLINE_POINTS = 60


def index_entry(item: Explanation, group: int) -> list[Any]:
    """What sorting, filtering and searching need. A line with no words has an empty one, to type into."""
    errors = item.edits["wer"][-1].errors if item.edits else 0
    kinds = {mistake.cause for mistake in item.mistakes} | ({"wrong"} if item.mistakes else set())
    others = {join_words(cell.text for cell in row) for row in item.rows} - {item.shown.text}
    return [
        item.utterance.id,
        group,
        pieces_of(item.shown) or [""],
        [round(1000 * (word.confidence or 0)) for word in item.shown.words] or [1000],
        errors,
        sorted(kinds),
        " \n ".join(sorted(others)),
        [(len(steps), gain) for steps, gain in zip(item.steps, item.gains, strict=True)],
        *((item.own.status, item.own.confirmed) if item.own else ()),
    ]


def details(item: Explanation, logprobs: Matrix, place: dict[str, Any], lms: Sequence[str]) -> dict[str, Any]:
    """What only a line on show needs. `lms` names what each stage after the first adds."""
    utterance, spans = item.utterance, item.shown.words
    frames = max(len(utterance.matrix), 1)
    reaches = widen([(span.start, span.end) for span in spans], sum(len(span.text) for span in spans))
    words = [
        [round(max(start / frames, 0), 4), round(min(end / frames, 1), 4), *_alternatives(span)]
        for span, (start, end) in zip(spans, reaches, strict=True)
    ]
    page, polygon = item.document and item.document.page, utterance.place.polygon
    return {
        "place": place,
        **({} if item.shown.text == item.result.text else {"reading": item.result.text}),
        "extent": round(frames * utterance.frame_size, 3),
        "outline": None if not page or polygon is None else _outline(page, polygon),
        "words": words or [[0, 1]],
        "rows": list(map(_cells, item.rows)) if item.changes or item.edits else [],
        "changes": [(c.verdict, c.before, c.after, _rounded(c.margins), c.author) for c in item.changes],
        "steps": _steps(item, lms),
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


def _steps(item: Explanation, lms: Sequence[str]) -> list[tuple[str, str, str, str | None]]:
    """With one stage, the margins say whether its LM or a bonus made a change."""
    if len(lms) == 1:
        return [(change.verdict, change.before, change.after, change.author) for change in item.changes]
    by_lm = zip(lms, item.steps, strict=True)
    return [(verdict_of(step.gain), step.before, step.after, lm) for lm, steps in by_lm for step in steps]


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
