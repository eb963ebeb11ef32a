"""What passes from one step of the pipeline to the next, up to the emissions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.pages.page import Line, Page

Modality = Literal["audio", "image"]
Signal = npt.NDArray[np.float32]
"""Mono samples in [-1, 1], or a (height, width) line image with ink near 1 and paper near 0."""
Matrix = npt.NDArray[np.floating]
Unit = Literal["seconds", "pixels", "frames"]
Channel = int | Literal["each"]
CHANNEL_MARK = "-channel"
"""Where channels are kept apart, an utterance's id ends in this and its channel."""


@dataclass(frozen=True, slots=True)
class Item:
    """An input that is found and not yet read: a file, a row of a manifest, or an object in memory."""

    id: str
    path: Path | None = None
    text: str | None = None
    """The reference."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """A manifest's other columns, by their names in lower case."""
    numbered: bool = False
    """Whether it has neither id nor path, so that its id is its place in the list."""
    data: Any = field(default=None, repr=False, compare=False)
    """The object in memory that stands in the place of a file."""
    offset: float | None = None
    """Where a stretch of a recording starts, in seconds."""
    duration: float | None = None
    channel: Channel | None = None
    """None mixes all the channels."""
    page: int | None = None
    """One page of a file that has several, counted from 1."""
    whole: str | None = None
    """The id of the file that was split into pages, of which this is one."""

    @property
    def file(self) -> Path:
        """The path of an item that must have one."""
        if self.path is None:
            raise InputError(f"the row {self.id!r} has no path")
        return self.path

    @property
    def source(self) -> Any:
        return self.file if self.data is None else self.data

    @property
    def name(self) -> str:
        """What a message calls it."""
        name = str(self.path or f"input {self.id}")
        return name if self.page is None else f"{name}, page {self.page}"

    @property
    def context(self) -> str | None:
        """Text for the LMs to read first."""
        return str(self.extra.get("context") or "") or None

    def at_page(self, number: int) -> "Item":
        return replace(self, id=f"{self.id}/{number:04d}", page=number, whole=self.id, text=None)


@dataclass(frozen=True)
class Cutting:
    """How items are cut into excerpts, and in what form the network takes those."""

    modality: Modality
    resolution: int
    """The sample rate in hertz, or the line height in pixels."""
    prepare_line: Callable[[Any], Signal] | None = None
    """From the Pillow image of a line to the input of a network that has a form of its own, width last."""
    segmenter: Callable[[Any], Sequence[Line]] | None = None
    """From the Pillow image of a page that comes without its lines, to those."""
    whole: bool = False
    """Whether a recording stays in one piece, whatever its pauses."""
    holds_words: Callable[[Signal], bool] | None = None
    """Asked about sound that does not seem to be speech. Without it, such sound is left out."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A stretch of speech or a line of writing, ready for the network."""

    id: str
    signal: Signal | Iterator[Signal] | None
    """Consecutive blocks if it is too long to run in one piece; None if there is nothing to read."""
    scale: float = 1.0
    """The seconds, or the pixels of the line as it was given, that one column of the signal covers."""
    start: float = 0.0
    """Seconds from the start of the whole recording."""
    channel: int | None = None
    text: str | None = None


@dataclass(frozen=True, eq=False)
class Utterance:
    """The emissions of a stretch of speech or of a line."""

    id: str
    emissions: Matrix
    unit: Unit = "frames"
    frame_size: float = 1.0
    """The length of a frame in `unit`."""
    text: str | None = None
    """The reference, if the input came with one."""
    start: float = 0.0
    """Where the first frame lies in the whole recording, in `unit`."""
    channel: int | None = None


@dataclass(frozen=True, eq=False)
class Document:
    """What one item gave: its utterances in the order of speaking or reading, or an error."""

    id: str
    utterances: list[Utterance] = field(default_factory=list)
    context: str | None = None
    """The text before the first utterance."""
    page: Page | None = None
    error: str | None = None
    item: Item | None = None
    text: str | None = None
    """The reference for all the utterances together, if they have none of their own."""
    unfinished: bool = False
    """Whether the next document goes on with this one. A long recording passes in parts."""

    @property
    def has_lines(self) -> bool:
        return any(utterance.id != self.id for utterance in self.utterances)

    @property
    def is_cut(self) -> bool:
        """Whether it is a recording that was cut at its pauses."""
        return any(part.id != self.id and part.unit == "seconds" for part in self.utterances[:1])

    @property
    def shares_text(self) -> bool:
        """Whether one reference may stand for all its utterances, as for a cut recording or a bare scan."""
        return self.is_cut or (self.has_lines and all(line.text is None for line in self.utterances))


@dataclass(frozen=True)
class RecognizerInfo:
    """What is known of the recogniser that made some emissions."""

    labels: list[str]
    blank: int | None = None
    frame_rate: float | None = None
    """Frames a second, for audio."""
    model: str = ""
    """Its hub name, its name as a bundled model, or its folder. Empty if it is not known."""
    images: bool = False
    direction: str = "ltr"
    """It is "rtl" if its frames run against the order in which its script is read."""
