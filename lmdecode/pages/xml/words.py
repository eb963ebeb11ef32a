"""The words of a line as elements, behind one face for ALTO's `String` and PAGE's `Word`."""

from itertools import count

from lmdecode.pages.geometry import Box, corners
from lmdecode.pages.xml.elements import NOT_XML, add, point_list, remove
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage, local_name, main_reading

_AFTER_TEXT = ("{*}TextStyle", "{*}UserDefined", "{*}Labels")
"""What PAGE's schema puts after the words and the text of a line."""


class WordIds:
    """Ids for new words that no element of the page has."""

    def __init__(self, page: XmlPage) -> None:
        self._taken = set(page.root.xpath("//@ID | //@id"))

    def new(self, line: XmlLine) -> str:
        name = next(name for number in count(1) if (name := f"{line.id}_w{number}") not in self._taken)
        self._taken.add(name)
        return name


def add_word(line: XmlLine, alto: bool, key: str, before: Element | None = None) -> Element:
    """An empty word before another, or else after the last."""
    if alto:
        return add(line.element, "String", before, ID=key, CONTENT="")
    if before is None:
        before = next(line.element.iterchildren("{*}TextEquiv", *_AFTER_TEXT), None)
    word = add(line.element, "Word", before, id=key)
    add(word, "Coords")
    return word


def _is_alto(element: Element) -> bool:
    return local_name(element) in ("String", "HYP") or "CONTENT" in element.attrib


def text_of(element: Element) -> str:
    if _is_alto(element):
        return element.get("CONTENT", "")
    reading = main_reading(element)
    return "" if reading is None else reading.findtext("{*}Unicode") or ""


def set_text(element: Element, text: str) -> None:
    """Of a word or a glyph, or of a line or a region of PAGE. Its other readings stay."""
    text = NOT_XML.sub("", text)
    if _is_alto(element):
        element.set("CONTENT", text)
        return
    if (reading := main_reading(element)) is None:
        reading = add(element, "TextEquiv", next(element.iterchildren(*_AFTER_TEXT), None))
    if reading.find("{*}Unicode") is None:
        add(reading, "Unicode")
    for spelling in reading.iterchildren("{*}PlainText", "{*}Unicode"):
        spelling.text = text


def set_confidence(element: Element, confidence: float | None) -> None:
    holder, name = (element, "WC") if _is_alto(element) else (main_reading(element), "conf")
    if holder is None:
        return
    if confidence is None:
        holder.attrib.pop(name, None)
    else:
        holder.set(name, f"{confidence:.4f}")


def set_box(word: Element, box: Box) -> None:
    if not _is_alto(word):
        for outline in word.iterchildren("{*}Coords"):
            outline.set("points", point_list(corners(box)))
        return
    left, top, right, bottom = map(round, box)
    for name, value in (("HPOS", left), ("VPOS", top), ("WIDTH", right - left), ("HEIGHT", bottom - top)):
        word.set(name, str(value))
    for shape in word.findall("{*}Shape"):
        remove(shape)
