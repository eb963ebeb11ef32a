"""Putting text into the XML of a page, leaving the rest as it was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmdecode.pages.geometry import Box, bounds
from lmdecode.pages.page import Line, Page
from lmdecode.pages.xml.authorship import known_texts, mark_authors, restore_authors
from lmdecode.pages.xml.creating import Dialect, empty_page
from lmdecode.pages.xml.elements import NOT_XML, add, remove, serialized, serialized_like, tokens_of
from lmdecode.pages.xml.image_note import with_image_note
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage, line_text, line_words, parse_page
from lmdecode.pages.xml.patching import TAG_WITH_OFFSET, patch_line
from lmdecode.pages.xml.words import (
    WordIds,
    add_word,
    set_box,
    set_confidence,
    set_text,
    text_of,
)
from lmdecode.text.known import KnownText, Provenance, Status
from lmdecode.text.scripts import spaced_before


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float | None


@dataclass(frozen=True)
class Reading:
    """The text for a line.

    A machine's words replace all that the line had. Any other text, and one without words, is patched into
    the line, whose other words stay as they are. Its `words` are only used if the line has no text yet, and
    may be the machine's from before the correction, for their boxes.
    """

    text: str
    words: Sequence[Word] = ()
    status: Status = Status.MACHINE
    confirmed: tuple[int, ...] = ()
    """As in `KnownText`."""


def filled_xml(
    page: Page,
    readings: Sequence[Reading | None],
    dialect: Dialect | None = None,
    made: Provenance | None = None,
    language: str | None = None,
    *,
    original: Page | None = None,
) -> str:
    """The page's XML with each line's reading, marked with who wrote it. None leaves a line as it is.

    A page that has no XML, or none in `dialect`, gets a new file: ALTO unless PAGE is asked for. It states
    the `language`, and how the text was `made`.

    `original` is an older version of the file. A line that returns to what it was there gets its words back.
    """
    own = None if page.xml is None else parse_page(page.xml, page.path)
    if page.xml is None or own is None or dialect not in (None, "alto" if own.is_alto else "page"):
        sources = own.lines if own else [None] * len(page.lines)
        carried = [_carried(*each) for each in zip(page.lines, sources, readings, strict=True)]
        if own is not None and own.unit != "pixel":
            page, carried = _in_pixels(page, carried)
        _fill(new := empty_page(page, dialect or "alto", made, language), carried, True)
        return serialized(new.root)
    before = tokens_of(own.root)
    if original and original.xml:
        readings = _without_restored(own, parse_page(original.xml, original.path), readings)
    _fill(own, readings, False)
    return with_image_note(serialized_like(page.xml, before, own.root), page.image_place, page.image_name)


def _without_restored(
    page: XmlPage, original: XmlPage, readings: Sequence[Reading | None]
) -> list[Reading | None]:
    """Restore the lines whose reading is what they had in `original`, and return the other readings."""
    first = {
        line.id: (line, known) for line, known in zip(original.lines, known_texts(original), strict=True)
    }
    left, restored = list(readings), {}
    for index, (line, reading) in enumerate(zip(page.lines, readings, strict=True)):
        if not reading or line.id not in first or page.root.tag != original.root.tag:
            continue
        old, known = first[line.id]
        is_same = KnownText(reading.text, reading.status, reading.confirmed) == known
        if is_same and np.array_equal(old.polygon, line.polygon):
            line.element[:] = list(old.element)
            restored[line], left[index] = old, None
    restore_authors(page, original, restored)
    for region in () if page.is_alto else {line.element.getparent() for line in restored}:
        if text_of(region):
            _refresh_region(region)
    return left


def _carried(line: Line, source: XmlLine | None, reading: Reading | None) -> Reading:
    """What a line of a new file gets: the reading, or else all that the line had."""
    if reading is None:
        reading = Reading(line.text or "", (), line.status, line.confirmed) if line.known else Reading("")
    if reading.words or source is None:
        return reading
    return replace(reading, words=[Word(*fields) for fields in line_words(source.element)])


def _in_pixels(page: Page, readings: Sequence[Reading]) -> tuple[Page, list[Reading]]:
    """The page and its words in the pixels of its image. PAGE knows no other unit."""
    across, down = scale = page.scale

    def scaled(word: Word) -> Word:
        left, top, right, bottom = word.box
        return replace(word, box=(left * across, top * down, right * across, bottom * down))

    lines = [
        replace(line, polygon=line.polygon * scale, baseline=line.baseline * scale) for line in page.lines
    ]
    moved = [replace(each, words=list(map(scaled, each.words))) for each in readings]
    return replace(page, lines=lines, size=page.pixels), moved


def _fill(page: XmlPage, readings: Sequence[Reading | None], is_new: bool) -> None:
    rows = zip(page.lines, readings, known_texts(page), strict=True)
    changed = {line: (reading, old) for line, reading, old in rows if reading}
    afresh = {
        line
        for line, (reading, old) in changed.items()
        if is_new or (reading.words and (reading.status is Status.MACHINE or not old.text))
    }
    for line in afresh:
        _clear(line, changed[line][0].text)
    ids, authors = WordIds(page), {}
    for line, (reading, old) in changed.items():
        new = KnownText(" ".join(NOT_XML.sub("", reading.text).split()), reading.status, reading.confirmed)
        if line in afresh:
            _write_words(line, reading, page.is_alto, ids)
            old = KnownText(line_text(line.element), Status.MACHINE)
        elif new == old:
            continue
        if line not in afresh or reading.status is not Status.MACHINE or not reading.words:
            patch_line(page, line, old, new, ids)
        authors[line] = replace(new, text=line_text(line.element))
    mark_authors(page, authors)
    rewritten = [line for line in authors if line in afresh or authors[line].text != (line.text or "")]
    for region in () if page.is_alto else dict.fromkeys(line.element.getparent() for line in rewritten):
        if afresh or text_of(region):
            _refresh_region(region)


def _clear(line: XmlLine, text: str) -> None:
    """Remove the line's words, and the tags at offsets that held for its old text."""
    for element in (line.element, *line.element.iterancestors()) if text != line.text else ():
        if TAG_WITH_OFFSET.search(custom := element.get("custom", "")):
            element.set("custom", TAG_WITH_OFFSET.sub("", custom).strip())
    for child in list(line.element.iterchildren("{*}String", "{*}SP", "{*}HYP", "{*}Word", "{*}TextEquiv")):
        remove(child)


def _write_words(line: XmlLine, reading: Reading, alto: bool, ids: WordIds) -> None:
    # ALTO wants at least one String in a line.
    words = reading.words or ([Word("", bounds(line.polygon), None)] if alto else [])
    text = ""
    for word, spaced in zip(words, spaced_before(reading.text, [word.text for word in words]), strict=True):
        if spaced and alto:
            add(line.element, "SP")
        element = add_word(line, alto, ids.new(line))
        set_text(element, word.text)
        set_box(element, word.box)
        set_confidence(element, word.confidence)
        text += " " * spaced + word.text
    if not alto:
        stated = [word.confidence for word in words if word.confidence is not None]
        set_text(line.element, reading.text if reading.status is Status.MACHINE else text)
        set_confidence(line.element, sum(stated) / len(stated) if stated else None)


def _refresh_region(region: Element) -> None:
    """A region that repeats the text of its lines must not keep the old one."""
    if region.find("{*}TextEquiv") is not None:
        set_text(region, "\n".join(map(text_of, region.iterchildren("{*}TextLine"))))
        set_confidence(region, None)
