"""PaddleOCR's text detectors, run by RapidOCR on the model that the user names."""

from typing import TYPE_CHECKING

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.layout.lines import lines_of
from lmdecode.layout.sampling import Reader, sample
from lmdecode.media.pages import Line
from lmdecode.media.pages_geometry import Points
from lmdecode.storage.files import StrPath
from lmdecode.storage.onnx import open_session

if TYPE_CHECKING:
    from PIL.Image import Image

MIN_SIDE, MAX_SIDE = 736, 2000
"""RapidOCR's own: the shorter side is scaled up to the first, but the longer never past the second."""
MAX_BOXES = 5000


class Detector:
    def __init__(self, path: StrPath, device: str = "cpu", threads: int | None = None) -> None:
        self.session = open_session(path, device, threads)
        with needs_extra("ocr", "A text detector"):
            # Of RapidOCR's detector, these parts take no settings file and can download nothing.
            from rapidocr.ch_ppocr_det.utils import DBPostProcess, DetPreProcess
        (source, *others), output = self.session.get_inputs(), self.session.get_outputs()[0]
        if others or len(source.shape) != 4 or len(output.shape) != 4:
            raise InputError(
                f"{path}: not a PaddleOCR text detector, which maps an image to an image; "
                "such a file has 'det' in its name"
            )
        self._input = source.name
        self._fixed_size = [size if isinstance(size, int) and size > 0 else 0 for size in source.shape[:1:-1]]
        self._prepare = DetPreProcess(MAX_SIDE, "max")
        self._find = DBPostProcess(
            thresh=0.3, box_thresh=0.5, max_candidates=MAX_BOXES, unclip_ratio=1.6, use_dilation=True
        )

    def lines(self, image: "Image", read: Reader) -> list[Line]:
        boxes = self.boxes(image)
        lines = lines_of(boxes)
        found = sample(image, lines, read)
        return lines_of(boxes, rtl=found.rtl, upside_down=found.upside_down) if any(found) else lines

    def boxes(self, image: "Image") -> list[Points]:
        """Four corners around each stretch of writing."""
        scale = min(max(1, MIN_SIDE / min(image.size)), MAX_SIDE / max(image.size))
        return self._boxes(image, scale)

    def _boxes(self, image: "Image", scale: float) -> list[Points]:
        from PIL.Image import Resampling

        # The network halves its input five times.
        width, height = (
            fixed or 32 * max(1, round(side * scale / 32))
            for side, fixed in zip(image.size, self._fixed_size, strict=True)
        )
        pixels = np.asarray(image.resize((width, height), Resampling.BILINEAR).convert("RGB"))
        batch = self._prepare(np.ascontiguousarray(pixels[:, :, ::-1]))
        boxes, _ = self._find(self.session.run(None, {self._input: batch})[0], image.size[::-1])
        return list(np.asarray(boxes, np.float64))
