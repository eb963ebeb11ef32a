"""PaddleOCR's CTC recognisers, exported to ONNX, as a back end."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lmdecode.datasets.labels import Labels, read_labels
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError, needs_extra
from lmdecode.recognizers.backend import ModelFiles
from lmdecode.recognizers.defaults import paddle_direction
from lmdecode.records import Modality, Signal
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.storage.onnx import EXPORTED, SETTINGS, open_session

with needs_extra("ocr", "An ONNX recogniser"):
    import cv2
    import yaml

if TYPE_CHECKING:
    from PIL.Image import Image

HEIGHT, MIN_WIDTH = 48, 320
"""PaddleOCR's own, for a model that states neither. It pads a shorter line to this width."""


class OnnxModel:
    modality: Modality = "image"
    blank = 0
    frames_per_character = 2.4
    """With fewer, it drops letters of handwriting. An ensemble, which can count them, widens the line."""

    def __init__(
        self,
        path: StrPath,
        device: str = "cpu",
        *,
        dictionary: StrPath | None = None,
        threads: int | None = None,
    ) -> None:
        self.session = open_session(path, device, threads)
        self.device = "cuda" if "CUDAExecutionProvider" in self.session.get_providers() else "cpu"
        inputs, output = self.session.get_inputs(), self.session.get_outputs()[0]
        if len(output.shape) == 4:
            raise InputError(
                f"{path}: this is a text detector; pass it as --segmenter, and a recogniser here"
            )
        self._input, shape = inputs[0].name, inputs[0].shape
        try:
            height, self._fixed_width = (
                size if isinstance(size, int) and size > 0 else None for size in shape[2:]
            )
            self.resolution = height or HEIGHT
            width = self._fixed_width or MIN_WIDTH
            frames, columns = self._run(np.zeros((3, self.resolution, width), np.float32)).shape
        except Exception as error:  # onnxruntime's errors share no other base class
            raise InputError(
                f"{path}: takes {shape} and gives {output.shape}, but a PaddleOCR recogniser takes "
                "[batch, 3, height, width] and gives [batch, frames, labels]"
            ) from error
        self.stride = max(1, round(width / frames))
        self.labels = _labels(Path(path), self.session, dictionary, columns)
        self.direction = paddle_direction(self.labels)

    def prepare_line(self, image: "Image") -> np.ndarray:
        """A (3, height, width) array of bytes, scaled as PaddleOCR does it, with blue first."""
        exact = self.resolution * image.width / image.height
        width = min(math.ceil(exact), self._fixed_width or max(MIN_WIDTH, int(exact)))
        pixels = cv2.resize(np.asarray(image.convert("RGB")), (width, self.resolution))
        return pixels.transpose(2, 0, 1)[::-1]

    def emissions(self, signals: Sequence[Signal]) -> list[SparseEmissions]:
        """Each line goes alone: the network attends to padding, so a batch would change its result."""
        return list(map(self._line, signals))

    def _line(self, signal: Signal) -> SparseEmissions:
        width = signal.shape[-1]
        padding = max(0, (self._fixed_width or MIN_WIDTH) - width)
        padded = np.pad(signal.astype(np.float32) / 127.5 - 1, ((0, 0), (0, 0), (0, padding)))
        emissions = SparseEmissions.from_dense(self._run(padded))
        # The last letter may be emitted just inside the padding.
        written = np.flatnonzero(emissions.best()[0] != self.blank)
        return emissions[: max(math.ceil(width / self.stride), written.max(initial=0) + 1)]

    def _run(self, signal: Signal) -> Signal:
        return self.session.run(None, {self._input: signal[None]})[0][0]


def load(model: ModelFiles, device: str, **options: Any) -> tuple[OnnxModel, str]:
    path = model.path if model.path.is_file() else model.path / EXPORTED
    backend = OnnxModel(path, device, **options)
    return backend, backend.device


def _labels(path: Path, session: Any, given: StrPath | None, columns: int) -> list[str]:
    """PaddleOCR's dictionaries leave out the blank, which comes first, and the space, which comes last."""
    source: StrPath
    if given is not None:
        source, listed = given, read_labels(given).labels
    elif stored := session.get_modelmeta().custom_metadata_map.get("character"):
        source, listed = path, stored.replace("\r\n", "\n").removesuffix("\n").split("\n")
    elif (source := path.with_name(SETTINGS)).is_file():
        listed = _exported_dictionary(source)
    else:
        raise InputError(
            f"{path}: does not list its labels; pass the model's dictionary file as --dictionary"
        )
    labels = listed if len(listed) == columns else Labels(listed).fitted(columns, blank=0).labels
    if len(labels) != columns:
        raise InputError(
            f"{source}: lists {len(listed):,} labels, but {path.name} has {columns:,} columns; "
            "pass the dictionary that it was trained with as --dictionary"
        )
    return ["", *labels[1:]]


def _exported_dictionary(path: Path) -> list[str]:
    try:
        # A base loader leaves every value a string: "no", "~" and "0" are labels here.
        settings = yaml.load("\n".join(read_lines(path)), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return list(settings["PostProcess"]["character_dict"])
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: has no PostProcess.character_dict; pass a dictionary as --dictionary"
        ) from error
