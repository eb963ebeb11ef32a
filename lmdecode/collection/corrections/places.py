"""Whether a line is the one that a correction was made for."""

from collections.abc import Sequence

from lmdecode.collection.corrections.rows import Correction
from lmdecode.pages.geometry import Box, Points, bounds

_SAME_LINE = 0.5
"""The least intersection over union of two boxes, or of two stretches of time, of one line."""


def line_at(row: Correction, ids: Sequence[str | None], polygons: Sequence[Points | None]) -> int | None:
    """The line of the row's id, if it lies where the row does, or else the line that lies there.

    A detector numbers its lines anew in every run.
    """
    named = ids.index(row.line) if row.line and row.line in ids else None
    if row.box is None:
        return named
    return best_share([_box_share(row.box, points) for points in polygons], named)


def best_share(shares: Sequence[float], favourite: int | None) -> int | None:
    if favourite is not None and shares[favourite] >= _SAME_LINE:
        return favourite
    return shares.index(max(shares)) if max(shares, default=0) >= _SAME_LINE else None


def _box_share(box: Box, points: Points | None) -> float:
    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    if points is None or not len(points):
        return 0
    other = bounds(points)
    common = area(max(box[0], other[0]), max(box[1], other[1]), min(box[2], other[2]), min(box[3], other[3]))
    return common / max(area(*box) + area(*other) - common, 1e-9)


def time_share(row: Correction, start: float, end: float) -> float:
    return (min(row.end, end) - max(row.start, start)) / max(max(row.end, end) - min(row.start, start), 1e-9)
