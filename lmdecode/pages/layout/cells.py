"""Keeping the lines of a table's cell together, where its text is wrapped. Lengths are in line heights."""

from collections.abc import Iterator, Sequence

import numpy as np

from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.rows import Row, level, runs, spanning
from lmdecode.pages.layout.tables import TIGHT, Clues

_GAP = 0.5
"""The boxes of two cells are at least this far apart."""
_WRAPPED = 4.0
"""A shorter line was not wrapped."""
_CLOSER = 0.8
"""The lines of a cell are set this much closer than the rows of its table."""
_TABLE_ROWS = 3


def by_cells(rows: Sequence[Row], clues: Clues, *, rtl: bool = False) -> Iterator[Row]:
    """The rows as they are, but for those that make up one row of a table: its cells come one by one."""
    parted = [runs(row, _GAP) for row in rows]
    steps = np.diff([level(row) for row in rows], prepend=np.nan)
    into_cells = [step for step, parts in zip(steps[1:], parted[1:], strict=True) if len(parts) > 1]
    if len(into_cells) + 1 < max(_TABLE_ROWS, len(rows) / 5):
        yield from rows
        return
    close = steps < _CLOSER * np.quantile(into_cells, 0.75)
    first = 0
    while first < len(rows):
        cells, end = [[part] for part in parted[first]], first + 1
        while end < len(rows) and (owners := _continued(cells, parted[end], clues, close[end], rtl)):
            for cell, part in zip(owners, parted[end], strict=True):
                cell.append(part)
            end += 1
        if end == first + 1:
            yield rows[first]
        else:
            yield from (line for cell in cells[:: -1 if rtl else 1] for line in cell)
        first = end


def _continued(
    cells: list[list[Row]], parts: list[Row], clues: Clues, close: bool, rtl: bool
) -> list[list[Row]]:
    """The cell that each part of the next row goes on with. Empty if that row is one of its own."""
    owners, lines = [], [spanning(part) for part in parts]
    for line in lines:
        above = [cell for cell in cells if _overlap(spanning(cell[-1]), line) > 0]
        if len(cells) < 2 or len(above) != 1 or not _wraps_onto(spanning(above[0][-1]), line, clues, rtl):
            return []
        owners.append(above[0])
    fewer = len(parts) < len(cells)
    # A label without an entry also stands alone in its row, but in the first column.
    alone = len(parts) == 1 and owners[0] is not cells[-1 if rtl else 0]
    if alone or (fewer and close):
        return owners
    starts = (
        (clues.text_at_ends(spanning(cell[0]))[:1], clues.text_at_ends(line)[:1])
        for cell, line in zip(owners, lines, strict=True)
    )
    runs_on = (fewer or close) and any(later.islower() and not first.islower() for first, later in starts)
    return owners if runs_on else []


def _overlap(upper: Strip, lower: Strip) -> float:
    return float(min(upper.end[0], lower.end[0]) - max(upper.start[0], lower.start[0]))


def _wraps_onto(upper: Strip, lower: Strip, clues: Clues, rtl: bool) -> bool:
    height, top, bottom = max(upper.height, lower.height), level([upper]), level([lower])
    shifts = (lower.middle - upper.middle)[:, 0]
    flush = min(abs(shifts[-1 if rtl else 0]), abs(shifts.mean())) < height
    if not flush or upper.length < _WRAPPED * height or bottom - top > TIGHT * height:
        return False
    return not clues.is_ruled(upper.middle[:, 0].mean(), top + 0.1 * height, bottom, height)
