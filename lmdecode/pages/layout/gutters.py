"""Where two pages or columns nearly touch, a detector runs some of their lines together. These are parted."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.columns import COLUMN_WIDTH

Bare = Callable[[Strip, float], bool]
"""Whether the paper is bare where a strip passes some x."""

_FLUSH_LINES = 5
"""This many lines that start level with one another show the margin of a column."""
_FUSED_ROWS = 3
_BARE_SHARE = 0.8


def parted_at_gutters(strips: Sequence[Strip], bare: Bare | None = None) -> list[Strip]:
    parted = list(strips)
    while found := _fused(parted, bare):
        x, fused = found
        halves = [parted[index].between(*ends) for index in fused for ends in ((-np.inf, x), (x, np.inf))]
        parted = [strip for index, strip in enumerate(parted) if index not in fused] + halves
    return parted


def _fused(strips: Sequence[Strip], bare: Bare | None) -> tuple[float, list[int]] | None:
    """A column's margin, and the strips that are wrongly drawn across it. Lengths are in line heights."""
    if not strips:
        return None
    height = float(np.median([strip.height for strip in strips]))
    starts, ends = np.array([(strip.start[0], strip.end[0]) for strip in strips]).T / height
    wide = ends - starts >= COLUMN_WIDTH
    for start in np.unique(np.round(starts[wide] * 2) / 2):
        if (flush := wide & (np.abs(starts - start) <= 0.5)).sum() < 2:
            continue
        x = float(np.median(starts[flush]))
        if not (crossing := np.minimum(x - starts, ends - x) >= COLUMN_WIDTH).any():
            continue
        ys = np.array([np.interp(x * height, *strip.middle.T) for strip in strips]) / height
        between = np.flatnonzero(crossing & (ys > ys[flush].min()) & (ys < ys[flush].max())).tolist()
        fused = [index for index in between if bare and bare(strips[index], x * height)]
        if len(fused) < max(_FLUSH_LINES, _BARE_SHARE * len(between)):
            fused = _in_step(starts, ys, flush, wide & (ends < x + 1), crossing)
        if fused:
            return x * height, fused
    return None


def _in_step(
    starts: np.ndarray, ys: np.ndarray, flush: np.ndarray, left: np.ndarray, crossing: np.ndarray
) -> list[int]:
    """The few crossing strips that have no more space around them than any row.

    A fold may darken the gutter, so this asks nothing of the paper. A heading is set off from its columns.
    """
    pitch = np.median(np.diff(np.sort(ys[flush])))
    beside = (ys > ys[flush].min() - 1.5 * pitch) & (ys < ys[flush].max() + 1.5 * pitch)
    if min((left & beside).sum(), flush.sum()) < max(_FLUSH_LINES, (crossing & beside).sum()):
        return []
    from_margin = beside & (starts < np.median(starts[left & beside]) + 1)
    fused, order = [], np.argsort(ys)
    for crosses, group in groupby(range(len(order)), key=lambda place: crossing[order[place]]):
        run = order[places := list(group)]
        steps = np.diff(ys[order[max(places[0] - 1, 0) : places[-1] + 2]])
        if crosses and len(run) <= _FUSED_ROWS and from_margin[run].all() and (steps < 1.25 * pitch).all():
            fused += run.tolist()
    return fused
