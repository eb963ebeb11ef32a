"""What passes from one step to the next: an `Item` that is found becomes a `Document` of `Segment`s."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt

from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Points
from lmdecode.pages.page import Page
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.text.known import KnownText, Provenance, corrected_words
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span, Transcript

Modality = Literal["audio", "image"]
Signal = npt.NDArray[np.float32]
"""Mono samples in [-1, 1], or a (height, width) line image with ink near 1 and paper near 0."""
Matrix = npt.NDArray[np.floating]
Emissions = Matrix | SparseEmissions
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
    line: str | None = None
    """One line of a page's XML, by its id there."""
    polygon: Points | None = field(default=None, repr=False, compare=False)
    """One line of a scan, by its outline in pixels."""
    baseline: Points | None = field(default=None, repr=False, compare=False)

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

    @property
    def names_line(self) -> bool:
        """Whether it stands for one line of a page, and not for all of it."""
        return self.line is not None or self.polygon is not None

    def at_page(self, number: int) -> "Item":
        return replace(self, id=f"{self.id}/{number:04d}", page=number, whole=self.id, text=None)


@dataclass(frozen=True, eq=False, slots=True)
class Place:
    """Where a line or an utterance lies in its source."""

    document: str
    """The id of its page or recording."""
    part: str | None = None
    """Its name within the document: a line's id or an utterance's number. None if it is all of it."""
    source: Path | None = None
    """The recording, the scan, or the XML of the page. None for an object in memory."""
    page: int | None = None
    """Which page of a PDF or TIFF, from 1."""
    line: str | None = None
    """The id of the line in the XML that is its source."""
    polygon: Points | None = field(default=None, repr=False)
    baseline: Points | None = field(default=None, repr=False)
    start: float = 0.0
    """In seconds from the start of the whole recording."""
    end: float | None = None
    channel: int | None = None
    apart: bool = False
    """Whether the channels of its recording were kept apart."""

    @property
    def id(self) -> str:
        """`talk`, `talk#2`, `call#2-channel1` or `page#line_3`."""
        if self.part is None:
            return self.document
        channel = f"{CHANNEL_MARK}{self.channel}" if self.apart else ""
        return f"{self.document}{LINE_MARK}{self.part}{channel}"

    def item(self, text: str | None = None) -> Item:
        """An input that is just this line or stretch."""
        item = Item(self.id, self.source, text, channel=self.channel, page=self.page, line=self.line)
        if self.end is not None and (self.part or self.start):
            return replace(item, offset=self.start, duration=self.end - self.start)
        return item if self.line else replace(item, polygon=self.polygon, baseline=self.baseline)


@dataclass(frozen=True, eq=False)
class Segment:
    """A line of writing or an utterance: where it is, what the machine read, and what people say it is."""

    place: Place
    transcript: Transcript = field(default_factory=lambda: Transcript(""))
    """The machine's reading."""
    unit: Unit = "frames"
    frame_size: float = 1.0
    """The length of a frame in `unit`."""
    emissions: Emissions | None = field(default=None, repr=False)
    """None where they were not kept."""
    given: KnownText | None = None
    """The text that came with the input."""
    correction: KnownText | None = None
    """The last that a proofreader made of it in a collection."""
    readings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Where several recognisers read together, the greedy text of each by its name."""

    @property
    def id(self) -> str:
        return self.place.id

    @property
    def start(self) -> float:
        """Where the transcript's first frame lies in the whole recording, in `unit`."""
        return self.place.start

    @property
    def channel(self) -> int | None:
        return self.place.channel

    @property
    def matrix(self) -> Emissions:
        """The emissions of a segment that must have them."""
        if self.emissions is None:
            raise InputError(f"{self.id}: its emissions were not kept")
        return self.emissions

    @property
    def known(self) -> KnownText | None:
        return self.correction or self.given

    @property
    def proofread(self) -> KnownText | None:
        """A proofreader's text, which stands in the place of the machine's."""
        return self.known if self.known and self.known.proofread else None

    @property
    def reference(self) -> str | None:
        """The text that a person made or accepted, if there is one. A machine's is never a reference."""
        return next((known.text for known in (self.correction, self.given) if known and known.checked), None)

    @property
    def text(self) -> str:
        """The proofreader's text, or else the machine's."""
        return (self.proofread or self.transcript).text

    @cached_property
    def words(self) -> list[Span]:
        """The words of `text`, with their frames."""
        if self.proofread is None:
            return self.transcript.words
        frames = None if self.place.end is None else (self.place.end - self.start) / self.frame_size
        return corrected_words(self.transcript.words, self.proofread, frames)

    def position(self, frame: float) -> float:
        return self.start + frame * self.frame_size

    def timed(self, frame_seconds: float) -> Self:
        """As a stretch of speech whose frames are this long."""
        end = None if self.emissions is None else self.start + len(self.emissions) * frame_seconds
        return replace(self, place=replace(self.place, end=end), unit="seconds", frame_size=frame_seconds)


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
    revision: str | None = None
    """The commit of a model from the hub, whose makers may replace its weights under the same name."""
    language: str | None = None
    """The code of the language that it was told to expect, such as "de"."""
    members: list[str] = field(default_factory=list)
    """Where several recognisers read together, their names as `model` would give them."""


@dataclass(frozen=True, eq=False)
class Document:
    """What one input gave: a segment for each utterance or line in order, or an error.

    >>> [document] = lmdecode.Recognizer.load("handwriting").results("examples/line.png")
    >>> document.id, document.segments[0].words[2].text
    ('line', 'village')
    """

    id: str
    segments: list[Segment] = field(default_factory=list)
    error: str | None = None
    page: Page | None = field(default=None, repr=False)
    """If it is one. Its lines are those of the segments."""
    item: Item | None = field(default=None, repr=False)
    context: str | None = None
    """The text before the first segment."""
    reference: str | None = None
    """The ground truth of all the segments together."""
    language: str | None = None
    """A code such as "de", if it is known."""
    recognizer: RecognizerInfo | None = field(default=None, repr=False)
    shares: Mapping[str, float] = field(default_factory=dict)
    """Where several recognisers read together, how much each counted. One that added nothing is left out."""
    provenance: Provenance | None = None
    """None until it is decoded, and where its text is that of its own XML."""
    fingerprint: str | None = None
    """Of its input, once an output has asked for it."""
    content: str | None = None
    """For one that comes from a collection, the fingerprint of its recording or scan as it was read."""
    unfinished: bool = False
    """Whether the next document goes on with this one. A long recording passes in parts."""

    @property
    def text(self) -> str:
        return "\n".join(segment.text for segment in self.shown)

    @property
    def shown(self) -> list[Segment]:
        """Every line of a page has its row, but of a recording only the utterances that have words."""
        kept = [segment for segment in self.segments if segment.text or segment.unit != "seconds"]
        return kept or self.segments[:1]

    @property
    def has_lines(self) -> bool:
        """Whether it is a page or a recording that was cut, and not one line or utterance."""
        return [segment.place.part for segment in self.segments] != [None]

    @property
    def is_cut(self) -> bool:
        """Whether it is a recording that was cut at its pauses."""
        return self.has_lines and any(segment.unit == "seconds" for segment in self.segments[:1])

    @property
    def transcripts(self) -> list[Transcript]:
        """The machine's: one for each line, or one for a recording, in whose frames its spans are counted."""
        parts = [segment.transcript for segment in self.segments]
        if not parts or self.segments[0].unit != "seconds":
            return parts
        if len(parts) == 1 and not self.segments[0].start:
            return parts
        words: list[Span] = []
        tokens: list[Span] = []
        scores: Counter[str] = Counter()
        for segment, part in zip(self.segments, parts, strict=True):
            shift = round(segment.start / segment.frame_size)
            for spans, own in ((words, part.words), (tokens, part.tokens)):
                spans += [replace(span, start=span.start + shift, end=span.end + shift) for span in own]
            scores.update(part.scores)
        text = join_words(part.text for part in parts)
        return [Transcript(text, sum(part.score for part in parts), scores, words, tokens)]

    def speaker(self, segment: Segment) -> str:
        """What comes before a segment's text to name its channel, where channels were kept apart."""
        return f"[channel {segment.channel}] " if segment.place.apart and segment.text else ""

    def keeping(self, wanted: Callable[[Segment], object]) -> Self:
        """With only the segments that are wanted, and only their lines on its page."""
        kept = [index for index, segment in enumerate(self.segments) if wanted(segment)]
        if len(kept) == len(self.segments):
            return self
        page = self.page and replace(self.page, lines=[self.page.lines[index] for index in kept])
        return replace(self, segments=[self.segments[index] for index in kept], page=page)

    def renamed(self, name: str) -> Self:
        """Under another id, which its segments' ids follow."""
        segments = [replace(part, place=replace(part.place, document=name)) for part in self.segments]
        return replace(self, id=name, segments=segments, item=self.item and replace(self.item, id=name))

    def without_emissions(self) -> Self:
        return replace(self, segments=[replace(segment, emissions=None) for segment in self.segments])


Result = Document
"""What `Recognizer.results` yields."""


@dataclass(frozen=True, eq=False)
class Utterance:
    """What `read_utterances` gives for a stretch of speech or a line: its emissions and its reference."""

    id: str
    emissions: Emissions
    unit: Unit = "frames"
    frame_size: float = 1.0
    """The length of a frame in `unit`."""
    text: str | None = None
    """The reference, if a person made or accepted one."""
    start: float = 0.0
    """Where the first frame lies in the whole recording, in `unit`."""
    channel: int | None = None
