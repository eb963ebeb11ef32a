"""Joining a detector's boxes into the lines of a page."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lmdecode.pages.geometry import Points, axes_at
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.cells import by_cells
from lmdecode.pages.layout.columns import Layout, in_columns
from lmdecode.pages.layout.rows import rows_of, runs
from lmdecode.pages.layout.tables import Clues, NoClues
from lmdecode.pages.page import Line

_BASELINE = 0.2
"""How far the baseline lies below the middle of a box, in line heights."""


def lines_of(
    strips: Sequence[Strip],
    axes: Points,
    *,
    rtl: bool = False,
    layout: Layout = "auto",
    clues: Clues | None = None,
) -> list[Line]:
    """The lines, in reading order, of strips in the frame of `axes`."""
    clues = clues or NoClues()
    lines: list[Line] = []
    for block, members in enumerate(in_columns(strips, clues, rtl=rtl, layout=layout)):
        rows = rows_of(members)
        for row in by_cells(rows, clues, rtl=rtl) if layout == "auto" else rows:
            for run in runs(row)[:: -1 if rtl else 1]:
                polygon, baseline = _outline(run)
                lines.append(Line(f"line_{len(lines) + 1}", None, polygon @ axes, baseline @ axes, block))
    return lines


def turned_over(line: Line) -> Line:
    """The line read from its other end, with the baseline under its letters as they then stand."""
    run, rise = line.baseline[-1] - line.baseline[0]
    axes = axes_at(math.atan2(rise, run))
    xs, ys = (line.polygon @ axes.T).T
    depths = ys - np.interp(xs, *(line.baseline @ axes.T).T)
    return replace(line, baseline=line.baseline[::-1] + (depths.min() + depths.max()) * axes[1])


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
