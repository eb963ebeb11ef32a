"""What the reading of a page's lines shows: which way up they are, and which way their script runs."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lmdecode.pages.geometry import Cut
from lmdecode.pages.page import Line

if TYPE_CHECKING:
    from PIL.Image import Image

Labels = Sequence[tuple[str, float]]
"""Those of a line's best path, each with its probability."""
Reader = Callable[["Image"], Labels]

_LINES = 3
_LENGTH = 8
"""How much of a line is read, in line heights."""
_SURE = 0.8
"""Labels that are this likely on average are not read upside down."""
_MARGIN = 1.5
"""How much more legible a page must be upside down, to be read so."""
_CLEAR = 0.85
"""Clean print is more legible than this, label for label."""
_LINE_MARGIN = 0.25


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


def doubtful_lines(lines: Sequence[Line], paths: Sequence[Labels]) -> list[int]:
    """The places of the lines that may run another way than their page, given what was read in each.

    Those are lines that stand upright on it, and lines that are hard to read where most are easy.
    """
    if not lines:
        return []
    runs = np.array([line.baseline[-1] - line.baseline[0] for line in lines])
    steep = np.abs(runs[:, 1]) > np.abs(runs[:, 0])
    lengths = np.hypot(*runs.T)
    upright = steep != (lengths[steep].sum() > lengths[~steep].sum())
    hard = np.array([_legibility(path) <= _CLEAR * len(path) for path in paths])
    is_print = lengths[hard].sum() < lengths[~hard].sum()
    return np.flatnonzero(upright | (hard & is_print)).tolist()


def is_more_legible(turned: Labels, labels: Labels) -> bool:
    """Whether a line reads clearly better when it is turned over. Figures such as 96 read well either way."""
    gain = _legibility(turned) - _legibility(labels)
    return gain > max(1, _LINE_MARGIN * _legibility(labels))


def _middle(line: "Image") -> "Image":
    spare = max(0, line.width - _LENGTH * line.height) // 2
    return line.crop((spare, 0, line.width - spare, line.height))


def _legibility(labels: Labels) -> float:
    """About the number of labels that are read with confidence."""
    return float(np.sum([probability**4 for _, probability in labels]))
