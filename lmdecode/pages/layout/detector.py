"""PaddleOCR's text detectors, run by RapidOCR on the model that the user names."""

import math
from itertools import pairwise, product

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.geometry import Points
from lmdecode.pages.layout.boxes import Strip, writing_axes
from lmdecode.pages.layout.columns import Layout
from lmdecode.pages.layout.gutters import parted_at_gutters
from lmdecode.pages.layout.lines import lines_of
from lmdecode.pages.layout.rivers import parted_at_rivers
from lmdecode.pages.layout.sampling import Reader, sample
from lmdecode.pages.page import Line
from lmdecode.storage.files import StrPath
from lmdecode.storage.onnx import open_session

with needs_extra("ocr", "A text detector"):
    import cv2
    from PIL import Image

    # Of RapidOCR's detector, these parts read no settings and can download nothing.
    from rapidocr.ch_ppocr_det.utils import DBPostProcess, DetPreProcess

    from lmdecode.pages.layout.paper import Paper
    from lmdecode.pages.layout.tracing import MIN_SCORE, THRESHOLD, UNCLIP, Map, traced

MIN_SIDE, MAX_SIDE = 736, 2000
"""RapidOCR's own: the shorter side is scaled up to the first, but the longer never past the second.

A long image, such as a scrolling screenshot, is not shrunk to fit: it is seen in tiles.
"""
TILE_OVERLAP = 192
MIN_HEIGHT = 11
"""The network misses some lines that are fewer pixels high than this, so it looks again more closely,"""
MAX_PIXELS = 40_000_000
"""at up to this many pixels."""
BLANK_CONTRAST = 64
"""An image whose shades, out of 255, differ by less is blank."""
MAX_BOXES = 5000


class Detector:
    def __init__(
        self, path: StrPath, device: str = "cpu", threads: int | None = None, layout: Layout = "auto"
    ) -> None:
        self.layout = layout
        # The recogniser may be on a device that this build of onnxruntime cannot use.
        self.session = open_session(path, device.replace("cuda", "auto").replace("mps", "cpu"), threads)
        (source, *others), output = self.session.get_inputs(), self.session.get_outputs()[0]
        if others or len(source.shape) != 4 or len(output.shape) != 4:
            raise InputError(
                f"{path}: not a PaddleOCR text detector, which maps an image to an image; "
                "such a file has 'det' in its name"
            )
        self._input = source.name
        self._fixed_size = [size if isinstance(size, int) and size > 0 else 0 for size in source.shape[:1:-1]]
        self._prepare = DetPreProcess(MAX_SIDE, "max")
        self._boxes = DBPostProcess(
            thresh=THRESHOLD,
            box_thresh=MIN_SCORE,
            max_candidates=MAX_BOXES,
            unclip_ratio=UNCLIP,
            use_dilation=True,
        )

    def lines(self, image: Image.Image, read: Reader) -> list[Line]:
        strips, axes = self.strips(image)
        found = sample(image, lines_of(strips, axes, layout="columns"), read)
        if found.upside_down:
            strips, axes = [strip.upside_down() for strip in strips], -axes
        paper = Paper(image, axes, read)
        strips = parted_at_gutters(parted_at_rivers(strips, paper.gaps), paper.is_bare)
        return lines_of(strips, axes, rtl=found.rtl, layout=self.layout, clues=paper)

    def strips(self, image: Image.Image) -> tuple[list[Strip], Points]:
        """The stretches of writing, and the axes of the frame that they are measured in."""
        short, long = sorted(image.size)
        scale = max(min(max(1, MIN_SIDE / short), MAX_SIDE / long), min(1, MAX_SIDE / 2 / short))
        finest = min(1, math.sqrt(MAX_PIXELS / (short * long)))
        while True:
            strips, axes = self._strips(image, scale)
            if 1.5 * scale > finest or not _too_small(strips, image, scale):
                return strips, axes
            scale = min(2 * scale, finest)

    def _strips(self, image: Image.Image, scale: float) -> tuple[list[Strip], Points]:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        likelihoods = self._tiled(image, size)
        quads = list(np.asarray(self._boxes(likelihoods[None, None], size[::-1])[0], np.float64))
        axes = writing_axes(quads)
        strips = traced(likelihoods, quads, axes) if quads else []
        return [Strip(strip.middle / scale, strip.height / scale) for strip in strips], axes

    def _tiled(self, image: Image.Image, size: tuple[int, int]) -> Map:
        """The map of where text is, at that size. The network sees a large one in overlapping tiles."""
        if max(size) <= MAX_SIDE:
            return cv2.resize(self.likelihoods(image, size), size)
        scaled = image.resize(size, Image.Resampling.BILINEAR)
        whole = np.zeros(size[::-1], np.float32)
        for (left, right), (top, bottom) in product(*map(_tiles, size)):
            tile = scaled.crop((left, top, right, bottom))
            # Each tile overwrites the far half of its overlap with those before it.
            x, y = (TILE_OVERLAP // 2 * bool(edge) for edge in (left, top))
            whole[top + y : bottom, left + x : right] = self._tiled(tile, tile.size)[y:, x:]
        return whole

    def likelihoods(self, image: Image.Image, size: tuple[int, int]) -> Map:
        """The network's map of where text is, for the image at about that size."""
        # The network halves its input five times.
        width, height = (
            fixed or 32 * max(1, round(side / 32)) for side, fixed in zip(size, self._fixed_size, strict=True)
        )
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR).convert("RGB"))
        batch = self._prepare(np.ascontiguousarray(pixels[:, :, ::-1]))
        return self.session.run(None, {self._input: batch})[0][0, 0]


def _tiles(length: int) -> list[tuple[int, int]]:
    """The fewest stretches of one size that cover a side and overlap."""
    count = max(1, math.ceil((length - TILE_OVERLAP) / (MAX_SIDE - TILE_OVERLAP)))
    starts = np.linspace(0, length - TILE_OVERLAP, count + 1).astype(int).tolist()
    return [(start, end + TILE_OVERLAP) for start, end in pairwise(starts)]


def _too_small(strips: list[Strip], image: Image.Image, scale: float) -> bool:
    """Whether shrinking the image may have hidden its writing from the network."""
    if strips:
        return bool(np.quantile([strip.height for strip in strips], 0.25) * scale < MIN_HEIGHT)
    return scale < 0.5 and bool(
        np.ptp(np.asarray(image.convert("L").reduce(int(1 / scale)))) > BLANK_CONTRAST
    )
