"""Results on the layout of their page: ALTO, PAGE, and a searchable PDF."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from bidi import get_display

from lmdecode.collection.results import Result, Segment, word_boxes
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Cut, axes_at, widen
from lmdecode.pages.page import Page, is_page_file, read_page
from lmdecode.pages.xml.creating import Dialect
from lmdecode.pages.xml.filling import Reading, Word, filled_xml
from lmdecode.records import Item

_TYPE_SIZE = 0.8
"""The height of a PDF's invisible text, as a share of its line's."""
_GENTLE = math.radians(15)
_FLATTENING = 0.8
"""The most of a line's rise or fall that its text leaves out, in line heights."""


def _page_of(result: Result) -> Page:
    if result.page is None:
        raise InputError(
            f"{result.id}: this format lays text on a page; give the ALTO or PAGE file of a page, "
            "or a scan with --segmenter"
        )
    return result.page


def xml(result: Result, dialect: Dialect | None = None) -> str:
    page = _page_of(result)
    readings: list[Reading | None] = []
    for index, segment in enumerate(result.segments):
        if (boxes := word_boxes(result, index)) is None:
            readings.append(None)
            continue
        pairs = zip(segment.transcript.words, boxes, strict=True)
        words = [Word(word.text, box, word.confidence) for word, box in pairs]
        readings.append(Reading(segment.transcript.text, words))
    return filled_xml(page, readings, dialect)


def alto_xml(result: Result) -> str:
    return xml(result, "alto")


def page_xml(result: Result) -> str:
    return xml(result, "page")


def text_layer(result: Result) -> str:
    """A page's number, and its words with their places, as the JSON that `searchable_pdf` takes."""
    page = _page_of(result)
    if page.find_image() is None:
        raise InputError(f"{result.id}: a searchable PDF is made from a file, not from an image in memory")
    runs = [
        [text, *(rectangle / page.pixels).round(6).tolist()]
        for segment, cut in zip(result.segments, page.cuts, strict=True)
        if cut is not None
        for text, rectangle in _runs(segment, cut)
    ]
    return json.dumps([page.number or 1, runs])


def _runs(segment: Segment, cut: Cut) -> Iterator[tuple[str, np.ndarray]]:
    """Words and spaces from left to right, each with the corner and two sides of its rectangle on the page.

    A PDF holds right-to-left text as it is seen, and its readers turn that round.
    """
    words = sorted((word for word in segment.transcript.words if word.text), key=lambda word: word.start)
    spans = [(word.start * segment.frame_size, word.end * segment.frame_size) for word in words]
    spans = widen(spans, sum(len(word.text) for word in words))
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
        if place == len(words) or _joined(word.text, words[place].text, segment.transcript.text):
            yield run(get_display(word.text), start, following)
        else:
            end = min(end, max(following - height / 5, (start + end) / 2))
            yield run(get_display(word.text), start, end)
            yield run(" ", end, following)


def _joined(first: str, second: str, text: str) -> bool:
    return first + second in text and f"{first} {second}" not in text


def searchable_pdf(item: Item, pages: Iterable[tuple[int, str]], target: Path) -> None:
    from lmdecode.pages.pdf.searchable import Run, write_searchable

    scan = read_page(item.file).find_image() if is_page_file(item.file) else item.file
    layers = (json.loads(layer) for _, layer in pages)
    write_searchable(
        scan or item.file, ((number, [Run(*run) for run in runs]) for number, runs in layers), target
    )
