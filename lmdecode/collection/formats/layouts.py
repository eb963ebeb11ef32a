"""Results on the layout of their page: ALTO, PAGE, and a searchable PDF."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Box, Cut, axes_at, widen
from lmdecode.pages.page import Page
from lmdecode.pages.xml.creating import Dialect
from lmdecode.pages.xml.filling import Reading, Word, filled_xml
from lmdecode.records import Document, Segment
from lmdecode.text.direction import as_printed
from lmdecode.text.transcript import Span

_TYPE_SIZE = 0.8
"""The height of a PDF's invisible text, as a share of its line's."""
_GENTLE = math.radians(15)
_FLATTENING = 0.8
"""The most of a line's rise or fall that its text leaves out, in line heights."""


def _page_of(document: Document) -> Page:
    if document.page is None:
        raise InputError(
            f"{document.id}: this format lays text on a page; give the ALTO or PAGE file of a page, "
            "or a scan with --segmenter"
        )
    return document.page


def word_boxes(document: Document, index: int) -> list[Box] | None:
    """Where the words of a line lie on its page."""
    if document.page is None or (cut := document.page.cuts[index]) is None:
        return None
    segment = document.segments[index]
    return [document.page.box(cut, *stretch) for stretch in _stretches(segment.words, segment.frame_size)]


def _stretches(words: Sequence[Span], frame_size: float) -> list[tuple[float, float]]:
    spans = [(word.start * frame_size, word.end * frame_size) for word in words]
    return widen(spans, sum(len(word.text) for word in words))


def xml(document: Document, dialect: Dialect | None = None) -> str:
    readings = [_reading(document, index) for index in range(len(document.segments))]
    return filled_xml(_page_of(document), readings, dialect, document.provenance, document.language)


def _reading(document: Document, index: int) -> Reading | None:
    """None for a line whose text stays that of the page's own XML."""
    segment = document.segments[index]
    if segment.correction is None and (segment.proofread or document.provenance is None):
        return None
    boxes = word_boxes(document, index)
    pairs = zip(segment.words, boxes or (), strict=False)
    words = [Word(word.text, box, word.confidence) for word, box in pairs]
    if (known := segment.proofread) is not None:
        return Reading(known.text, words, known.status, known.confirmed)
    return None if boxes is None else Reading(segment.text, words)


def alto_xml(document: Document) -> str:
    return xml(document, "alto")


def page_xml(document: Document) -> str:
    return xml(document, "page")


def text_layer(document: Document) -> str:
    """A page's number, and its words with their places, as the JSON that `searchable_pdf` takes."""
    page = _page_of(document)
    if (scan := page.find_image()) is None:
        if page.xml is not None or (document.item and document.item.path):
            raise InputError(
                f"{page.path}: cannot find its scan {page.image_name!r}, which a PDF is made from"
            )
        raise InputError(f"{document.id}: a searchable PDF is made from a file, not from an image in memory")
    if document.content and document.content != file_fingerprint(scan):
        raise InputError(f"{scan}: has changed since it was read; transcribe it again")
    runs = [
        [text, *(rectangle / page.pixels).round(6).tolist()]
        for segment, cut in zip(document.segments, page.cuts, strict=True)
        if cut is not None
        for text, rectangle in _runs(segment, cut)
    ]
    return json.dumps([page.number or 1, runs])


def _runs(segment: Segment, cut: Cut) -> Iterator[tuple[str, np.ndarray]]:
    """Words and spaces from left to right, each with the corner and two sides of its rectangle on the page.

    A PDF holds right-to-left text as it is seen, and its readers turn that round.
    """
    words = sorted((word for word in segment.words if word.text), key=lambda word: word.start)
    spans = _stretches(words, segment.frame_size)
    origin, along, height = cut.straightened()
    # Readers break slanted words apart and shuffle those of a sloping line. So on a gentle slope, words are
    # set square with the page, and as near to one level as keeps them on their ink.
    angle = math.atan2(along[1], along[0])
    square = round(angle / (math.pi / 2)) * math.pi / 2
    across, down = axes_at(square if abs(angle - square) < _GENTLE else angle)
    fall = (along @ down) * cut.size[0]
    spared = np.clip(fall, -_FLATTENING * height, _FLATTENING * height) * down
    origin, along = origin + spared / 2, along - spared / cut.size[0]

    def run(text: str, start: float, end: float) -> tuple[str, np.ndarray]:
        length, up = max(end - start, 1) * (along @ across) * across, -_TYPE_SIZE * height * down
        return text, np.array([origin + (start + end) / 2 * along - (length + up) / 2, length, up])

    for place, (word, (start, end)) in enumerate(zip(words, spans, strict=True), 1):
        # Readers take a gap for a space, so words of a script without spaces must touch.
        following = spans[place][0] if place < len(words) else end
        if place == len(words) or _joined(word.text, words[place].text, segment.text):
            yield run(as_printed(word.text), start, following)
        else:
            end = min(end, max(following - height / 5, (start + end) / 2))
            yield run(as_printed(word.text), start, end)
            yield run(" ", end, following)


def _joined(first: str, second: str, text: str) -> bool:
    return first + second in text and f"{first} {second}" not in text


def searchable_pdf(scan: Path, pages: Iterable[str], target: Path) -> None:
    from lmdecode.pages.pdf.searchable import Run, write_searchable

    layers = map(json.loads, pages)
    write_searchable(scan, ((number, [Run(*run) for run in runs]) for number, runs in layers), target)
