"""Parting the writing of a page into columns and facing pages, in the order in which they are read."""

from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt

from lmdecode.pages.layout.boxes import Strip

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


def in_columns(strips: Sequence[Strip], *, rtl: bool = False) -> list[list[Strip]]:
    """Blocks in reading order, none with columns inside it.

    The tallest gutter parts the writing into what is above it, on either side of it and below it. Each of
    those is parted again.
    """
    extents = np.array([(each.start[0], each.end[0], (each.start[1] + each.end[1]) / 2) for each in strips])
    heights = np.array([strip.height for strip in strips])
    blocks, pending = [], [np.arange(len(strips))]
    while pending:
        if not len(members := pending.pop()):
            continue
        starts, ends, ys = (extents[members] / np.median(heights[members])).T
        gutters = _gutters(starts, ends, ys, whole_page=len(members) == len(strips))
        best = max(gutters, key=lambda each: each[0], default=None)
        if best is None:
            blocks.append([strips[index] for index in members.tolist()])
            continue
        above, left, right, below = (members[part] for part in best[1])
        pending += [below, left, right, above] if rtl else [below, right, left, above]
    return blocks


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
