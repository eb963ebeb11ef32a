"""Chaining strips into rows, and parting a row into its lines. Lengths are in line heights."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lmdecode.pages.layout.boxes import Strip

_STEP = 0.4
"""Two boxes of one line differ by at most this in height on the page, where they meet."""
_SLIP = 0.7
"""An entry may lie this far off the row of its label, if the rows leave room for that."""
_OVERLAP = 1.5
_GAP = 1.5
"""Boxes further apart than this, such as the cells of a table, are lines of their own."""

Row = list[Strip]
"""Strips that continue one another, from left to right."""


def rows_of(strips: Sequence[Strip]) -> list[Row]:
    """The rows from the top down."""
    return sorted(_chains(strips), key=level) if strips else []


def level(row: Sequence[Strip]) -> float:
    middles = [(strip.start[1] + strip.end[1]) / 2 for strip in row]
    return float(np.average(middles, weights=[strip.length for strip in row]))


def _chains(strips: Sequence[Strip]) -> Iterator[Row]:
    """The closest pairs are linked first."""
    starts, ends = (np.array([getattr(strip, name) for strip in strips]) for name in ("start", "end"))
    heights = np.array([strip.height for strip in strips])
    flat = np.array([strip.is_level for strip in strips])
    slips = _slips(starts, ends, heights)
    pairs = []
    for first, strip in enumerate(strips):
        height = (heights + strip.height) / 2
        gaps, steps = (starts[:, 0] - strip.end[0]) / height, np.abs(starts[:, 1] - strip.end[1]) / height
        follows = (starts[:, 0] > strip.start[0]) & (ends[:, 0] > strip.end[0]) & flat & flat[first]
        allowed = np.where(gaps > 0.5, np.minimum(slips, slips[first]), _STEP)
        for second in np.flatnonzero(follows & (gaps > -_OVERLAP) & (steps < allowed)).tolist():
            pairs.append((max(gaps[second], 0) + 4 * steps[second], first, second))
    following: dict[int, int] = {}
    continued = set()
    for _, first, second in sorted(pairs):
        if first not in following and second not in continued:
            following[first] = second
            continued.add(second)
    for index in range(len(strips)):
        if index not in continued:
            row = [strips[index]]
            while (index := following.get(index, -1)) >= 0:
                row.append(strips[index])
            yield row


def _slips(starts: np.ndarray, ends: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How far off its row each strip may lie: well under half way to the nearest above or below it."""
    ys = (starts[:, 1] + ends[:, 1]) / 2
    room = np.empty(len(ys))
    for index, y in enumerate(ys):
        stacked = (starts[:, 0] < ends[index, 0]) & (ends[:, 0] > starts[index, 0])
        stacked[index] = False
        room[index] = np.abs(ys[stacked] - y).min(initial=np.inf)
    return (room / heights / 3).clip(_STEP, _SLIP)


def runs(row: Row, gap: float = _GAP) -> list[Row]:
    """A row, parted at wide gaps, at steps and where the writing changes size."""
    parts = [[row[0]]]
    for last, strip in pairwise(row):
        low, high = sorted((last.height, strip.height))
        apart, step = (strip.start - last.end) / ((low + high) / 2)
        if apart > gap or abs(step) >= _STEP or high > 2.5 * low:
            parts.append([])
        parts[-1].append(strip)
    return parts


def spanning(run: Row) -> Strip:
    """One straight strip from the start of a run to its end."""
    return Strip(np.array([run[0].start, run[-1].end]), float(np.median([strip.height for strip in run])))
