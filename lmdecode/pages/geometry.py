"""Cutting a line out of a page image, and finding its words on the page again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from PIL.Image import Image

Points = npt.NDArray[np.float64]
"""An (n, 2) array of x and y."""
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_LEVEL = math.radians(3)  # recognisers meet this much slope in training, and turning blurs the strokes
_LOWER = 0.9
"""A gentler slope is levelled, and a bend straightened, if that leaves under this share of the height."""
_SLICES = 8
_DESCENT = 0.25
"""The share of a line's height that lies below its baseline."""


def corners(box: Box) -> Points:
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=np.float64)


def bounds(points: Points) -> Box:
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return float(left), float(top), float(right), float(bottom)


def axes_at(angle: float) -> Points:
    """The unit vectors along a line with that slope, and down across it."""
    return np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])


def baseline_at(angle: float, polygon: Points, baseline: Points) -> Points:
    """The baseline of writing at that slope: the given one, from its proper end, or else a new one."""
    axes = axes_at(angle)
    if len(baseline) > 1:
        return baseline if (baseline[-1] - baseline[0]) @ axes[0] >= 0 else baseline[::-1]
    if len(polygon) < 3:
        return baseline
    left, top, right, bottom = bounds(polygon @ axes.T)
    level = bottom - _DESCENT * (bottom - top)
    return np.array([(left, level), (right, level)]) @ axes


def _clip(polygon: Points, axis: int, low: float, high: float) -> Points:
    """The part of a polygon between two values of x (axis 0) or y (axis 1)."""
    for sign, edge in ((1, low), (-1, high)):
        depth = sign * (polygon[:, axis] - edge)
        kept = []
        for this in range(len(polygon)):
            if (depth[this - 1] < 0) != (depth[this] < 0):
                share = depth[this - 1] / (depth[this - 1] - depth[this])
                kept.append(polygon[this - 1] + share * (polygon[this] - polygon[this - 1]))
            if depth[this] >= 0:
                kept.append(polygon[this])
        polygon = np.array(kept).reshape(-1, 2)
    return polygon


def _bent(points: Points, bend: Points) -> Points:
    return points + np.outer(np.interp(points[:, 0], bend[:, 0], bend[:, 1]), (0, 1))


@dataclass(frozen=True, eq=False)
class Cut:
    """Where a line image lies in its page: its pixel p is the page image's pixel `on_page(p)`."""

    origin: Points
    axes: Points
    outline: Points
    """The line's polygon, in the pixels of the line image."""
    bend: Points | None = None
    """For a line that is straightened: columns, each with how far down it lay before that."""

    @classmethod
    def plan(cls, polygon: Points, baseline: Points, page_size: tuple[int, int]) -> "Cut | None":
        """The cut that takes in `polygon` with `baseline` level and straight.

        None if it covers nothing of the page.
        """
        polygon = _clip(_clip(polygon, 0, 0, page_size[0]), 1, 0, page_size[1])
        if len(polygon) < 3:
            return None
        run, rise = baseline[-1] - baseline[0] if len(baseline) > 1 else (1, 0)
        axes = axes_at(angle := math.atan2(rise, run))
        if abs(angle) <= _LEVEL and np.ptp(polygon @ axes[1]) > _LOWER * np.ptp(polygon[:, 1]):
            axes = axes_at(0)
        turned = (polygon @ axes.T).round(6)
        bend = baseline @ axes.T
        if len(bend) > 2 and (np.diff(bend[:, 0]) >= 0).all():
            straight = _bent(turned, bend * (1, -1))
            if 2 <= np.ptp(straight[:, 1]) < _LOWER * np.ptp(turned[:, 1]):
                corner = np.floor(straight.min(axis=0))
                return cls(corner @ axes, axes, straight - corner, bend - (corner[0], 0))
        corner = np.floor(turned.min(axis=0))
        return cls(corner @ axes, axes, turned - corner) if np.ptp(turned, axis=0).min() >= 2 else None

    def on_page(self, points: Points) -> Points:
        return self.origin + (points if self.bend is None else _bent(points, self.bend)) @ self.axes

    @property
    def size(self) -> tuple[int, int]:
        width, height = np.ceil(self.outline.max(axis=0))
        return int(width), int(height)

    def image(self, page: "Image") -> "Image":
        """The line from a grey or RGB page, with the colour of its paper outside the polygon."""
        from PIL import Image, ImageDraw, ImageStat

        width, height = self.size
        seams = np.unique([0, width, *([] if self.bend is None else self.bend[:, 0].clip(0, width))]).round()
        boxes = [(int(left), 0, int(right), height) for left, right in pairwise(seams) if right > left]
        # Pillow takes a piece's corners anticlockwise from the top left.
        mesh = [(box, self.on_page(corners(box)[[0, 3, 2, 1]]).ravel().tolist()) for box in boxes]
        line = page.transform(self.size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)
        mask = Image.new("1", self.size)
        ImageDraw.Draw(mask).polygon(self.outline.ravel().tolist(), fill=1)
        paper = tuple(ImageStat.Stat(line, mask).median)
        return Image.composite(line, Image.new(line.mode, self.size, paper), mask)

    def box(self, start: float, end: float) -> Box:
        """The box, in the page image, of the line between two of its pixel columns."""
        left, _, right, _ = bounds(self.outline)
        start = min(max(start, left), right - 1)
        part = _clip(self.outline, 0, start, max(end, start + 1))
        return bounds(self.on_page(part))

    def straightened(self) -> tuple[Points, Points, float]:
        """The line as a straight band in the page image.

        That is its middle at column 0, the step from one column to the next, and its height.
        """
        edges = np.linspace(*bounds(self.outline)[::2], _SLICES + 1)
        slices = np.array([bounds(_clip(self.outline, 0, *pair)) for pair in pairwise(edges)])
        middles = (slices[:, :2] + slices[:, 2:]) / 2
        xs, ys = ((self.on_page(middles) - self.origin) @ self.axes.T).T
        slope, middle = np.polyfit(xs, ys, 1)
        start, along = np.array([(0, middle), (1, slope)]) @ self.axes
        return self.origin + start, along, float(np.median(slices[:, 3] - slices[:, 1]))


def widen(spans: Sequence[tuple[float, float]], letters: int) -> list[tuple[float, float]]:
    """The stretches that the words of a line fill, from those in which a network emitted their letters.

    CTC marks a letter with a brief peak, so each word grows by a letter's width, but not into its neighbour.
    """
    reach = sum(end - start for start, end in spans) / max(letters, 1)
    order = sorted(range(len(spans)), key=spans.__getitem__)
    widened = list(spans)
    for place, index in enumerate(order):
        start, end = spans[index]
        before = start - spans[order[place - 1]][1] if place else math.inf
        after = spans[order[place + 1]][0] - end if place + 1 < len(order) else math.inf
        widened[index] = start - min(reach, before / 2), end + min(reach, after / 2)
    return widened
