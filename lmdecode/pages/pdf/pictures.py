"""An image file's page as a PDF holds it, with every sample unchanged."""

import io
import sys
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pikepdf import Dictionary, Name
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin

from lmdecode.pages.images import as_seen, opened
from lmdecode.pages.pdf.rendering import POINTS_PER_INCH
from lmdecode.pages.pdf.tags import bare_jpeg
from lmdecode.pages.resolution import ORIENTATION, SIDEWAYS, dpi_as_seen

_PROFILE_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}
_PNG_UP = 2
"""The PNG filter that stores each row as its difference from the row above."""
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@dataclass(frozen=True)
class Picture:
    data: bytes
    encoding: Dictionary
    """The entries of the image's dictionary that say how `data` is read."""
    pixels: tuple[int, int]
    channels: int
    orientation: int = 1
    """How the samples have yet to be turned, as in EXIF."""
    profile: bytes | None = None
    paper: tuple[float, float] = (0, 0)
    """The width and height as it is seen, in points."""


def read_picture(path: Path, number: int) -> Picture:
    with opened(path, page=number) as image:
        deep = _has_deep_colour(image)  # asking a PNG for its EXIF loads it, and then this cannot be told
        orientation = image.getexif().get(ORIENTATION, 1)
        dpi = dpi_as_seen(image)
        profile = image.info.get("icc_profile")
        if image.format in ("JPEG", "MPO"):
            picture = _jpeg(path, image, orientation)
        elif deep:
            picture = _deflated(_deep_colour(path, number, image))
        else:
            picture = _lossless(image)
    width, height = picture.pixels[:: -1 if picture.orientation in SIDEWAYS else 1]
    paper = width * POINTS_PER_INCH / dpi[0], height * POINTS_PER_INCH / dpi[1]
    fits = isinstance(profile, bytes) and _PROFILE_CHANNELS.get(profile[16:20]) == picture.channels
    return replace(picture, paper=paper, profile=profile if fits else None)


def _jpeg(path: Path, image: Image.Image, orientation: int) -> Picture:
    encoding = Dictionary(Filter=Name.DCTDecode, BitsPerComponent=8)
    if image.mode == "CMYK":  # stored as a negative
        encoding.Decode = [1, 0] * 4
    return Picture(bare_jpeg(path.read_bytes()), encoding, image.size, len(image.getbands()), orientation)


def _lossless(image: Image.Image) -> Picture:
    if image.has_transparency_data:
        return _deflated(np.asarray(as_seen(image, colour=True)))
    image = ImageOps.exif_transpose(image)
    if image.mode == "1":
        return _group_4(image)
    if image.mode.startswith("I") and (samples := np.asarray(image)).min() >= 0 and samples.max() < 1 << 16:
        # Scanners put 10 to 16 bits in these, and the fewer would be shown as black.
        unused_bits = 16 - int(samples.max()).bit_length()
        return _deflated((samples.astype(np.uint32) << unused_bits).astype(np.uint16))
    if image.mode == "LAB":
        image = image.convert("RGB")
    return _deflated(np.asarray(image if image.mode == "CMYK" else as_seen(image, colour=True)))


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _has_deep_colour(image: Image.Image) -> bool:
    tiles = image.tile if isinstance(image, ImageFile.ImageFile) else []
    return bool(tiles) and all(_raw_mode(tile).startswith("RGB;16") for tile in tiles)


def _deep_colour(path: Path, number: int, image: Image.Image) -> np.ndarray:
    """Of 16-bit colour Pillow reads the high bytes. Told the other byte order, it reads the low ones."""
    high = np.asarray(ImageOps.exif_transpose(image))
    with opened(path, page=number) as again:
        assert isinstance(again, ImageFile.ImageFile)
        for index, tile in enumerate(again.tile):
            mode = "RGB;16" + _OTHER_BYTE[_raw_mode(tile)[-1]]
            arguments = (mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode
            again.tile[index] = tile._replace(args=arguments)
        low = np.asarray(ImageOps.exif_transpose(again))
    return high.astype(np.uint16) << 8 | low


def _deflated(samples: np.ndarray) -> Picture:
    height, width, channels = np.atleast_3d(samples).shape
    big_endian = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    filtered = np.insert(rows, 0, _PNG_UP, axis=1)
    filtered[1:, 1:] -= rows[:-1]
    bits = 8 * samples.itemsize
    parameters = Dictionary(Predictor=10 + _PNG_UP, Colors=channels, BitsPerComponent=bits, Columns=width)
    encoding = Dictionary(Filter=Name.FlateDecode, DecodeParms=parameters, BitsPerComponent=bits)
    return Picture(zlib.compress(filtered.data), encoding, (width, height), channels)


def _group_4(image: Image.Image) -> Picture:
    """Black and white in the fax code, which is the one strip of a TIFF."""
    image.save(buffer := io.BytesIO(), "TIFF", compression="group4", strip_size=image.width * image.height)
    buffer.seek(0)
    tags = TiffImagePlugin.TiffImageFile(buffer).tag_v2
    [start], [size] = tags[TiffImagePlugin.STRIPOFFSETS], tags[TiffImagePlugin.STRIPBYTECOUNTS]
    parameters = Dictionary(K=-1, BlackIs1=True, Columns=image.width, Rows=image.height)
    encoding = Dictionary(Filter=Name.CCITTFaxDecode, DecodeParms=parameters, BitsPerComponent=1)
    return Picture(buffer.getvalue()[start : start + size], encoding, image.size, 1)
