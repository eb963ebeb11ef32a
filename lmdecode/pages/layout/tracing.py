"""Following lines of writing through a detector's map of where text is.

PaddleOCR puts a rectangle round each blot of the map. That drops two lines that touch, as they do in
handwriting, and takes in the neighbours of a line that bends.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from lmdecode.pages.geometry import Points, corners
from lmdecode.pages.layout.boxes import Strip, strip_of

THRESHOLD, MIN_SCORE, UNCLIP = 0.3, 0.5, 1.6
"""RapidOCR's own: the map's level at a blot's edge, its least mean, and how far a blot is widened."""

# Lengths are in the thickness of a blot, which is about the height of a small letter.
_BRIDGE = 4
"""What joins two lines is cut, if it is under half this long."""
_STRAIGHT = 12
"""A line's middle is a polynomial, with one more degree for each such length."""
_STEP = 6

Map = npt.NDArray[Any]
"""For each pixel, how likely it is to lie in the middle of a line."""


def traced(likelihoods: Map, quads: Sequence[Points], axes: Points) -> list[Strip]:
    """The strips of a map, in the frame of `axes`. `quads` are the detector's own boxes on it."""
    boxed = [strip_of(quad @ axes.T) for quad in quads]
    rows, columns = likelihoods.shape
    extent = corners((0, 0, columns, rows)) @ axes.T
    corner, size = extent.min(axis=0), np.ptp(extent, axis=0).astype(int) + 1
    level = cv2.warpAffine(likelihoods, np.column_stack([axes, -corner]), tuple(size.tolist()))
    # Writing that runs another way than the page's keeps its box.
    strips = [strip for strip in boxed if not strip.is_level]
    for strip in strips:
        edges = np.array([strip.start, strip.end, strip.end, strip.start]) - corner
        cv2.fillPoly(level, [(edges + np.outer([1, 1, -1, -1], strip.up / 2)).astype(np.int32)], (0,))
    thickness = float(np.median([strip.height for strip in boxed])) / (1 + UNCLIP)
    for middle, height in _ridges(level, thickness):
        strips.append(Strip(middle + corner, height))
    return strips


def _ridges(level: Map, usual: float) -> Iterator[tuple[Points, float]]:
    along = cv2.blur(level, (int(_BRIDGE * usual) | 1, 1))
    crests = cv2.dilate(along, np.ones((int(2 * usual) | 1, 1), np.uint8))
    mask = (level > THRESHOLD) & (along > crests / 2)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    for number, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        window = np.s_[top : top + height, left : left + width]
        blot = numbers[window] == number
        depths = blot.sum(axis=0)
        thickness = float(np.median(depths)) + 1
        if min(width + 1, thickness) < 4 or level[window][blot].mean() < MIN_SCORE:
            continue
        degree = 0 if width < 3 * thickness else min(3, 1 + int(width / thickness / _STRAIGHT))
        curve = np.polynomial.Polynomial.fit(
            np.arange(width), np.arange(height) @ blot / depths, degree, w=depths
        )
        margin = UNCLIP * width * thickness / (2 * (width + thickness))
        xs = np.linspace(-margin, width + margin, 2 + (degree > 1) * int(width / thickness / _STEP))
        yield np.column_stack([left + xs, top + 0.5 + curve(xs.clip(0, width))]), thickness + 2 * margin
