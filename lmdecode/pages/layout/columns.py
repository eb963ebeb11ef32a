"""Parting the writing of a page into columns and facing pages, in the order in which they are read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.tables import Clues, Verdict, are_headed_blocks, judge

Layout = Literal["auto", "rows", "columns"]
"""How writing beside a gutter is read: as it looks, straight across, or one side after the other."""
Indices = npt.NDArray[np.intp]

# Lengths are in line heights.
_MARGIN = 0.3
"""A detector's box is this much longer than its writing, at each end."""
_OVERHANG = 2.0
"""A line may reach this far across a gutter and still belong to its column,"""
_OVERHANGING_SHARE = 0.25
"""if no more than this share of the lines do."""
COLUMN_WIDTH = 4.0
"""Anything narrower is a cell of a table or the number of an item, and is read with its row."""
_COLUMN_LINES = 3
_PAGE_GAP = 2.0
_BREAK = 1.8
"""Lines that are further apart may belong to different things."""
_AS_TALL = 0.9


def in_columns(
    strips: Sequence[Strip], clues: Clues, *, rtl: bool = False, layout: Layout = "auto"
) -> list[list[Strip]]:
    """Blocks in reading order, none with columns inside it.

    The tallest gutter parts the writing into what is above it, on either side of it and below it. Each of
    those is parted again. Where the gutter is that of a table, its two sides stay one block.
    """
    blocks: list[list[Strip]] = []
    pending = [_Part(list(strips), settled=layout == "rows")]
    while pending:
        if not (part := pending.pop()).strips:
            continue
        gutters = [] if part.settled else _tallest(part.strips, whole_page=len(part.strips) == len(strips))
        if not gutters and layout == "auto" and not part.settled:
            pending += _around_addresses(part.strips, clues, rtl)[::-1]
        elif not gutters:
            blocks.append(part.strips)
        elif layout == "columns":
            pending += gutters[0].columns(rtl)[::-1]
        else:
            pending += _judged(gutters, clues, rtl)[::-1]
    return blocks


class _Part(NamedTuple):
    strips: list[Strip]
    settled: bool = False
    """Whether it is known to have no columns."""


class _Gutter(NamedTuple):
    above: list[Strip]
    left: list[Strip]
    right: list[Strip]
    below: list[Strip]

    def columns(self, rtl: bool) -> list[_Part]:
        first, second = (self.right, self.left) if rtl else (self.left, self.right)
        return [_Part(strips) for strips in (self.above, first, second, self.below)]

    def table(self) -> list[_Part]:
        """A cell that crosses the gutter ends it, but the rest of that cell's row must stay with it."""
        top = max((_y(strip) + strip.height / 2 for strip in self.above), default=-np.inf)
        bottom = min((_y(strip) - strip.height / 2 for strip in self.below), default=np.inf)
        inside = self.left + self.right
        rows = [strip for strip in inside if top < _y(strip) < bottom]
        if not rows:
            return [_Part(self.above + inside + self.below, settled=True)]
        return [
            _Part(self.above + [strip for strip in inside if _y(strip) <= top]),
            _Part(rows, settled=True),
            _Part(self.below + [strip for strip in inside if _y(strip) >= bottom]),
        ]

    def cut_at(self, y: float) -> list[_Part]:
        strips = [strip for part in self for strip in part]
        return [_Part([s for s in strips if _y(s) < y]), _Part([s for s in strips if _y(s) >= y])]


def _y(strip: Strip) -> float:
    return float(strip.start[1] + strip.end[1]) / 2


def _tallest(strips: list[Strip], *, whole_page: bool) -> list[_Gutter]:
    """The tallest gutter, and any others of about its height."""
    extents = np.array([(strip.start[0], strip.end[0], _y(strip)) for strip in strips])
    starts, ends, ys = (extents / np.median([strip.height for strip in strips])).T
    found = sorted(_gutters(starts, ends, ys, whole_page), key=lambda each: -each[0])
    # Many values of x lie in one gutter. They leave about as many strips on its left.
    distinct: dict[int, list[Indices]] = {}
    for merit, parts in found:
        on_left = len(parts[1])
        if merit >= _AS_TALL * found[0][0] and all(
            abs(on_left - other) >= _COLUMN_LINES for other in distinct
        ):
            distinct[on_left] = parts
    return [_Gutter(*([strips[index] for index in part] for part in parts)) for parts in distinct.values()]


def _judged(gutters: list[_Gutter], clues: Clues, rtl: bool) -> list[_Part]:
    """The parts that the writing falls into: columns if any gutter has them, and otherwise a table."""
    columns = next((each for each in gutters if judge(each.left, each.right, clues) == Verdict.COLUMNS), None)
    gutter = columns or gutters[0]
    # An invoice's two addresses may share their gutter with the table below, and so may an article's columns.
    edges = [-np.inf, *_breaks(gutter.left + gutter.right), np.inf]
    for top, bottom in pairwise(edges) if len(edges) > 2 else ():
        left, right = ([s for s in side if top < _y(s) < bottom] for side in (gutter.left, gutter.right))
        other = Verdict.TABLE if columns else Verdict.COLUMNS
        if min(len(left), len(right)) >= _COLUMN_LINES and judge(left, right, clues) == other:
            return gutter.cut_at(top if np.isfinite(top) else bottom)
    return gutter.columns(rtl) if columns else gutter.table()


def _around_addresses(strips: list[Strip], clues: Clues, rtl: bool) -> list[_Part]:
    """Writing that has no gutter as a whole. A table's narrow cells may hide that of two blocks above it."""
    edges = [-np.inf, *_breaks(strips), np.inf]
    for top, bottom in pairwise(edges) if len(edges) > 2 else ():
        section = [strip for strip in strips if top < _y(strip) < bottom]
        for gutter in _tallest(section, whole_page=False):
            if are_headed_blocks(gutter.left, gutter.right, clues):
                above, below = [s for s in strips if _y(s) < top], [s for s in strips if _y(s) > bottom]
                return [_Part(above), *gutter.columns(rtl), _Part(below)]
    return [_Part(strips, settled=True)]


def _breaks(strips: list[Strip]) -> list[float]:
    """The heights on the page at which a blank line runs right across."""
    height = np.median([strip.height for strip in strips])
    ys = np.sort([_y(strip) for strip in strips])
    steps = np.diff(ys)
    between_rows = steps[steps > height / 2]
    least = max(_BREAK * height, 1.5 * np.quantile(between_rows, 0.25)) if len(between_rows) else np.inf
    return (ys[:-1] + steps / 2)[steps > least].tolist()


def _gutters(
    starts: np.ndarray, ends: np.ndarray, ys: np.ndarray, whole_page: bool
) -> Iterator[tuple[float, list[Indices]]]:
    """Each way of parting the strips at a gutter, after its merit."""
    order = np.argsort(ys, kind="stable")
    starts, ends, ys = starts[order], ends[order], ys[order]
    for x in np.unique(np.round(np.concatenate([ends - _MARGIN / 2, starts]) * 4) / 4):
        reach = np.minimum(x - starts, ends - x)
        crossing = np.flatnonzero(reach > np.minimum(_OVERHANG, (ends - starts) / 4).clip(_MARGIN))
        edges = np.concatenate([[-1], crossing, [len(ys)]])
        for band in np.flatnonzero(np.diff(edges) > _COLUMN_LINES + 1):
            rows = np.arange(edges[band] + 1, edges[band + 1])
            on_left = starts[rows] + ends[rows] < 2 * x
            left, right = rows[on_left], rows[~on_left]
            overhanging = np.mean(reach[rows] > _MARGIN)
            if overhanging > _OVERHANGING_SHARE or not all(
                _is_wide(starts[s], ends[s]) for s in (left, right)
            ):
                continue
            apart = whole_page and not len(crossing) and starts[right].min() - ends[left].max() > _PAGE_GAP
            if apart or _side_by_side(ys[left], ys[right]):
                parts = [order[: rows[0]], order[left], order[right], order[rows[-1] + 1 :]]
                yield np.ptp(ys[rows]) * (1 - overhanging), parts


def _is_wide(starts: np.ndarray, ends: np.ndarray) -> bool:
    """Whether most of the writing is in strips as long as a column's."""
    lengths = ends - starts
    return bool(lengths[lengths >= COLUMN_WIDTH].sum() > lengths.sum() / 2)


def _side_by_side(left: np.ndarray, right: np.ndarray) -> bool:
    """Whether several lines of each side lie level with the other. Both are sorted."""
    top, bottom = max(left[0], right[0]) - 1, min(left[-1], right[-1]) + 1
    level = (ys[(ys >= top) & (ys <= bottom)] for ys in (left, right))
    return all((np.diff(ys) > 0.4).sum() + 1 >= _COLUMN_LINES for ys in level)
