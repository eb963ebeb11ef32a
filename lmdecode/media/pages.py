"""Pages whose lines are marked in ALTO or PAGE XML."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.media.pages_geometry import Box, Cut, Points, corners
from lmdecode.media.suffixes import IMAGE_SUFFIXES
from lmdecode.storage.files import StrPath, reading

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 64 << 20
MAX_LINES = 10_000
MAX_POINTS = 20_000
LINE_MARK = "#"
"""Parts the id of a page from that of its line."""

Element = Any


class NotAPageError(InputError):
    """Well-formed XML of another kind, such as the METS file that comes with an export."""


@dataclass(frozen=True, eq=False)
class Line:
    id: str
    text: str | None
    """None if the line has not been transcribed."""
    polygon: Points
    baseline: Points
    element: Element = field(repr=False)


@dataclass(eq=False)
class Page:
    """The lines of a page, in reading order, in the coordinates of its XML."""

    path: Path
    root: Element
    lines: list[Line]
    image_name: str
    size: tuple[float, float] | None
    """The width and height that the XML states."""
    cuts: list[Cut | None] = field(default_factory=list)
    """Where each line was cut from the image, once `cut_lines` has run."""
    _scale: Points = field(default_factory=lambda: np.ones(2))

    @property
    def is_alto(self) -> bool:
        return local_name(self.root) == "alto"

    def find_image(self) -> Path | None:
        """The image that the XML names, else one named like the XML; beside it or one folder up."""
        named = PurePosixPath(self.image_name.replace("\\", "/"))
        suffixes = [case for suffix in sorted(IMAGE_SUFFIXES) for case in (suffix, suffix.upper())]
        names = [str(named), named.name, *(self.path.stem + suffix for suffix in suffixes)]
        folders = self.path.parent, self.path.absolute().parent.parent
        return next((path for folder in folders for name in names if (path := folder / name).is_file()), None)

    def cut_lines(self) -> Iterator["Image"]:
        """A grey image for each of `lines`. One that has no area on the page is blank, with a warning."""
        from lmdecode.media.images import open_image

        path = self.find_image()
        if path is None:
            raise InputError(
                f"{self.path}: cannot find its image {self.image_name or self.path.stem!r}; "
                "put the image beside the XML file"
            )
        image = open_image(path).convert("L")
        self._scale = np.array(image.size) / (self.size or image.size)
        if not 0.9 < self._scale[0] / self._scale[1] < 1.1:
            raise InputError(
                f"{self.path}: describes a page of {'{:g} x {:g}'.format(*self.size or ())}, but {path.name} "
                f"is {image.width} x {image.height}; was the image turned or cropped after segmentation?"
            )
        self.cuts = [
            Cut.plan(line.polygon * self._scale, line.baseline * self._scale, image.size)
            for line in self.lines
        ]
        if empty := [line.id for line, cut in zip(self.lines, self.cuts, strict=True) if cut is None]:
            warnings.warn(
                f"{self.path}: {len(empty)} lines have no polygon or box inside the image, so stay unread: "
                + ", ".join(empty[:5]),
                stacklevel=2,
            )
        from PIL import Image

        for cut in self.cuts:
            yield cut.image(image) if cut else Image.new("L", (32, 32), 255)

    def box(self, cut: Cut, start: float, end: float) -> Box:
        """The box, in the XML's coordinates, of the stretch between two pixel columns of a cut line."""
        left, top, right, bottom = np.array(cut.box(start, end)) / np.tile(self._scale, 2)
        return left, top, right, bottom


def is_page_file(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".xml"


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def read_page(path: StrPath) -> Page:
    root = _parse(path)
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
            lines.append((_alto_line if alto else _page_line)(key, element))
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
    return Page(Path(path), root, _in_reading_order(lines, root), (name or "").strip(), size)


def _parse(path: StrPath) -> Element:
    with needs_extra("models", "reading ALTO and PAGE XML"):
        from lxml import etree

    with reading(path), Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a page's XML")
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


def _alto_line(key: str, element: Element) -> Line:
    shape = element.find("{*}Shape/{*}Polygon")
    polygon = _points(None if shape is None else shape.get("POINTS"))
    box = [element.get(name) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
    if len(polygon) < 3 and all(box):
        (left, top), (width, height) = _points(" ".join(box))
        polygon = corners((left, top, left + width, top + height))
    # Before ALTO 4.2 the baseline is one number, its height on the page.
    baseline = element.get("BASELINE", "").strip()
    pieces = [
        (" " if local_name(child) == "String" else "") + child.get("CONTENT", "")
        for child in element.iterchildren("{*}String", "{*}HYP")
    ]
    text = " ".join("".join(pieces).split())
    return Line(key, text or None, polygon, _points(baseline if " " in baseline else ""), element)


def _page_points(element: Element | None) -> Points:
    if element is None:
        return _points("")
    # Before 2013, PAGE wrote an element a point.
    listed = " ".join(f"{point.get('x')},{point.get('y')}" for point in element.iterchildren("{*}Point"))
    return _points(element.get("points", listed))


def _page_text(element: Element) -> str:
    """The main reading, which is the one with the lowest index."""
    readings = element.findall("{*}TextEquiv")
    main = min(readings, key=lambda reading: reading.get("index", "").zfill(9), default=None)
    return "" if main is None else main.findtext("{*}Unicode") or ""


def _page_line(key: str, element: Element) -> Line:
    text = _page_text(element) or " ".join(map(_page_text, element.iterchildren("{*}Word")))
    polygon, baseline = (_page_points(element.find(name)) for name in ("{*}Coords", "{*}Baseline"))
    return Line(key, " ".join(text.split()) or None, polygon, baseline, element)


def _in_reading_order(lines: list[Line], root: Element) -> list[Line]:
    """Lines follow the file's ReadingOrder; those that it leaves out come last, as they are in the file."""
    ranks: dict[str | None, int] = {}

    def visit(group: Element) -> None:
        for child in sorted(group.iterchildren("{*}*"), key=lambda child: child.get("index", "").zfill(9)):
            for name in (child.get("regionRef") or child.get("REF") or "").split():
                ranks.setdefault(name, len(ranks))
            visit(child)

    for order in root.iter("{*}ReadingOrder"):
        visit(order)

    def rank(line: Line) -> int:
        names = (node.get("id") or node.get("ID") for node in (line.element, *line.element.iterancestors()))
        return next((ranks[name] for name in names if name in ranks), len(ranks))

    return sorted(lines, key=rank)
