"""Joining a detector's boxes into the lines of a page."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lmdecode.pages.geometry import Points
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.columns import in_columns
from lmdecode.pages.page import Line

# Lengths are in line heights.
_STEP = 0.4
"""Two boxes of one line differ by at most this in height on the page, where they meet."""
_OVERLAP = 1.5
_GAP = 1.5
"""Boxes further apart than this, such as the cells of a table, are lines of their own."""
_BASELINE = 0.2
"""How far the baseline lies below the middle of a box."""


def lines_of(
    strips: Sequence[Strip], axes: Points, *, rtl: bool = False, upside_down: bool = False
) -> list[Line]:
    """The lines, in reading order, of strips in the frame of `axes`."""
    if upside_down:
        strips, axes = [strip.upside_down() for strip in strips], -axes
    lines: list[Line] = []
    for block, members in enumerate(in_columns(strips, rtl=rtl)):
        for row in sorted(_rows(members), key=_level):
            for run in list(_runs(row))[:: -1 if rtl else 1]:
                polygon, baseline = _outline(run)
                lines.append(Line(f"line_{len(lines) + 1}", None, polygon @ axes, baseline @ axes, block))
    return lines


def _level(row: Sequence[Strip]) -> float:
    middles = [(strip.start[1] + strip.end[1]) / 2 for strip in row]
    return float(np.average(middles, weights=[strip.length for strip in row]))


def _rows(strips: Sequence[Strip]) -> Iterator[list[Strip]]:
    """Chains of strips that continue one another. The closest pairs are linked first."""
    starts, ends = (np.array([getattr(strip, name) for strip in strips]) for name in ("start", "end"))
    heights = np.array([strip.height for strip in strips])
    level = np.array([strip.is_level for strip in strips])
    pairs = []
    for first, strip in enumerate(strips):
        height = (heights + strip.height) / 2
        gaps, steps = (starts[:, 0] - strip.end[0]) / height, np.abs(starts[:, 1] - strip.end[1]) / height
        follows = (starts[:, 0] > strip.start[0]) & (ends[:, 0] > strip.end[0]) & level & level[first]
        for second in np.flatnonzero(follows & (gaps > -_OVERLAP) & (steps < _STEP)).tolist():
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


def _runs(row: Sequence[Strip]) -> Iterator[list[Strip]]:
    """A row, parted at wide gaps and where the writing changes size."""
    run = [row[0]]
    for last, strip in pairwise(row):
        low, high = sorted((last.height, strip.height))
        if strip.start[0] - last.end[0] > _GAP * (low + high) / 2 or high > 2.5 * low:
            yield run
            run = []
        run.append(strip)
    yield run


def _outline(run: Sequence[Strip]) -> tuple[Points, Points]:
    """The polygon and the baseline of strips in a row."""
    if len(run) > 1:
        seams = np.maximum.accumulate([(last.end[0] + strip.start[0]) / 2 for last, strip in pairwise(run)])
        run = [
            strip.between(*ends) for strip, ends in zip(run, pairwise([-np.inf, *seams, np.inf]), strict=True)
        ]
    middle = np.concatenate([strip.middle for strip in run])
    ups = np.concatenate([np.tile(strip.up, (len(strip.middle), 1)) for strip in run])
    return np.concatenate([middle + ups, (middle - ups)[::-1]]), middle - 2 * _BASELINE * ups
