"""kraken's baseline segmenter."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from lmdecode.errors import InputError, MissingExtraError
from lmdecode.pages.layout.sampling import Reader, sample
from lmdecode.pages.page import Line
from lmdecode.storage.onnx import turn_off_telemetry

if TYPE_CHECKING:
    from PIL.Image import Image


class KrakenSegmenter:
    """With the model that comes with kraken, or with one of its files."""

    def __init__(self, path: str | None = None, device: str = "cpu", threads: int | None = None) -> None:
        turn_off_telemetry()  # kraken imports onnxruntime through Lightning
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                from kraken.configs import SegmentationInferenceConfig
                from kraken.tasks import SegmentationTaskModel
        except ImportError as error:
            raise MissingExtraError(
                "--segmenter kraken needs kraken; in the lmdecode source folder, "
                'run: pip install ".[models,ocr]" "kraken>=7.1"'
            ) from error
        try:
            self.model = SegmentationTaskModel.load_model(path)
        except Exception as error:  # kraken passes on the errors of each of its loaders
            raise InputError(f"{path}: kraken cannot load it as a segmenter ({error!s:.120})") from error
        kind, _, number = device.partition(":")
        self._config = SegmentationInferenceConfig(
            accelerator=kind, device=[int(number)] if number else 1, num_threads=threads or 1
        )

    def lines(self, image: "Image", read: Reader) -> list[Line]:
        """kraken orders the lines itself. Pages mostly share a direction, so the last is tried first."""
        lines = self._lines(image)
        direction = "horizontal-rl" if sample(image, lines, read, may_turn=False).rtl else "horizontal-lr"
        if lines and direction != self._config.text_direction:
            self._config.text_direction = direction
            return self._lines(image)
        return lines

    def _lines(self, image: "Image") -> list[Line]:
        found = [line for line in self.model.predict(image, self._config).lines if line.boundary]
        regions: dict[str, int] = {}
        return [
            Line(
                f"line_{number}",
                None,
                np.array(line.boundary, np.float64),
                np.array(line.baseline, np.float64),
                regions.setdefault(" ".join(line.regions or ()), len(regions)),
            )
            for number, line in enumerate(found, 1)
        ]
