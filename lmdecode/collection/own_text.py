"""An ALTO or PAGE file as a document whose text is the file's own."""

from collections.abc import Sequence
from dataclasses import replace

from lmdecode.datasets.scans import line_place
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Box, Cut, corners
from lmdecode.pages.page import Page, read_page
from lmdecode.pages.xml.parsing import line_words, parse_page
from lmdecode.records import Document, Item, Segment
from lmdecode.text.known import KnownText, Status, corrected_words
from lmdecode.text.transcript import Span, Transcript


def own_document(item: Item, *, placed: bool) -> Document:
    """With `placed`, the words have their places along their lines. A frame is then a pixel of the scan."""
    try:
        page = read_page(item.file)
        if page.size and page.find_image() is None:
            page = replace(page, image_size=(round(page.size[0]), round(page.size[1])))
        cuts = page.cuts if placed else [None] * len(page.lines)
        elements = (line.element for line in parse_page(page.xml or b"", page.path).lines)
    except InputError as error:
        return Document(item.id, error=str(error), item=item)
    segments = []
    for line, cut, element in zip(page.lines, cuts, elements, strict=True):
        words = _spans(page, cut, line.text or "", line_words(element)) if cut else []
        transcript = Transcript(line.text or "", words=words)
        segments.append(Segment(line_place(item, page, line), transcript, "pixels", given=line.known))
    return Document(item.id, segments, page=page, item=item)


def _spans(page: Page, cut: Cut, text: str, words: Sequence[tuple[str, Box, float | None]]) -> list[Span]:
    """Words that have no box of their own share that of the line, or of the phrase that they are in."""
    spans = []
    for written, box, confidence in words:
        columns = (corners(box) * page.scale - cut.origin) @ cut.axes[0]
        spans.append(Span(written, round(columns.min()), round(columns.max()), confidence))
    spans = corrected_words(spans, KnownText(text, Status.EDITED), cut.size[0])
    # A network's spans end at the peaks of their letters, and exports widen them by a letter.
    letter = sum(span.end - span.start for span in spans) / max(len(text), 1)
    insets = (round(min(letter, (span.end - span.start) / 3)) for span in spans)
    return [
        replace(
            span,
            start=span.start + inset,
            end=span.end - inset,
            confidence=span.confidence if words else None,
        )
        for span, inset in zip(spans, insets, strict=True)
    ]
