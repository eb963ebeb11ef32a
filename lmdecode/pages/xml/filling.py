"""Putting recognised text into the XML of a page, leaving the rest as it was."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lmdecode.pages.geometry import Box, bounds, corners
from lmdecode.pages.page import Page
from lmdecode.pages.xml.creating import NOT_XML, Dialect, empty_page, point_list
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage, parse_page

_TAG_WITH_OFFSET = re.compile(r"[\w.-]+\s*\{[^}]*\boffset\s*:[^}]*\}\s*")
"""How Transkribus marks a stretch of a line's text, in the attribute `custom`."""


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float | None


@dataclass(frozen=True)
class Reading:
    text: str
    words: Sequence[Word]


def filled_xml(
    page: Page | XmlPage, readings: Sequence[Reading | None], dialect: Dialect | None = None
) -> str:
    """The page's XML with the text of each line replaced by its reading; None leaves a line as it is.

    A page that has no XML, or none in `dialect`, gets a new file: ALTO unless PAGE is asked for.
    """
    if isinstance(page, Page):
        own = None if page.xml is None else parse_page(page.xml, page.path)
        if own is not None and dialect in (None, "alto" if own.is_alto else "page"):
            return _fill(own, readings)
        if own is not None and own.unit != "pixel":
            page, readings = _in_pixels(page, readings)
        page, readings = empty_page(page, dialect or "alto"), [each or Reading("", []) for each in readings]
    return _fill(page, readings)


def _in_pixels(page: Page, readings: Sequence[Reading | None]) -> tuple[Page, list[Reading | None]]:
    """The page and its words in the pixels of its image. PAGE knows no other unit."""
    across, down = scale = page.scale

    def scaled(word: Word) -> Word:
        left, top, right, bottom = word.box
        return replace(word, box=(left * across, top * down, right * across, bottom * down))

    lines = [
        replace(line, polygon=line.polygon * scale, baseline=line.baseline * scale) for line in page.lines
    ]
    moved = [each and replace(each, words=list(map(scaled, each.words))) for each in readings]
    return replace(page, lines=lines, size=page.pixels), moved


def _fill(page: XmlPage, readings: Sequence[Reading | None]) -> str:
    from lxml import etree

    changed = [(line, reading) for line, reading in zip(page.lines, readings, strict=True) if reading]
    old = ("{*}String", "{*}SP", "{*}HYP") if page.is_alto else ("{*}Word", "{*}TextEquiv")
    for line, reading in changed:
        if reading.text != line.text:
            _drop_claims(line.element)
        for child in list(line.element.iterchildren(*old)):
            _remove(child)
    taken = set(page.root.xpath("//@ID | //@id"))
    for line, reading in changed:
        (_fill_alto if page.is_alto else _fill_page)(line, reading, _word_ids(line, taken))
    if not page.is_alto:
        for region in dict.fromkeys(line.element.getparent() for line, _ in changed):
            _refresh_region(region)
    body = etree.tostring(page.root.getroottree(), encoding="unicode")
    standalone = ' standalone="yes"' if page.root.getroottree().docinfo.standalone else ""
    return f'<?xml version="1.0" encoding="UTF-8"{standalone}?>\n{body}\n'


def spaced_before(text: str, words: Sequence[str]) -> Iterator[bool]:
    """For each word of `text`, whether a space parts it from the last. Some scripts have none."""
    position = 0
    for word in words:
        found = text.find(word, position)
        yield bool(position) and found != position
        position = max(found, position) + len(word)


def _word_ids(line: XmlLine, taken: set[str]) -> Iterator[str]:
    number = 0
    while True:
        number += 1
        if (name := f"{line.id}_w{number}") not in taken:
            taken.add(name)
            yield name


def _drop_claims(line: Element) -> None:
    """Remove what held for the old text: tags at its offsets, and ALTO's mark that a person checked it."""
    for element in (line, *line.iterancestors()):
        element.attrib.pop("CS", None)
        if _TAG_WITH_OFFSET.search(custom := element.get("custom", "")):
            element.set("custom", _TAG_WITH_OFFSET.sub("", custom).strip())


def _remove(element: Element) -> None:
    """Remove an element with the indentation before it, so that what follows stays in place."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is not None:
        previous.tail = element.tail
    parent.remove(element)


def _add(parent: Element, name: str, before: Element | None = None, **attributes: str | None) -> Element:
    """A new child in its parent's namespace, indented like its siblings."""
    known = {key: NOT_XML.sub("", value) for key, value in attributes.items() if value is not None}
    child = parent.makeelement(parent.tag[: parent.tag.find("}") + 1] + name, known)
    indent = parent.text if (parent.text or "").isspace() else None
    if before is not None:
        before.addprevious(child)
        child.tail = indent
    else:
        child.tail = parent[-1].tail if len(parent) else indent
        if len(parent):
            parent[-1].tail = indent
        parent.append(child)
    return child


def _probability(value: float | None) -> str | None:
    return None if value is None else f"{value:.4f}"


def _fill_alto(line: XmlLine, reading: Reading, ids: Iterator[str]) -> None:
    # ALTO wants at least one String in a line.
    words = reading.words or [Word("", bounds(line.polygon), None)]
    for word, spaced in zip(words, spaced_before(reading.text, [word.text for word in words]), strict=True):
        if spaced:
            _add(line.element, "SP")
        left, top, right, bottom = map(round, word.box)
        box = {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
        attributes = {"ID": next(ids), "CONTENT": word.text} | {key: str(value) for key, value in box.items()}
        _add(line.element, "String", None, **attributes, WC=_probability(word.confidence))


def _fill_page(line: XmlLine, reading: Reading, ids: Iterator[str]) -> None:
    # The schema puts words, then the text, before these.
    later = next(line.element.iterchildren("{*}TextStyle", "{*}UserDefined", "{*}Labels"), None)
    for word in reading.words:
        element = _add(line.element, "Word", later, id=next(ids))
        _add(element, "Coords", points=point_list(corners(word.box)))
        _add_text(element, None, word.text, word.confidence)
    known = [word.confidence for word in reading.words if word.confidence is not None]
    _add_text(line.element, later, reading.text, sum(known) / len(known) if known else None)


def _add_text(parent: Element, before: Element | None, text: str, confidence: float | None) -> None:
    equivalent = _add(parent, "TextEquiv", before, conf=_probability(confidence))
    _add(equivalent, "Unicode").text = NOT_XML.sub("", text)


def _refresh_region(region: Element) -> None:
    """A region that repeats the text of its lines must not keep the old one."""
    texts = [line.findtext("{*}TextEquiv/{*}Unicode") or "" for line in region.iterchildren("{*}TextLine")]
    for element in region.findall("{*}TextEquiv/{*}Unicode") + region.findall("{*}TextEquiv/{*}PlainText"):
        element.text = "\n".join(texts)
        element.getparent().attrib.pop("conf", None)
