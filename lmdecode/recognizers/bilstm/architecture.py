"""The shape of a network, as a model folder stores it, and the presets."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lmdecode.errors import InputError
from lmdecode.records import Modality

HOP_SECONDS = 0.01
"""The step between log-mel columns."""

MAX_LAYERS = 64
MAX_SIZE = 8192
MAX_STEP = 256


class Convolution(NamedTuple):
    channels: int
    kernel: int
    row_stride: int
    column_stride: int


@dataclass(frozen=True)
class Architecture:
    modality: Modality
    resolution: int
    """The line height in pixels, or the sample rate in hertz."""
    rows: int
    """Rows of the features: the line height again, or mel bands."""
    convolutions: tuple[Convolution, ...]
    cell: Literal["lstm", "gru"]
    hidden: int
    """Units in each direction."""
    layers: int
    upsampling: int = 1
    """Frames put out for each step of the recurrent layers, whose cost falls by this factor."""

    @property
    def step(self) -> int:
        """Feature columns a step of the recurrent layers."""
        return math.prod(layer.column_stride for layer in self.convolutions)

    @property
    def reduction(self) -> int:
        """Feature columns a frame."""
        return self.step // self.upsampling

    @property
    def hop(self) -> int:
        """Samples, or pixel columns, a feature column."""
        return round(self.resolution * HOP_SECONDS) if self.modality == "audio" else 1

    @classmethod
    def from_json(cls, content: Any, source: object) -> "Architecture":
        try:
            convolutions = tuple(Convolution(*layer) for layer in content["convolutions"])
            shape = cls(**{**content, "convolutions": convolutions})
        except (KeyError, TypeError) as error:
            raise InputError(f"{source}: the architecture is incomplete or damaged ({error})") from error
        sizes = [shape.rows, shape.hidden, shape.layers, shape.upsampling]
        sizes += [size for layer in convolutions for size in layer]
        if not (
            all(type(size) is int and 0 < size <= MAX_SIZE for size in sizes)
            and shape.cell in ("lstm", "gru")
            and 0 < len(convolutions) <= MAX_LAYERS
            and shape.layers <= MAX_LAYERS
            and shape.step <= MAX_STEP
            and shape.step % shape.upsampling == 0
            and all(layer.kernel % 2 for layer in convolutions)
            and type(shape.resolution) is int
            and (
                (shape.modality == "image" and shape.resolution == shape.rows)
                or (shape.modality == "audio" and 1000 <= shape.resolution <= 192_000)
            )
        ):
            raise InputError(f"{source}: the architecture has a value out of range; the file is damaged")
        return shape


def _stack(*layers: tuple[int, int, int, int]) -> tuple[Convolution, ...]:
    return tuple(Convolution(*layer) for layer in layers)


# Strides come early: on a CPU, layers at full resolution cost much memory traffic and add little.
PRESETS: dict[str, dict[Modality, Architecture]] = {
    "tiny": {
        "image": Architecture(
            "image", 32, 32, _stack((16, 5, 2, 2), (32, 3, 2, 2), (32, 3, 2, 1)), "lstm", 48, 1
        ),
        "audio": Architecture("audio", 16000, 40, _stack((16, 5, 2, 3), (16, 3, 2, 1)), "lstm", 48, 1),
    },
    "cpu": {
        "image": Architecture(
            "image", 42, 42,
            _stack((32, 7, 3, 3), (64, 3, 2, 2), (64, 3, 1, 1), (96, 3, 2, 1), (96, 3, 1, 1)),
            "lstm", 128, 2,
        ),
        "audio": Architecture(
            "audio", 16000, 48,
            _stack((32, 5, 2, 2), (32, 3, 2, 2), (32, 3, 1, 1), (64, 3, 1, 2), (64, 3, 1, 1)),
            "lstm", 128, 3, upsampling=2,
        ),
    },
    "gpu": {
        "image": Architecture(
            "image", 64, 64,
            _stack((64, 5, 2, 2), (64, 3, 1, 1), (128, 3, 2, 2), (128, 3, 1, 1), (128, 3, 1, 1),
                   (256, 3, 2, 2), (256, 3, 1, 1), (256, 3, 2, 1), (256, 3, 1, 1)),
            "lstm", 256, 3,
        ),
        "audio": Architecture(
            "audio", 16000, 80,
            _stack((64, 5, 2, 3), (64, 3, 1, 1), (128, 3, 2, 1), (128, 3, 1, 1), (128, 3, 2, 1)),
            "lstm", 384, 5,
        ),
    },
}  # fmt: skip
