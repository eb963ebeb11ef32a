"""Reading a little of a page, to learn which way up it is and which way its script runs."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lmdecode.pages.geometry import Cut
from lmdecode.pages.page import Line

if TYPE_CHECKING:
    from PIL.Image import Image

Reader = Callable[["Image"], list[tuple[str, float]]]
"""From the image of a line to the labels of its best path, each with its probability."""

_LINES = 3
_LENGTH = 8
"""How much of a line is read, in line heights."""
_SURE = 0.8
"""Labels that are this likely on average are not read upside down."""
_MARGIN = 1.5
"""How much more legible a page must be upside down, to be read so."""


class Sample(NamedTuple):
    upside_down: bool
    rtl: bool


def sample(image: "Image", lines: Sequence[Line], read: Reader, *, may_turn: bool = True) -> Sample:
    """What the middles of the longest lines show."""
    cuts = filter(None, (Cut.plan(line.polygon, line.baseline, image.size) for line in lines))
    longest = sorted(cuts, key=lambda cut: -cut.size[0] / cut.size[1])[:_LINES]
    pieces = [_middle(cut.image(image)) for cut in longest]
    labels = [label for piece in pieces for label in read(piece)]
    upside_down = False
    if may_turn and sum(probability for _, probability in labels) <= _SURE * len(labels):
        turned = [label for piece in pieces for label in read(piece.rotate(180))]
        if upside_down := _legibility(turned) > _MARGIN * _legibility(labels) + 1:
            labels = turned
    classes = [unicodedata.bidirectional(char) for text, _ in labels for char in text]
    return Sample(upside_down, classes.count("R") + classes.count("AL") > classes.count("L"))


def is_upside_down(image: "Image", line: Line, read: Reader) -> bool:
    """Whether one line is more legible from its other end."""
    if (cut := Cut.plan(line.polygon, line.baseline, image.size)) is None:
        return False
    piece = _middle(cut.image(image))
    return _legibility(read(piece.rotate(180))) > _legibility(read(piece)) + 1


def _middle(line: "Image") -> "Image":
    spare = max(0, line.width - _LENGTH * line.height) // 2
    return line.crop((spare, 0, line.width - spare, line.height))


def _legibility(labels: Sequence[tuple[str, float]]) -> float:
    """About the number of labels that are read with confidence."""
    return float(np.sum([probability**4 for _, probability in labels]))
