"""Reading images, and turning the image of a line of text into what a network takes."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.resolution import dpi_as_seen
from lmdecode.pages.scans import NEEDS_SEGMENTER
from lmdecode.pages.tiff import open_at
from lmdecode.storage.files import StrPath, reading

with needs_extra("ocr", "Reading images"):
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
SHEET_PIXELS = 600
"""So is one with sides this long, of which one is at most twice the other, whatever it shows."""
LIGHT = 190
"""A lighter grey is hard to read on white."""
FEW_STROKES = 0.02
"""So small a share of an image's strokes is specks, not writing."""


@contextmanager
def opened(path: StrPath, content: bytes | None = None, *, page: int | None = None) -> Iterator[Image.Image]:
    """The file, or its `content`, as Pillow sees it. A fault that shows in use becomes an InputError."""
    with reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            # Given a name, Pillow maps a plain TIFF into memory, and garbles one that has to be turned.
            with (
                open_at(path, page) if content is None else io.BytesIO(content) as file,
                Image.open(file, formats=FORMATS) as image,
            ):
                yield image
        except Image.DecompressionBombError as error:
            raise _too_large(path) from error
        except UnidentifiedImageError as error:
            raise InputError(
                f"{path}: not an image, or a damaged one; use PNG, JPEG, TIFF or WebP"
            ) from error
        except InputError:
            raise
        except (SyntaxError, TypeError, ValueError, struct.error) as error:
            raise InputError(f"{path}: a damaged image ({error})") from error


def _too_large(path: StrPath) -> InputError:
    return InputError(f"{path}: has over {MAX_PIXELS:,} pixels; scale it down")


def open_image(path: StrPath, *, page: int | None = None, colour: bool = False) -> Image.Image:
    """The image as `as_seen` gives it. `page` is one of a TIFF's, from 1."""
    with opened(path, page=page) as image:
        if page is None and image.format == "TIFF" and getattr(image, "is_animated", False):
            warnings.warn(f"{path}: holds several images; only the first is read", stacklevel=2)
        if image.width * image.height > MAX_PIXELS:
            raise _too_large(path)
        dpi, seen = dpi_as_seen(image), as_seen(image, colour=colour)
        seen.info["dpi"] = dpi
        return seen


def image_of(data: Any, name: str, *, colour: bool = False) -> Image.Image:
    """A Pillow image, an array of pixels, or a file's bytes or the open file, as `as_seen` gives it."""
    data = data.read() if hasattr(data, "read") else data
    if isinstance(data, bytes | bytearray | memoryview):
        with opened(name, bytes(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise _too_large(name)
            return as_seen(image, colour=colour)
    if isinstance(data, np.ndarray) and data.size and data.ndim in (2, 3):
        with suppress(TypeError):
            data = Image.fromarray(data)
    if not isinstance(data, Image.Image):
        raise InputError(
            f"{name}: a {type(data).__name__} that is no image; give a Pillow image, a file, its bytes, "
            "or a (height, width) or (height, width, 3) array of uint8"
        )
    return as_seen(data, colour=colour)


def as_seen(image: Image.Image, *, colour: bool = False) -> Image.Image:
    """8-bit grey, turned as its EXIF tag says, and laid on a background. With `colour`, RGB if it has any."""
    image = ImageOps.exif_transpose(image)
    mode = "RGB" if colour and Image.getmodebase(image.mode) != "L" else "L"
    if image.mode.startswith(("I", "F")):
        # Scanners put 10 to 16 bits in these, and Pillow's own conversion clips at 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(0)
        return Image.fromarray((values * (255 / (values.max() or 1))).round().astype(np.uint8))
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return image.convert(mode)
    image = image.convert("RGBA")
    grey, alpha = image.convert("LA").split()
    ground = Image.new(mode, image.size, _ground(grey, alpha))
    return Image.composite(image.convert(mode), ground, alpha)


def _ground(grey: Image.Image, alpha: Image.Image) -> str:
    """The colour on which all that is written on a transparent ground shows.

    Only strokes count: short runs with nothing on either side. A logo or a panel has few, whatever its area.
    """
    rows = np.s_[:: max(1, grey.height // 2000)]
    shown = np.pad(np.asarray(alpha)[rows] > 127, ((0, 0), (1, 1)))
    ys, xs = np.nonzero(shown[:, 1:] != shown[:, :-1])
    ys, starts, ends = ys[::2], xs[::2], xs[1::2]
    shades = np.asarray(grey)[rows][ys, (starts + ends) // 2][ends - starts < min(grey.size) / 4]
    light, dark = (shades > LIGHT).sum(), (shades < 255 - LIGHT).sum()
    if light <= FEW_STROKES * len(shades):
        return "white"
    return "gray" if dark > FEW_STROKES * len(shades) else "black"


def check_line_shape(image: Image.Image, name: object = "a line image") -> None:
    if not 0 < image.width <= MAX_ASPECT * image.height:
        raise InputError(
            f"{name}: {image.width} by {image.height} pixels is not the shape of a line of text; "
            f"the width may be at most {MAX_ASPECT} times the height"
        )


def is_page(image: Image.Image) -> bool:
    """Whether it is to be read as a page, and not as one line. Mostly its size alone tells."""
    return _is_sheet(image) or _shows_lines(image)


def _is_sheet(image: Image.Image) -> bool:
    return max(SHEET_PIXELS, max(image.size) / 2) <= min(image.size)


def _shows_lines(image: Image.Image) -> bool:
    if image.height < 100 or image.width > 6 * image.height:
        return False
    # Enough rows to tell the lines of a page apart.
    factor = max(1, min(image.height // 700, image.width))
    ink = _ink(as_seen(image).reduce(factor))
    # A sheet shows a page even with two lines, or with its lines upright.
    sheet = _is_sheet(image)
    return _has_bands(ink, PAGE_LINES - sheet) or (sheet and _has_bands(ink.T, PAGE_LINES))


def check_not_page(image: Image.Image, name: object) -> None:
    """Refuse a whole page, which a recogniser would read as one line of rubbish."""
    if _shows_lines(image):
        raise InputError(
            f"{name}: this looks like a whole page, not one line; {NEEDS_SEGMENTER}, "
            "or give its ALTO or PAGE file"
        )


def read_line(source: StrPath | Image.Image, height: int) -> "Pixels":
    """A (height, width) array with ink near 1 and paper near 0.

    Empty margins above and below are cut off. Nothing is cut from the sides, so column `x` lies at
    `x / width` of the image's width. A file that shows a whole page is refused; an Image is taken for a line.
    """
    if isinstance(source, Image.Image):
        check_line_shape(image := as_seen(source))
    else:
        check_line_shape(image := open_image(source), source)
        check_not_page(image, source)
    # Enough rows to keep detail when wide margins go.
    if (factor := min(image.height // (16 * height), image.width)) > 1:
        image = image.reduce(factor)
    ink = _trim(_ink(image))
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


def _has_bands(ink: "Pixels", lines: int) -> bool:
    rows, columns = ink.shape
    # Sloping lines run into each other over the whole width, and stay apart in a narrow strip.
    bands = max(_count_bands(part) for part in [ink, *np.array_split(ink, 4, axis=1)])
    # A close crop of one line can show parts of both its neighbours, so a wide image needs one band more.
    return bands >= lines + (columns > 3 * rows)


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
