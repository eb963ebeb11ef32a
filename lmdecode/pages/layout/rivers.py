"""Parting columns that are so close that a detector runs all their lines together.

Only the ink shows such a gutter: a gap, wider than the spaces between words, that runs down through line
after line. Lengths are in line heights.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.columns import COLUMN_WIDTH

Gap = tuple[float, float]
Gaps = Callable[[Strip], Sequence[Gap]]
"""From where to where a strip has no ink."""

_SPACE = 0.17
"""A narrower gap lies between two letters."""
_GUTTER = 0.55
_WIDER = 1.25
"""A gutter is this many times as wide as the usual space beside it."""
_LINES, _MANY_LINES = 4, 8
"""Wide spaces may lie under one another by chance in a few lines, and in more on a page that has many."""
_FLUSH = 0.12
_MARGIN = 0.3
"""A box is this much longer than its writing, at each end."""


def parted_at_rivers(strips: Sequence[Strip], gaps_of: Gaps) -> list[Strip]:
    level = [strip for strip in strips if strip.is_level]
    gaps = {strip: gaps_of(strip) for strip in level if strip.length >= 2 * COLUMN_WIDTH * strip.height}
    wide = {strip: [gap for gap in found if _may_part(strip, gap)] for strip, found in gaps.items()}
    height = float(np.median([strip.height for strip in strips])) if strips else 1.0
    # Just inside either edge of a gap, since the column on its other side may be ragged.
    places = [x for found in wide.values() for a, b in found for x in (a + height / 4, b - height / 4)]
    cuts: dict[Strip, set[Gap]] = {}
    for x in np.unique(np.round(np.array(places) / height * 4)) * height / 4:
        for strip, gap in _rivers_at(x, level, gaps, wide):
            cuts.setdefault(strip, set()).add(gap)
    return [piece for strip in strips for piece in _pieces(strip, sorted(cuts.get(strip, ())))]


def _may_part(strip: Strip, gap: Gap) -> bool:
    """Whether a gap is wide enough for a gutter, and far enough from both ends."""
    beside = min(gap[0] - strip.start[0], strip.end[0] - gap[1])
    return gap[1] - gap[0] >= _GUTTER * strip.height and beside >= strip.height


def _rivers_at(
    x: float, strips: Sequence[Strip], gaps: dict[Strip, Sequence[Gap]], wide: dict[Strip, list[Gap]]
) -> list[tuple[Strip, Gap]]:
    """The strips that a gutter at `x` runs through, each with its gap."""

    def gap_at_x(strip: Strip) -> Gap | None:
        return next((gap for gap in wide.get(strip, ()) if gap[0] < x < gap[1]), None)

    def y_of(strip: Strip) -> float:
        return float(np.interp(x, *strip.middle.T))

    # A line that begins at the gutter was parted by the detector, and bears the gutter out.
    flush = {strip for strip in strips if abs(strip.start[0] - x) < strip.height / 2}
    crossing = {strip for strip in strips if strip.start[0] < x < strip.end[0] - strip.height / 2} - flush
    found = []
    stack = sorted((strip for strip in strips if strip in flush or strip in crossing), key=y_of)
    for is_open, group in groupby(stack, key=lambda strip: strip in flush or bool(gap_at_x(strip))):
        lines = list(group)
        river = [(strip, gap) for strip in lines if (gap := gap_at_x(strip))]
        is_long = len(lines) >= min(_MANY_LINES, len(stack) / 2)
        if is_open and is_long and river and _is_straight(river, lines) and _is_gutter(river, gaps):
            found += river
    return found


def _is_straight(river: list[tuple[Strip, Gap]], lines: list[Strip]) -> bool:
    """Whether enough of the lines keep to one edge of the gap. In handwriting, wide spaces wander."""
    height = np.median([strip.height for strip in lines])
    lefts, rights = np.array([gap for _, gap in river]).T
    parted = [strip.start[0] + _MARGIN * height / 2 for strip in set(lines) - {strip for strip, _ in river}]
    flush = (
        np.abs(edges - np.median(edges)) < _FLUSH * height for edges in (lefts, np.append(rights, parted))
    )
    return any(each.sum() >= max(_LINES, 0.6 * len(lines)) for each in flush)


def _is_gutter(river: list[tuple[Strip, Gap]], gaps: dict[Strip, Sequence[Gap]]) -> bool:
    height = np.median([strip.height for strip, _ in river])
    lefts, rights = np.array([gap for _, gap in river]).T
    widths = [right - left for strip, own in river for left, right in gaps[strip] if (left, right) != own]
    spaces = [width for width in widths if width >= _SPACE * height]
    before = np.median(lefts - [strip.start[0] for strip, _ in river])
    after = np.median([strip.end[0] for strip, _ in river] - rights)
    clear = np.quantile(rights, 0.25) - np.quantile(lefts, 0.75)
    least = max(_GUTTER * height, _WIDER * np.median(spaces) if spaces else 0)
    return bool(clear >= least and min(before, after) >= COLUMN_WIDTH * height)


def _pieces(strip: Strip, gaps: Sequence[Gap]) -> list[Strip]:
    if not gaps:
        return [strip]
    margins = [min(_MARGIN * strip.height, (right - left) / 3) for left, right in gaps]
    starts = [-np.inf, *(right - margin for (_, right), margin in zip(gaps, margins, strict=True))]
    ends = [*(left + margin for (left, _), margin in zip(gaps, margins, strict=True)), np.inf]
    return [strip.between(start, end) for start, end in zip(starts, ends, strict=True)]
