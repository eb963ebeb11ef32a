"""Loading an image or a page, and cutting it into lines."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lmdecode.errors import InputError
from lmdecode.pages.geometry import Points
from lmdecode.pages.page import Line, Page, is_page_file, read_page
from lmdecode.pages.scans import NEEDS_SEGMENTER, is_pdf, open_scan, page_numbers
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.records import Cutting, Excerpt, Item
from lmdecode.storage.files import reading

if TYPE_CHECKING:
    from PIL.Image import Image


def split_pages(item: Item) -> list[Item]:
    """The item as it is, or one for each page of its file."""
    if item.path is None or item.page is not None or item.extra.get("page") or _names_line(item):
        return [item]
    try:
        numbers = page_numbers(item.path)
    except InputError:  # reported when the file's turn comes
        return [item]
    # A reference of the whole is also that of its only page.
    text = item.text if len(numbers) == 1 else None
    return [replace(item.at_page(number), text=text) for number in numbers] or [item]


def cut_image(item: Item, cutting: Cutting) -> tuple[Page | None, list[Excerpt]]:
    """A page with an excerpt for each of its lines, or the one line that the item shows or names."""
    from lmdecode.pages.images import check_not_page  # the base install has no Pillow

    colour = cutting.prepare_line is not None
    if _names_line(item):
        page, image = _named_line(item, colour)
        return None, [replace(_excerpts(item, page, image, cutting)[0], id=item.id, text=item.text)]
    if item.path and is_page_file(item.path):
        page = read_page(item.path)
        image = page.image(colour=colour or cutting.segmenter is not None)
        if cutting.segmenter and not page.lines:
            page = _segmented(page.find_image() or item.path, page.number, image, cutting)
    elif cutting.segmenter:
        if item.path and _number(item) is None:
            page_numbers(item.path)  # raises what kept the file from being split
        image = _image(item, colour=True)
        page = _segmented(item.path or Path(item.name), _number(item), image, cutting)
    else:
        image = _image(item, colour)  # a damaged file is reported as that
        if item.path and is_pdf(item.path):
            raise InputError(f"{item.name}: a PDF holds whole pages; {NEEDS_SEGMENTER}")
        check_not_page(image, item.name)
        return None, [_excerpt(item.id, item.name, image, item.text, cutting)]
    return page, _excerpts(item, page, image if colour else image.convert("L"), cutting)


def line_signal(image: "Image", cutting: Cutting) -> np.ndarray:
    """The image of a line as the network takes it."""
    from lmdecode.pages.images import read_line

    return cutting.prepare_line(image) if cutting.prepare_line else read_line(image, cutting.resolution)


def _excerpt(key: str, name: str, image: "Image", text: str | None, cutting: Cutting) -> Excerpt:
    from lmdecode.pages.images import check_line_shape

    check_line_shape(image, name)
    signal = line_signal(image, cutting)
    return Excerpt(key, signal, image.width / signal.shape[-1], text=text)


def _excerpts(item: Item, page: Page, image: "Image", cutting: Cutting) -> list[Excerpt]:
    excerpts = []
    for index, (line, cut) in enumerate(zip(page.lines, page.cut_lines(image), strict=True)):
        key = item.id + LINE_MARK + line.id
        if page.cuts[index] is None:
            excerpts.append(Excerpt(key, None, text=line.text))
        else:
            excerpts.append(_excerpt(key, f"{item.name}: line {line.id}", cut, line.text, cutting))
    return excerpts


def _image(item: Item, colour: bool) -> "Image":
    from lmdecode.pages.images import image_of

    if item.data is not None:
        return image_of(item.data, item.name, colour=colour)
    return open_scan(item.file, _number(item), colour=colour)


def _segmented(path: Path, number: int | None, image: "Image", cutting: Cutting) -> Page:
    assert cutting.segmenter is not None
    return Page(path, cutting.segmenter(image), path.name, image.size, None, number, image.size)


def _number(item: Item) -> int | None:
    """The page that the item or its manifest row names. Of other files than these, the column is a note."""
    given = item.extra.get("page")
    if item.page is not None or not given or item.file.suffix.lower() not in (".pdf", ".tif", ".tiff"):
        return item.page
    if not str(given).strip().isdecimal() or not int(given):
        raise InputError(f"{item.name}: the row {item.id!r} has the page {given!r}; pages are counted from 1")
    return int(given)


def _names_line(item: Item) -> bool:
    """Whether a manifest's row stands for one line of a page: by its id in the XML, or by its polygon."""
    if item.path is None:
        return False
    return bool(item.extra.get("line") if is_page_file(item.path) else _has_polygon(item))


def _has_polygon(item: Item) -> bool:
    polygon = item.extra.get("polygon")
    return isinstance(polygon, list) or str(polygon).startswith("[")


def _named_line(item: Item, colour: bool) -> tuple[Page, "Image"]:
    """The page with no other line than the item's."""
    with reading(item.file):
        changed = item.file.stat().st_mtime_ns
    page, image = _opened(item.file.absolute(), _number(item), colour, changed)
    if page.xml is None:
        line = Line(item.id, None, _points(item, "polygon"), _points(item, "baseline"))
        return replace(page, lines=[line]), image
    if lines := [line for line in page.lines if line.id == item.extra["line"]]:
        return replace(page, lines=lines), image
    raise InputError(f"{item.path}: has no line with the id {item.extra['line']!r}")


@lru_cache(maxsize=1)
def _opened(path: Path, number: int | None, colour: bool, changed: int) -> tuple[Page, "Image"]:
    """The rows of one page follow one another, so the last page is kept."""
    if is_page_file(path):
        page = read_page(path)
        return page, page.image(colour=colour)
    return Page(path, [], path.name, None, None, number), open_scan(path, number, colour=colour)


def _points(item: Item, column: str) -> Points:
    given = item.extra.get(column) or []
    try:
        points = np.array(json.loads(given) if isinstance(given, str) else given, np.float64).reshape(-1, 2)
        return np.asarray_chkfinite(points)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{item.name}: the {column} of the row {item.id!r} is not a list of [x, y]"
        ) from error
