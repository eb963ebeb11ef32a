"""PaddleOCR's text detectors, run by RapidOCR on the model that the user names."""

from functools import partial

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.geometry import Cut, Points, corners
from lmdecode.pages.layout.boxes import Strip, writing_axes
from lmdecode.pages.layout.gutters import parted_at_gutters
from lmdecode.pages.layout.lines import lines_of
from lmdecode.pages.layout.sampling import Reader, sample
from lmdecode.pages.page import Line
from lmdecode.storage.files import StrPath
from lmdecode.storage.onnx import open_session

with needs_extra("ocr", "A text detector"):
    import cv2
    from PIL import Image

    # Of RapidOCR's detector, these parts read no settings and can download nothing.
    from rapidocr.ch_ppocr_det.utils import DBPostProcess, DetPreProcess

    from lmdecode.pages.layout.tracing import MIN_SCORE, THRESHOLD, UNCLIP, Map, traced

MIN_SIDE, MAX_SIDE = 736, 2000
"""RapidOCR's own: the shorter side is scaled up to the first, but the longer never past the second."""
MAX_BOXES = 5000


class Detector:
    def __init__(self, path: StrPath, device: str = "cpu", threads: int | None = None) -> None:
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
        lines = lines_of(strips, axes)
        found = sample(image, lines, read)
        return lines_of(strips, axes, rtl=found.rtl, upside_down=found.upside_down) if any(found) else lines

    def strips(self, image: Image.Image) -> tuple[list[Strip], Points]:
        """The stretches of writing, and the axes of the frame that they are measured in."""
        scale = min(max(1, MIN_SIDE / min(image.size)), MAX_SIDE / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        likelihoods = cv2.resize(self.likelihoods(image, size), size)
        quads = list(np.asarray(self._boxes(likelihoods[None, None], size[::-1])[0], np.float64))
        axes = writing_axes(quads)
        strips = traced(likelihoods, quads, axes) if quads else []
        strips = [Strip(strip.middle / scale, strip.height / scale) for strip in strips]
        return parted_at_gutters(strips, partial(_is_bare, image, axes)), axes

    def likelihoods(self, image: Image.Image, size: tuple[int, int]) -> Map:
        """The network's map of where text is, for the image at about that size."""
        # The network halves its input five times.
        width, height = (
            fixed or 32 * max(1, round(side / 32)) for side, fixed in zip(size, self._fixed_size, strict=True)
        )
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR).convert("RGB"))
        batch = self._prepare(np.ascontiguousarray(pixels[:, :, ::-1]))
        return self.session.run(None, {self._input: batch})[0][0, 0]


def _is_bare(image: Image.Image, axes: Points, strip: Strip, x: float) -> bool:
    """Whether the strip has far less contrast near `x`, over a space's width, than on both sides of it."""
    y, height = np.interp(x, *strip.middle.T), strip.height

    def contrast(x: float, reach: float) -> int:
        patch = corners((x - reach * height, y - 0.3 * height, x + reach * height, y + 0.3 * height)) @ axes
        cut = Cut.plan(patch, patch[:2], image.size)
        return int(np.ptp(np.asarray(cut.image(image).convert("L")))) if cut else 0

    return min(contrast(x + shift * height, 0.12) for shift in (-0.2, 0, 0.2)) < contrast(x, 2) / 2
