"""Parsing the ALTO or PAGE XML of a page into its lines, each with its element."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.geometry import Box, Points, baseline_at, bounds, corners
from lmdecode.storage.files import StrPath
from lmdecode.text.scripts import needs_space

MAX_LINES = 10_000
MAX_POINTS = 20_000
LINE_MARK = "#"
"""Parts the id of a page from that of its line."""

Element = Any

_TRANSKRIBUS_INDEX = re.compile(r"readingOrder\s*\{[^}]*?index\s*:\s*(\d+)")


class NotAPageError(InputError):
    """Well-formed XML of another kind, such as the METS file that comes with an export."""


@dataclass(frozen=True, eq=False)
class XmlLine:
    id: str
    text: str | None
    polygon: Points
    baseline: Points
    element: Element = field(repr=False)


@dataclass(eq=False)
class XmlPage:
    path: Path
    root: Element
    lines: list[XmlLine]
    """In reading order."""
    image_name: str
    size: tuple[float, float] | None
    unit: str = "pixel"
    """That of the coordinates. ALTO may also measure in "mm10" or "inch1200"."""

    @property
    def is_alto(self) -> bool:
        return local_name(self.root) == "alto"


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse_page(content: bytes, path: StrPath) -> XmlPage:
    root = _parse(content, path)
    if local_name(root) not in ("alto", "PcGts"):
        raise NotAPageError(f"{path}: neither ALTO nor PAGE XML (its root element is <{local_name(root)}>)")
    alto = local_name(root) == "alto"
    pages = root.findall(".//{*}Page")
    if len(pages) != 1:
        raise InputError(f"{path}: describes {len(pages)} pages; give one XML file a page")
    elements = pages[0].findall(".//{*}TextLine")
    if len(elements) > MAX_LINES:
        raise InputError(f"{path}: {len(elements):,} lines is over the limit of {MAX_LINES:,} a page")
    lines, taken = [], set()
    for number, element in enumerate(elements, 1):
        key = element.get("ID" if alto else "id", "").replace(LINE_MARK, "_") or f"line_{number}"
        key = f"{key}_{number}" if key in taken else key
        taken.add(key)
        try:
            lines.append(_oriented((_alto_line if alto else _page_line)(key, element)))
        except ValueError as error:
            raise InputError(f"{path}: line {key} has faulty coordinates ({error})") from error
    if alto:
        name = root.findtext(".//{*}sourceImageInformation/{*}fileName")
    else:
        name = pages[0].get("imageFilename")
    size = _size(pages[0], ("WIDTH", "HEIGHT") if alto else ("imageWidth", "imageHeight"))
    unit = (root.findtext(".//{*}MeasurementUnit") or "pixel").strip()
    if size is None and unit != "pixel":
        raise InputError(f"{path}: measures in {unit} but gives no page size; export it with pixel units")
    return XmlPage(Path(path), root, _in_reading_order(lines, root), (name or "").strip(), size, unit)


def whole_text(page: XmlPage) -> str | None:
    """The page's text in reading order, if some of it stands on regions and not on their lines."""
    written = [line for line in page.lines if line.text]
    spoken_for = {parent for line in written for parent in line.element.iterancestors()}
    regions, nowhere = [], _points("")
    # Backwards, so that a region gives way to those inside it.
    for region in reversed(list(page.root.iter("{*}TextRegion", "{*}TableCell"))):
        if region not in spoken_for and (text := _page_text(region).strip()):
            regions.append(XmlLine("", text, nowhere, nowhere, region))
            spoken_for.update(region.iterancestors())
    if not regions:
        return None
    return "\n".join(part.text or "" for part in _in_reading_order(written + regions, page.root))


def _parse(content: bytes, path: StrPath) -> Element:
    with needs_extra("ocr", "reading ALTO and PAGE XML"):
        from lxml import etree

    # Without huge_tree, libxml2 also refuses nesting deeper than 256.
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, strip_cdata=False)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: not well-formed XML ({error.msg})") from error
    # libxml2 expands an entity inside an attribute whatever the parser's options say.
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{path}: declares XML entities, which are never resolved; remove its DOCTYPE")
    return root


def _size(page: Element, names: tuple[str, str]) -> tuple[float, float] | None:
    try:
        width, height = (float(page.get(name, 0)) for name in names)
    except ValueError:
        return None
    return (width, height) if 1 <= width < 1e9 and 1 <= height < 1e9 else None


def _points(text: str | None) -> Points:
    """Points written as "x,y x,y" or as "x y x y"."""
    values = np.array([float(value) for value in re.split(r"[\s,()]+", text or "") if value])
    if len(values) > 2 * MAX_POINTS:
        raise ValueError(f"more than {MAX_POINTS:,} points")
    if len(values) % 2 or not (np.abs(values) < 1e9).all():
        raise ValueError("not pairs of x and y")
    return values.reshape(-1, 2)


def _alto_line(key: str, element: Element) -> XmlLine:
    shape = element.find("{*}Shape/{*}Polygon")
    polygon = _points(None if shape is None else shape.get("POINTS"))
    box = [element.get(name) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
    if len(polygon) < 3 and all(box):
        (left, top), (width, height) = _points(" ".join(box))
        polygon = corners((left, top, left + width, top + height))
    # Before ALTO 4.2 the baseline is one number, its height on the page.
    baseline = element.get("BASELINE", "").strip()
    text = line_text(element)
    return XmlLine(key, text or None, polygon, _points(baseline if " " in baseline else ""), element)


def _page_points(element: Element | None) -> Points:
    if element is None:
        return _points("")
    # Before 2013, PAGE wrote an element a point.
    listed = " ".join(f"{point.get('x')},{point.get('y')}" for point in element.iterchildren("{*}Point"))
    return _points(element.get("points", listed))


def main_reading(element: Element) -> Element | None:
    """In PAGE, the TextEquiv with the lowest index."""
    readings = element.findall("{*}TextEquiv")
    return min(readings, key=lambda reading: reading.get("index", "").zfill(9), default=None)


def _page_text(element: Element) -> str:
    main = main_reading(element)
    return "" if main is None else main.findtext("{*}Unicode") or ""


def _page_line(key: str, element: Element) -> XmlLine:
    polygon, baseline = (_page_points(element.find(name)) for name in ("{*}Coords", "{*}Baseline"))
    return XmlLine(key, line_text(element) or None, polygon, baseline, element)


def line_text(line: Element) -> str:
    text = _page_text(line) or " ".join(map(_page_text, line.iterchildren("{*}Word")))
    for child in line.iterchildren("{*}String", "{*}SP", "{*}HYP"):
        # Many files leave out the SP between their words.
        name, content = local_name(child), child.get("CONTENT", "")
        text += " " * (name == "SP" or (name == "String" and needs_space(text, content))) + content
    return " ".join(text.split())


def word_box(word: Element) -> Box | None:
    try:
        if local_name(word) == "Word":
            return bounds(_page_points(word.find("{*}Coords")))
        left, top, width, height = (float(word.get(name, "")) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    except ValueError:
        return None
    return left, top, left + width, top + height


def stated_confidence(element: Element) -> float | None:
    reading = main_reading(element)
    try:
        return float(element.get("WC", "") if reading is None else reading.get("conf", ""))
    except ValueError:
        return None


def _oriented(line: XmlLine) -> XmlLine:
    """The line with a baseline that runs the way that its region, or else its page, says."""
    slope = 0.0
    # Each is the clockwise turn that would level the writing. The second is on top of the first.
    for names in (("ROTATION", "orientation"), ("readingOrientation",)):
        stated = (node.get(name) for node in (line.element, *line.element.iterancestors()) for name in names)
        slope -= math.radians(float(next(filter(None, stated), 0)))
    if not slope or not math.isfinite(slope):
        return line
    return replace(line, baseline=baseline_at(slope, line.polygon, line.baseline))


def line_words(line: Element) -> list[tuple[str, Box, float | None]]:
    """The text, box and confidence of each word that a line marks. Empty unless they all have a box."""
    words = []
    for word in line.iterchildren("{*}String", "{*}Word"):
        if (box := word_box(word)) is None:
            return []
        words.append((word.get("CONTENT") or _page_text(word), box, stated_confidence(word)))
    return [word for word in words if word[0]]


def _stated_place(element: Element) -> str:
    """A key that sorts siblings by PAGE's `index` or by Transkribus's, and those with neither last."""
    custom = _TRANSKRIBUS_INDEX.search(element.get("custom", ""))
    index = element.get("index", "").strip() or (custom[1] if custom else "")
    return index.zfill(12) if index.isdecimal() else "last"


def _walk(root: Element) -> Iterator[Element]:
    """The elements depth first, with siblings in their stated places and an ALTO block's IDNEXT after it."""
    named = {element.get("ID"): element for element in root.iter("{*}*") if element.get("ID")}
    successors = {element: named.get(element.get("IDNEXT")) for element in root.iterfind(".//*[@IDNEXT]")}
    linked = set(successors.values())
    # A circle of IDNEXT has no first block, so each linked block is also tried at the end.
    stack = [*(element for element in reversed(named.values()) if element in linked), root]
    seen = set()
    while stack:
        if (element := stack.pop()) is None or element in seen:
            continue
        seen.add(element)
        yield element
        children = [child for child in element.iterchildren("{*}*") if child not in linked]
        stack += [successors.get(element), *sorted(children, key=_stated_place)[::-1]]


def _in_reading_order(lines: list[XmlLine], root: Element) -> list[XmlLine]:
    """Lines follow the file's ReadingOrder, and what it leaves out comes last. `_walk` settles the rest."""
    ranks: dict[str | None, int] = {}
    for order in root.iter("{*}ReadingOrder"):
        for member in _walk(order):
            for name in (member.get("regionRef") or member.get("REF") or "").split():
                ranks.setdefault(name, len(ranks))
    places = {element: place for place, element in enumerate(_walk(root))}

    def rank(line: XmlLine) -> tuple[int, int]:
        names = (node.get("id") or node.get("ID") for node in (line.element, *line.element.iterancestors()))
        return next((ranks[name] for name in names if name in ranks), len(ranks)), places[line.element]

    return sorted(lines, key=rank)
