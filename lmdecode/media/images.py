"""Reading images, and turning the image of a line of text into what a network takes."""

import struct
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError, needs_extra
from lmdecode.media.suffixes import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from lmdecode.storage.files import StrPath, reading

with needs_extra("models", "Reading images"):
    from PIL import Image, ImageOps, UnidentifiedImageError

if TYPE_CHECKING:
    Pixels = npt.NDArray[np.float32]

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "JPEG2000")
MAX_PIXELS = 170_000_000
"""An A2 sheet at 600 dots an inch has 139 million."""
MAX_ASPECT = 1000
"""A line's width over its height. A long handwritten line has about 30."""
MIN_CONTRAST = 0.1
"""Marks fainter than this share of the grey scale are not stretched to full ink."""
PAGE_LINES = 3
"""An image with this many separate bands of writing is a page."""


def open_image(path: StrPath) -> Image.Image:
    """The image as it is seen: 8-bit grey, turned as its EXIF tag says, and laid on a background."""
    too_large = InputError(f"{path}: has over {MAX_PIXELS:,} pixels; scale it down")
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            # Given a name, Pillow maps a plain TIFF into memory, and garbles one that has to be turned.
            with Path(path).open("rb") as file, Image.open(file, formats=FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                if image.format == "TIFF" and getattr(image, "is_animated", False):
                    warnings.warn(f"{path}: holds several images; only the first is read", stacklevel=2)
                return _grey(ImageOps.exif_transpose(image))
        except Image.DecompressionBombError as error:
            raise too_large from error
        except UnidentifiedImageError as error:
            raise InputError(
                f"{path}: not an image, or a damaged one; use PNG, JPEG, TIFF or WebP"
            ) from error
        except InputError:
            raise
        except (SyntaxError, ValueError, struct.error) as error:
            raise InputError(f"{path}: a damaged image ({error})") from error


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Scanners put 10 to 16 bits in these, and Pillow's own conversion clips at 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(0)
        return Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return image.convert("L")
    grey, alpha = image.convert("RGBA").convert("LA").split()
    # Light strokes on a clear ground would vanish on white.
    shown = np.asarray(grey)[np.asarray(alpha) > 127]
    light_ink = 0 < shown.size < grey.width * grey.height / 2 and shown.min() > 200
    return Image.composite(grey, Image.new("L", image.size, 0 if light_ink else 255), alpha)


def read_line(source: StrPath | Image.Image, height: int) -> "Pixels":
    """A (height, width) array with ink near 1 and paper near 0.

    Empty margins above and below are cut off. Nothing is cut from the sides, so column `x` lies at
    `x / width` of the image's width. A file that shows a whole page is refused; an Image is taken for a line.
    """
    given = isinstance(source, Image.Image)
    image = _grey(source) if isinstance(source, Image.Image) else open_image(source)
    name = "a line image" if given else source
    if not 0 < image.width <= MAX_ASPECT * image.height:
        raise InputError(
            f"{name}: {image.width} by {image.height} pixels is not the shape of a line of text; "
            f"the width may be at most {MAX_ASPECT} times the height"
        )
    # Enough rows to tell the lines of a page apart, and to keep detail when wide margins go.
    if (factor := min(image.height // (16 * height), image.width)) > 1:
        image = image.reduce(factor)
    ink = _ink(image)
    if not given and _is_page(ink):
        raise InputError(
            f"{name}: this looks like a whole page, not one line; find its lines with a segmenter such as "
            f"kraken's (kraken -a -i PAGE.png PAGE.xml segment -bl) and give the ALTO or PAGE XML file"
        )
    ink = _trim(ink)
    width = max(1, round(ink.shape[1] * height / ink.shape[0]))
    ink = np.asarray(Image.fromarray(ink).resize((width, height), Image.Resampling.HAMMING))
    # Shrinking pales thin strokes.
    strokes = ink[ink > 0.2]
    return (ink / (np.quantile(strokes, 0.9) if strokes.size else 1)).clip(0, 1).astype(np.float32)


def _ink(image: Image.Image) -> "Pixels":
    """How far each pixel is from the paper around it, from 0 to 1."""
    grey = np.asarray(image, dtype=np.float32) / 255
    shares = np.cumsum(image.histogram()) / grey.size
    dark, middle, light = np.searchsorted(shares, [0.002, 0.5, 0.998]) / 255
    if middle < 0.4 and light - middle > 2 * (middle - dark):
        grey = 1 - grey
    # The paper's shade is taken piece by piece along the line, because light falls unevenly on a photograph.
    rows, columns = grey.shape
    pieces = max(1, min(columns // (2 * rows), 32))
    span = columns // pieces
    blocks = grey[::2, : pieces * span].reshape(-1, pieces, span)[:, :, ::2]
    shades = np.median(blocks.swapaxes(0, 1).reshape(pieces, -1), axis=1)
    paper = np.interp(np.arange(columns), (np.arange(pieces) + 0.5) * span, shades).astype(np.float32)
    ink = ((paper - grey) / np.maximum(paper, 0.05)).clip(0)
    marks = ink[ink > 0.3 * ink.max()]
    full = max(MIN_CONTRAST, float(np.quantile(marks, 0.9)) if marks.size else 0)
    return ((ink / full - 0.08) / 0.92).clip(0, 1)


def _stroke_edges(ink: "Pixels") -> "Pixels":
    """For each row, how many strokes cross it. Ruled lines and shadows count for next to nothing."""
    dark = ink > 0.5
    return (dark[:, 1:] & ~dark[:, :-1]).sum(axis=1).astype(np.float32)


def _is_page(ink: "Pixels") -> bool:
    rows, columns = ink.shape
    if rows < 100 or columns > 6 * rows:
        return False
    # Sloping lines run into each other over the whole width, and stay apart in a narrow strip.
    bands = max(_count_bands(part) for part in [ink, *np.array_split(ink, 4, axis=1)])
    # A close crop of one line can show parts of both its neighbours, so a wide image needs one band more.
    return bands >= PAGE_LINES + (columns > 3 * rows)


def _count_bands(ink: "Pixels") -> int:
    """How many separate bands of rows are crossed by many strokes."""
    window = max(3, len(ink) // 150)
    edges = np.convolve(_stroke_edges(ink), np.ones(window) / window, "same")
    high, bands, peak, valley, inside = 0.35 * np.quantile(edges, 0.95), 0, 0.0, 0.0, False
    for value in edges:
        if inside:
            peak = max(peak, value)
            if value < 0.5 * peak:
                inside, valley = False, value
        else:
            valley = min(valley, value)
            if value > max(high, 2 * valley, 6):
                inside, peak, bands = True, value, bands + 1
    return bands


def _trim(ink: "Pixels") -> "Pixels":
    """Drop the rows above and below the writing, if they are a fair part of the image."""
    edges = _stroke_edges(ink)
    if edges.max() < 3:
        return ink
    top, bottom = np.searchsorted(np.cumsum(edges) / edges.sum(), [0.005, 0.995])
    margin = 0.12 * (bottom + 1 - top)
    top, bottom = max(0, round(top - margin)), min(len(ink), round(bottom + 1 + margin))
    if bottom - top < max(8, ink.shape[1] / MAX_ASPECT):
        return ink
    return ink[top:bottom]
