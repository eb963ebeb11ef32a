"""The pieces that an input is cut into for a network, and how it is cut."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lmdecode.pages.page import Line
from lmdecode.records import Item, Modality, Place, Signal
from lmdecode.text.known import KnownText

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Cutting:
    """How items are cut into excerpts, and in what form the network takes those."""

    modality: Modality
    resolution: int
    """The sample rate in hertz, or the line height in pixels."""
    prepare_line: Callable[["Image"], Signal] | None = None
    """From the image of a line to the input of a network that has a form of its own, width last."""
    segmenter: Callable[["Image"], Sequence[Line]] | None = None
    """From the image of a page that comes without its lines, to those."""
    reads_lines: bool = False
    """Whether an image that looks like one line is read as that, though there is a segmenter."""
    whole: bool = False
    """Whether a recording stays in one piece, whatever its pauses."""
    holds_words: Callable[[Signal], bool] | None = None
    """Asked about sound that does not seem to be speech. Without it, such sound is left out."""
    marks_gaps: bool = False
    """Whether a long stretch that is left out gives an excerpt with a `gap`, so that work can pause there."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A stretch of speech or a line of writing, ready for the network."""

    place: Place
    signal: Signal | Iterator[Signal] | None
    """Consecutive blocks if it is too long to run in one piece; None if there is nothing to read."""
    scale: float = 1.0
    """The seconds, or the pixels of the line as it was given, that one column of the signal covers."""
    given: KnownText | None = None
    gap: float = 0.0
    """If it only marks music or silence that was left out, the seconds of that."""


def place_of(item: Item) -> Place:
    """That of an item which is one line or utterance."""
    return Place(
        item.id,
        source=item.path,
        page=item.page,
        line=item.line,
        polygon=item.polygon,
        baseline=item.baseline,
        start=item.offset or 0.0,
        channel=None if item.channel == "each" else item.channel,
    )


def reference_of(item: Item) -> KnownText | None:
    return None if item.text is None else KnownText(item.text)
