"""Telling a table or a form, which is read by rows, from columns of prose. Lengths are in line heights.

Both have writing on either side of a gutter. In a table, each line on one side is level with one on the
other, and the text does not run on from line to line.
"""

import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.rows import Row, level, rows_of, runs, spanning

TIGHT = 1.45
"""Lines of a paragraph are at most this far apart, unless it is double-spaced."""
_NARROW = 4.5
"""Prose is not set in shorter lines than this."""
_WORD = 3.0
"""A line that was wrapped falls short of its column by less than a long word."""
_ALIKE = 0.75
"""The columns of one page are of about one width."""
_LEVEL_SHARE = 0.75
_BLOCK_LINES = range(3, 8)
"""An address, with its heading."""
_SAMPLED = 6
"""So many lines of each side are read."""
_RUNS_ON = ",;-¬،，、"
_COLONS = (":", "：")


class Clues(Protocol):
    """What `Paper` tells of a page."""

    def text_at_ends(self, strip: Strip) -> str: ...

    def is_ruled(self, x: float, top: float, bottom: float, height: float) -> bool: ...


class NoClues:
    """For boxes without their page."""

    def text_at_ends(self, strip: Strip) -> str:
        return ""

    def is_ruled(self, x: float, top: float, bottom: float, height: float) -> bool:
        return False


class Verdict(IntEnum):
    COLUMNS = 0
    LIKELY_TABLE = 1
    TABLE = 2


class _Side:
    """The lines that border a gutter on one side."""

    def __init__(self, strips: Sequence[Strip], clues: Clues, *, on_left: bool) -> None:
        nearest = -1 if on_left else 0
        self.lines = [_nearest_line(row, nearest) for row in rows_of(strips)]
        self.xs, self.ys = np.array([line.middle[nearest] for line in self.lines]).T
        self.height = float(np.median([line.height for line in self.lines]))
        self.lengths = np.array([line.length for line in self.lines]) / self.height
        self.width = float(np.quantile(self.lengths, 0.8, method="lower"))
        steps = np.diff([level([line]) for line in self.lines])
        self.pitch = float(np.median(steps)) if len(steps) else np.inf
        self._clues = clues

    @property
    def is_tight(self) -> bool:
        return self.pitch <= TIGHT * self.height

    @property
    def is_full(self) -> bool:
        """Whether most lines reach the edge of the column, as wrapped text does."""
        return bool(np.mean(np.abs(self.lengths - self.width) <= min(_WORD, self.width / 4)) >= 0.65)

    @cached_property
    def texts(self) -> list[str]:
        places = np.unique(np.linspace(0, len(self.lines) - 1, _SAMPLED).round().astype(int))
        return [text for place in places if (text := self._clues.text_at_ends(self.lines[place]))]

    @property
    def is_headed(self) -> bool:
        """Whether it is a block under a heading of its own, such as "Ship to:"."""
        if len(self.lines) not in _BLOCK_LINES or np.diff(self.ys).max() > TIGHT * self.height:
            return False
        colons, letters = [text.endswith(_COLONS) for text in self.texts], "".join(self.texts[1:])
        return (
            colons[:1] == [True] and not any(colons[1:]) and 2 * sum(map(str.isalpha, letters)) > len(letters)
        )

    @property
    def may_be_verse(self) -> bool:
        """Verse and dialogue are ragged as cells are, but they are punctuated, or else of even length."""
        punctuated = any(unicodedata.category(text[-1]).startswith("P") for text in self.texts)
        return self.is_tight and (punctuated or bool(self.lengths.std() < self.lengths.mean() / 4))

    @property
    def holds_entries(self) -> bool:
        """Whether half its lines are labels or figures."""
        entries = [
            text.endswith(_COLONS) or text.startswith(_COLONS) or 3 * sum(map(str.isdigit, text)) >= len(text)
            for text in self.texts
        ]
        return 2 * sum(entries) >= len(entries) > 0

    @property
    def runs_on(self) -> bool:
        """Whether a good part of its lines begin or end in the middle of a sentence."""
        midway = [text[0].islower() or text[-1] in _RUNS_ON for text in self.texts]
        return 3 * sum(midway) >= len(midway) > 0

    @property
    def has_cases(self) -> bool:
        """Whether it has both capitals and small letters, so that the start of a sentence shows."""
        return any(map(str.islower, "".join(self.texts)))


def _nearest_line(row: Row, nearest: int) -> Strip:
    """The line at one end of a row. A long strip is a line in itself, however close the next column is."""
    strip = row[nearest]
    return spanning([strip] if strip.length >= _NARROW * strip.height else runs(row)[nearest])


def judge(left: Sequence[Strip], right: Sequence[Strip], clues: Clues) -> Verdict:
    """What the strips on the two sides of a gutter make up."""
    sides = _sides(left, right, clues)
    ruled = _ruled_share(*sides, clues)
    if not ruled and not _are_level(*sides):
        return Verdict.COLUMNS
    # Rules under every line may be those of a notebook. Rules under every few lines part wrapped cells.
    if 0 < ruled < 0.7:
        return Verdict.TABLE
    narrower, wider = sorted(side.width for side in sides)
    likeness = narrower / wider
    if not ruled and all(side.is_headed for side in sides):
        return Verdict.COLUMNS
    if narrower < _NARROW or any(side.holds_entries for side in sides):
        return Verdict.TABLE
    if all(_is_prose(side, likeness=likeness, ruled=bool(ruled)) for side in sides):
        return Verdict.COLUMNS
    return Verdict.TABLE if ruled else Verdict.LIKELY_TABLE


def are_headed_blocks(left: Sequence[Strip], right: Sequence[Strip], clues: Clues) -> bool:
    """Whether each side is a block under its own heading, as the two addresses of an invoice are."""
    return all(side.is_headed for side in _sides(left, right, clues))


def _sides(left: Sequence[Strip], right: Sequence[Strip], clues: Clues) -> tuple[_Side, _Side]:
    """Without a title that stands above one of them only."""
    top = max(min(level([strip]) - strip.height for strip in side) for side in (left, right))
    left, right = ([strip for strip in side if level([strip]) > top] or side for side in (left, right))
    return _Side(left, clues, on_left=True), _Side(right, clues, on_left=False)


def _is_prose(side: _Side, *, likeness: float, ruled: bool) -> bool:
    """`likeness` is the width of the narrower side over that of the wider."""
    set_in_a_column = side.is_full and likeness >= _ALIKE
    if side.runs_on:
        return set_in_a_column or (side.may_be_verse and not ruled)
    if ruled:
        return False
    if side.has_cases:
        return set_in_a_column and side.is_tight
    return set_in_a_column or (side.is_full and side.is_tight and likeness >= 0.4)


def _are_level(left: _Side, right: _Side) -> bool:
    """Whether the lines of the side that has fewer each have a partner on the other."""
    fewer, more = sorted((left, right), key=lambda side: len(side.lines))
    tolerance = np.clip(more.pitch / 3, 0.3 * more.height, 0.7 * more.height)
    offsets = np.abs(fewer.ys[:, None] - more.ys).min(axis=1)
    return bool(np.mean(offsets < tolerance) >= _LEVEL_SHARE)


def _ruled_share(left: _Side, right: _Side, clues: Clues) -> float:
    """The share of the spaces between lines in which a rule crosses the gutter. A stray rule counts for 0."""
    side = max(left, right, key=lambda side: len(side.lines))
    x = float(np.quantile(left.xs, 0.8) + np.quantile(right.xs, 0.2)) / 2
    ruled = [clues.is_ruled(x, top, bottom, side.height) for top, bottom in pairwise(side.ys)]
    return float(np.mean(ruled)) if sum(ruled) >= max(2, len(ruled) / 5) else 0.0
