"""New ALTO 4.4 and PAGE 2019 files that hold a page's blocks and lines, ready to be filled with text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

import numpy as np

from lmdecode.pages.geometry import Points, bounds, corners
from lmdecode.pages.page import PAGE_MARK, Line, Page
from lmdecode.pages.xml.elements import NOT_XML, point_list
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage
from lmdecode.text.known import Provenance

Dialect = Literal["alto", "page"]

_ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
_PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_SCHEMAS = {_ALTO: "http://www.loc.gov/standards/alto/v4/alto-4-4.xsd", _PAGE: f"{_PAGE}/pagecontent.xsd"}


def empty_page(page: Page, dialect: Dialect, made: Provenance | None, language: str | None) -> XmlPage:
    from lxml import etree

    made = made or Provenance.today()
    name, space = ("alto", _ALTO) if dialect == "alto" else ("PcGts", _PAGE)
    root = etree.Element(f"{{{space}}}{name}", nsmap={None: space, "xsi": _XSI})
    root.set(f"{{{_XSI}}}schemaLocation", f"{space} {_SCHEMAS[space]}")
    size = page.size or page.pixels
    inside = [
        replace(line, polygon=line.polygon.clip(0, size), baseline=line.baseline.clip(0, size))
        for line in page.lines
    ]
    blocks = [list(lines) for _, lines in groupby(inside, key=lambda line: line.block)]
    elements = list((_alto if dialect == "alto" else _page)(root, page, blocks, made, language))
    etree.indent(root)
    lines = []
    for number, (line, element) in enumerate(zip(inside, elements, strict=True), 1):
        # Another file's ids may be no valid names, or clash with ours.
        key = line.id if page.xml is None else f"line_{number}"
        element.set("ID" if dialect == "alto" else "id", key)
        lines.append(XmlLine(key, None, _outline([line]), line.baseline, element))
    return XmlPage(page.path, root, lines, page.image_name, page.size)


def _child(parent: Element, name: str, text: str | None = None, **attributes: object) -> Element:
    values = {key: NOT_XML.sub("", str(value)) for key, value in attributes.items()}
    child = parent.makeelement(parent.tag[: parent.tag.find("}") + 1] + name, values)
    child.text = text and NOT_XML.sub("", text)
    parent.append(child)
    return child


def _image_name(page: Page) -> str:
    name = page.image_place or page.image_name
    return name if page.number is None else f"{name}{PAGE_MARK}{page.number}"


def _settings(made: Provenance, language: str | None) -> dict[str, str]:
    stated = {"models": ", ".join(made.models), "language": language}
    return {name: value for name, value in stated.items() if value}


def _outline(lines: Sequence[Line]) -> Points:
    """A line's polygon, or the box around several."""
    points = np.concatenate([line.polygon for line in lines])
    if len(lines) == 1 and len(points) > 2:
        return points
    return corners(bounds(points) if len(points) else (0, 0, 0, 0))


def _place(points: Points) -> dict[str, int]:
    left, top, right, bottom = map(round, bounds(points))
    return {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}


def _alto(
    root: Element, page: Page, blocks: list[list[Line]], made: Provenance, language: str | None
) -> Iterator[Element]:
    width, height = map(round, page.size or page.pixels)
    description = _child(root, "Description")
    _child(description, "MeasurementUnit", "pixel")
    _child(_child(description, "sourceImageInformation"), "fileName", _image_name(page))
    step = _child(description, "Processing", ID="recognition")
    _child(step, "processingDateTime", made.date)
    if settings := _settings(made, language):
        _child(step, "processingStepSettings", "; ".join(map(": ".join, settings.items())))
    software = _child(step, "processingSoftware")
    _child(software, "softwareName", "lmdecode")
    _child(software, "softwareVersion", made.version)
    sheet = _child(
        _child(root, "Layout"),
        "Page",
        ID="page",
        PHYSICAL_IMG_NR=page.number or 1,
        WIDTH=width,
        HEIGHT=height,
    )
    space = _child(sheet, "PrintSpace", HPOS=0, VPOS=0, WIDTH=width, HEIGHT=height)
    for number, lines in enumerate(blocks, 1):
        block = _child(space, "TextBlock", None, ID=f"block_{number}", **_place(_outline(lines)))
        if language:
            block.set("LANG", NOT_XML.sub("", language))
        for line in lines:
            element = _child(block, "TextLine", None, ID="", **_place(_outline([line])))
            if len(line.baseline) > 1:
                element.set("BASELINE", point_list(line.baseline).replace(",", " "))
            _child(_child(element, "Shape"), "Polygon", POINTS=point_list(_outline([line])).replace(",", " "))
            yield element


def _page(
    root: Element, page: Page, blocks: list[list[Line]], made: Provenance, language: str | None
) -> Iterator[Element]:
    width, height = map(round, page.size or page.pixels)
    metadata = _child(root, "Metadata")
    _child(metadata, "Creator", f"lmdecode {made.version}")
    for name in ("Created", "LastChange"):
        _child(metadata, name, f"{made.date}T00:00:00")
    if settings := _settings(made, language):
        labels = _child(_child(metadata, "MetadataItem", type="processingStep", value="lmdecode"), "Labels")
        for kind, value in settings.items():
            _child(labels, "Label", type=kind, value=value)
    sheet = _child(root, "Page", imageFilename=_image_name(page), imageWidth=width, imageHeight=height)
    order = _child(_child(sheet, "ReadingOrder"), "OrderedGroup", id="order") if blocks else None
    for number, lines in enumerate(blocks, 1):
        _child(order, "RegionRefIndexed", index=number - 1, regionRef=f"block_{number}")
        block = _child(sheet, "TextRegion", id=f"block_{number}")
        _child(block, "Coords", points=point_list(_outline(lines)))
        for line in lines:
            element = _child(block, "TextLine", id="")
            _child(element, "Coords", points=point_list(_outline([line])))
            if len(line.baseline) > 1:
                _child(element, "Baseline", points=point_list(line.baseline))
            yield element
        _child(_child(block, "TextEquiv"), "Unicode")
