"""A detector's boxes, measured in the frame of the writing, whichever way that runs on the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmdecode.pages.geometry import Points, axes_at

_ELONGATED = 2
"""A box that is less than this many times as long as it is high says nothing of the writing's slope."""
_STEEP = math.radians(15)


@dataclass(frozen=True, eq=False)
class Strip:
    """A stretch of writing: points along its middle, from left to right, and its height across that."""

    middle: Points
    height: float

    @property
    def start(self) -> Points:
        return self.middle[0]

    @property
    def end(self) -> Points:
        return self.middle[-1]

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def is_level(self) -> bool:
        run, rise = self.end - self.start
        return abs(math.atan2(rise, run)) <= _STEEP

    @property
    def up(self) -> Points:
        """From the middle line to the top edge."""
        run, rise = self.end - self.start
        return np.array([rise, -run]) * self.height / (2 * max(self.length, 1e-9))

    def between(self, left: float, right: float) -> "Strip":
        """The part of a level strip between two values of x."""
        xs, ys = self.middle.T
        kept = np.array(
            [max(left, xs[0]), *xs[1:-1][(left < xs[1:-1]) & (xs[1:-1] < right)], min(right, xs[-1])]
        )
        return Strip(np.column_stack([kept, np.interp(kept, xs, ys)]), self.height)

    def upside_down(self) -> "Strip":
        return Strip(-self.middle[::-1], self.height)


def writing_axes(quads: Sequence[Points]) -> Points:
    """The unit vectors along the lines and towards the next line. Upright lines are taken to run down."""
    sides = np.array([_long_side(quad) for quad in quads]).reshape(-1, 2)
    lengths = np.hypot(*sides.T)
    upright = np.abs(sides[:, 1]) > np.abs(sides[:, 0])
    turned = lengths[upright].sum() > lengths[~upright].sum()
    kept = upright == turned
    quarter = math.pi / 2 * turned
    slopes = (np.arctan2(sides[kept, 1], sides[kept, 0]) - quarter + math.pi / 2) % math.pi - math.pi / 2
    return axes_at(quarter + _weighted_median(slopes, lengths[kept]))


def _long_side(quad: Points) -> Points:
    short, long = sorted((quad[1] - quad[0], quad[2] - quad[1]), key=lambda side: math.hypot(*side))
    return long * (math.hypot(*long) >= _ELONGATED * math.hypot(*short))


def _weighted_median(values: Points, weights: Points) -> float:
    if not weights.sum():
        return 0.0
    order = np.argsort(values)
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def strip_of(quad: Points) -> Strip:
    """The strip of four corners that go round a box, in the frame of the writing."""
    middles = (quad + np.roll(quad, 1, axis=0)) / 2
    short, long = sorted((middles[::2], middles[1::2]), key=lambda ends: math.dist(*ends))
    if math.dist(*long) < _ELONGATED * math.dist(*short):
        # The box of a letter or two may lie at any angle.
        (left, top), (right, bottom) = quad.min(axis=0), quad.max(axis=0)
        return Strip(np.array([(left, (top + bottom) / 2), (right, (top + bottom) / 2)]), bottom - top)
    run, rise = np.abs(long[1] - long[0])
    # A note that stands upright in a margin is read downwards, as PaddleOCR reads it.
    return Strip(long[long[:, int(rise > run)].argsort()], math.dist(*short))
