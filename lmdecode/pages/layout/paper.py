"""What a page shows beyond a detector's boxes: its rules, the gaps in a line, how a line begins and ends."""

import cv2
import numpy as np
from PIL import Image

from lmdecode.pages.geometry import Points
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.sampling import Reader

# Lengths are in line heights.
_END = 3.3
"""So much of each end of a line is read. Both together fill the least width that PaddleOCR takes."""
_RULE = 3.0
"""A rule is followed this far."""
_EDGE = 14
"""The least step in grey, out of 255, at the edge of a rule or a shaded row."""
_CORE = 0.3
"""The letters of a line lie within this of its middle."""


class Paper:
    """A page in the frame of its writing, in which the strips are measured."""

    def __init__(self, image: Image.Image, axes: Points, read: Reader) -> None:
        self._grey, self._axes, self._read = np.asarray(image.convert("L")), axes, read
        self._texts: dict[bytes, str] = {}

    def text_at_ends(self, strip: Strip) -> str:
        """The first few letters of a strip and its last few, without spaces."""
        if (key := strip.middle.tobytes()) not in self._texts:
            line, reach = self._along(strip), round(_END * strip.height)
            ends = np.hstack([line[:, :reach], line[:, reach:][:, -reach:]])
            self._texts[key] = "".join(label for label, _ in self._read(Image.fromarray(ends)))
        return self._texts[key]

    def is_ruled(self, x: float, top: float, bottom: float, height: float) -> bool:
        """Whether a rule, or the edge of a shaded row, passes `x` between two lines of that height."""
        step, space = max(2, round(height / 12)), bottom - top - 2 * _CORE * height
        if space <= step + 1:
            return False
        patch = self._around(x, (top + bottom) / 2, _RULE * height, space).astype(np.int16)
        edges = (np.abs(patch[step:] - patch[:-step]) > _EDGE).astype(np.uint8)
        # A rule that is a little askew wanders between rows of pixels.
        return bool(cv2.dilate(edges, np.ones((step + 1, 1), np.uint8)).mean(axis=1).max() > 0.95)

    def is_bare(self, strip: Strip, x: float) -> bool:
        """Whether the strip has far less contrast near `x`, over a space's width, than on both sides."""
        y, height = float(np.interp(x, *strip.middle.T)), strip.height

        def contrast(x: float, width: float) -> int:
            return int(np.ptp(self._around(x, y, width * height, 2 * _CORE * height)))

        return min(contrast(x + shift * height, 0.24) for shift in (-0.2, 0, 0.2)) < contrast(x, 4) / 2

    def gaps(self, strip: Strip) -> list[tuple[float, float]]:
        """From where to where a level strip has no ink, between its first mark and its last.

        An upright rule is no ink. It is told from a letter by running on above and below the line.
        """
        pixels = self._along(Strip(strip.middle, 2 * strip.height))
        margin = int(len(pixels) * (1 - _CORE) / 2)
        core = np.s_[margin : len(pixels) - margin]
        contrast = np.abs(pixels - np.median(pixels[core]))
        ink = contrast > 0.35 * contrast[core].max()
        rule = np.convolve(ink.mean(axis=0) > 0.95, np.ones(3), "same") > 0
        marks = np.flatnonzero(ink[core].any(axis=0) & ~rule)
        xs = strip.start[0] + marks * (strip.end[0] - strip.start[0]) / strip.length
        return [(xs[at] + 1, xs[at + 1]) for at in np.flatnonzero(np.diff(marks) > 1)]

    def _around(self, x: float, y: float, width: float, height: float) -> np.ndarray:
        return self._along(Strip(np.array([(x - width / 2, y), (x + width / 2, y)]), height))

    def _along(self, strip: Strip) -> np.ndarray:
        """The grey pixels of a strip, taken to be straight."""
        steps = np.array([(strip.end - strip.start) / strip.length, -2 * strip.up / strip.height])
        to_page = (np.vstack([steps, strip.start + strip.up]) @ self._axes).T
        size = max(1, round(strip.length)), max(1, round(strip.height))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._grey, to_page, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
