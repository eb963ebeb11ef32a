"""The resolution that an image file states. It need not be the same across and down: a fax's is not."""

from typing import TYPE_CHECKING

import numpy as np

from lmdecode.pages.geometry import Points

if TYPE_CHECKING:
    from PIL.Image import Image

DPI = 300
"""For an image that states no resolution, and for a PDF's page that is not one scanned image."""
ORIENTATION = 0x112
SIDEWAYS = (5, 6, 7, 8)
"""The values of EXIF's orientation that swap width and height."""

_LEAST_TRUE_DPI = 100
"""Cameras and screens state 72 or 96 whatever they show."""
_MOST_OBLONG = 5
"""The ratio of a pixel's sides. A fax has up to 4; more than this is a mistake."""


def dpi_as_seen(image: "Image") -> tuple[float, float]:
    """Across and down, for an image that has not been turned yet."""
    # A file that names no unit may still give the shape of its pixels.
    stated = next((image.info[key] for key in ("dpi", "resolution", "aspect") if key in image.info), (1, 1))
    across, down = map(float, stated)
    if not (across > 0 and 1 / _MOST_OBLONG < down / across < _MOST_OBLONG):
        return DPI, DPI
    if image.getexif().get(ORIENTATION) in SIDEWAYS:
        across, down = down, across
    finer = max(across, down)
    factor = 1 if finer >= _LEAST_TRUE_DPI else DPI / finer
    return across * factor, down * factor


def in_proportion(line: "Image", axes: Points, page: "Image") -> "Image":
    """A line that was cut from `page` along `axes`, as high as it is on paper for its width."""
    along, down = np.hypot(*(axes / dpi_as_seen(page)).T)
    height = max(1, round(line.height * down / along))
    return line if height == line.height else line.resize((line.width, height))
