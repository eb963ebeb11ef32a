"""The result of one input, and its text in each output format."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from lmdecode.errors import InputError
from lmdecode.inputs.emissions import Unit
from lmdecode.media.pages import Page
from lmdecode.media.pages_geometry import Box, widen
from lmdecode.outputs.pages_writing import Reading, Word, filled_xml, spaced_before
from lmdecode.outputs.subtitles import TimedWord, srt, webvtt
from lmdecode.text.transcript import Span, Transcript


@dataclass(frozen=True)
class Segment:
    """The transcript of a recording or of a line."""

    id: str
    transcript: Transcript
    unit: Unit = "frames"
    frame_size: float = 1.0
    """The length of a frame in `unit`."""


@dataclass(frozen=True)
class Result:
    """What one input gave: a segment, or one for each line of a page, or an error."""

    id: str
    segments: list[Segment] = field(default_factory=list)
    error: str | None = None
    page: Page | None = None

    @property
    def text(self) -> str:
        return "\n".join(segment.transcript.text for segment in self.segments)

    @property
    def has_lines(self) -> bool:
        return [segment.id for segment in self.segments] != [self.id]


def one_line(text: str) -> str:
    """`text` as a cell of a table without quoting."""
    return " ".join(text.replace("\t", " ").splitlines())


def ctm_id(key: str) -> str:
    """CTM parts its fields by white space, and takes a line that starts with ";;" for a comment."""
    return "_".join(key.split()).replace(";;", "_;")


def _plain(result: Result) -> str:
    return "".join(f"{one_line(segment.transcript.text)}\n" for segment in result.segments)


def _rows(result: Result) -> str:
    return "".join(
        f"{one_line(segment.id)}\t{one_line(segment.transcript.text)}\n" for segment in result.segments
    )


def _boxes(result: Result, index: int) -> list[Box] | None:
    """Where the words of a line lie on its page."""
    if result.page is None or (cut := result.page.cuts[index]) is None:
        return None
    segment = result.segments[index]
    words, size = segment.transcript.words, segment.frame_size
    letters = sum(len(word.text) for word in words)
    stretches = widen([(word.start * size, word.end * size) for word in words], letters)
    return [result.page.box(cut, *stretch) for stretch in stretches]


def _number(value: float) -> float | None:
    return round(value, 4) if math.isfinite(value) else None


def _word_record(word: Span, segment: Segment) -> dict[str, Any]:
    digits = 3 if segment.unit == "seconds" else None
    start, end = (round(frame * segment.frame_size, digits) for frame in (word.start, word.end))
    record: dict[str, Any] = {"text": word.text, "start": start, "end": end}
    if word.confidence is not None:
        record["confidence"] = _number(word.confidence)
    if word.alternatives:
        record["alternatives"] = [
            {"text": rival.text, "probability": _number(rival.probability)} for rival in word.alternatives
        ]
    return record


def _segment_record(result: Result, index: int) -> dict[str, Any]:
    segment = result.segments[index]
    words = [_word_record(word, segment) for word in segment.transcript.words]
    for word, box in zip(words, _boxes(result, index) or [], strict=False):
        word["box"] = [round(edge) for edge in box]
    return {
        "id": segment.id,
        "text": segment.transcript.text,
        "score": _number(segment.transcript.score),
        "unit": segment.unit,
        "words": words,
    }


def _json_line(result: Result) -> str:
    lines = [_segment_record(result, index) for index in range(len(result.segments))]
    if result.has_lines:
        words = [word | {"line": line["id"]} for line in lines for word in line.pop("words")]
        lines = [{"id": result.id, "text": result.text, "lines": lines, "words": words}]
    text = json.dumps(lines[0], ensure_ascii=False)
    # JSON allows these raw, but many readers of lines break at them.
    return text.translate({point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}) + "\n"


def _timed_words(result: Result) -> Iterator[TimedWord]:
    for segment in result.segments:
        if segment.unit != "seconds":
            fix = "pass --frame-rate" if segment.unit == "frames" else "use jsonl, tsv or text for images"
            raise InputError(f"{result.id}: CTM and subtitles need times in seconds; {fix}")
        words, size = segment.transcript.words, segment.frame_size
        for word, spaced in zip(
            words, spaced_before(segment.transcript.text, [word.text for word in words]), strict=True
        ):
            yield TimedWord(word.text, word.start * size, word.end * size, word.confidence, spaced)


def _ctm(result: Result) -> str:
    return "".join(
        f"{ctm_id(result.id)} 1 {word.start:.3f} {word.end - word.start:.3f} {'_'.join(word.text.split())}"
        + ("\n" if word.confidence is None else f" {word.confidence:.4f}\n")
        for word in _timed_words(result)
    )


def _xml(result: Result) -> str:
    if result.page is None:
        raise InputError(f"{result.id}: the format xml fills in the ALTO or PAGE file of a page; give those")
    readings: list[Reading | None] = []
    for index, segment in enumerate(result.segments):
        if (boxes := _boxes(result, index)) is None:
            readings.append(None)
            continue
        pairs = zip(segment.transcript.words, boxes, strict=True)
        words = [Word(word.text, box, word.confidence) for word, box in pairs]
        readings.append(Reading(segment.transcript.text, words))
    return filled_xml(result.page, readings)


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    render: Callable[[Result], str]
    header: str = ""
    joins: bool = True
    """Whether one file can hold the results of several inputs."""
    timed: bool = False


TEXT = Format("text", ".txt", _plain, joins=False)
LISTING = Format("text", ".txt", _rows)
"""Text as it is written for several inputs: each line after its id and a tab."""
XML = Format("xml", ".xml", _xml, joins=False)
FORMATS = {
    "text": TEXT,
    "jsonl": Format("jsonl", ".jsonl", _json_line),
    "tsv": Format("tsv", ".tsv", _rows, header="id\ttext\n"),
    "ctm": Format("ctm", ".ctm", _ctm, timed=True),
    "srt": Format("srt", ".srt", lambda result: srt(_timed_words(result)), joins=False, timed=True),
    "vtt": Format("vtt", ".vtt", lambda result: webvtt(_timed_words(result)), joins=False, timed=True),
    "xml": XML,
}
_OTHER_NAMES = {"txt": "text", "ndjson": "jsonl", "webvtt": "vtt", "alto": "xml", "page": "xml"}


def find_format(name: str) -> Format | None:
    """The format of a name or a suffix."""
    name = name.lower().removeprefix(".")
    return FORMATS.get(_OTHER_NAMES.get(name, name))
