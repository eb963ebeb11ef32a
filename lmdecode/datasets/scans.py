"""Loading an image or a page, and cutting it into lines."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lmdecode.datasets.excerpts import Cutting, Excerpt, place_of, reference_of
from lmdecode.errors import InputError
from lmdecode.pages.page import Line, Page, is_page_file, read_page
from lmdecode.pages.scans import NEEDS_SEGMENTER, is_pdf, open_scan, page_numbers
from lmdecode.records import Item, Place
from lmdecode.storage.files import reading
from lmdecode.text.known import KnownText

if TYPE_CHECKING:
    from PIL.Image import Image


def split_pages(item: Item) -> list[Item]:
    """The item as it is, or one for each page of its file."""
    if item.path is None or item.page is not None or item.names_line:
        return [item]
    try:
        numbers = page_numbers(item.path)
    except InputError:  # reported when the file's turn comes
        return [item]
    # A reference of the whole is also that of its only page.
    text = item.text if len(numbers) == 1 else None
    return [replace(item.at_page(number), text=text) for number in numbers] or [item]


def is_scan(item: Item) -> bool:
    """Whether it is a page that comes without its lines."""
    if item.names_line or (item.path and is_page_file(item.path)):
        return False
    from lmdecode.pages.images import is_page, opened

    if item.path and is_pdf(item.path):
        return True
    try:
        if item.data is not None:
            return is_page(_image(item, colour=False))
        if not item.file.is_file():  # a pipe can be read only once
            return False
        with opened(item.file, page=item.page) as image:
            return is_page(image)
    except InputError:  # reported when the file's turn comes
        return False


def is_whole_page(item: Item) -> bool:
    """Whether it is a page, with its lines or without."""
    return bool(item.path and is_page_file(item.path) and not item.names_line) or is_scan(item)


def cut_image(item: Item, cutting: Cutting) -> tuple[Page | None, list[Excerpt]]:
    """A page with an excerpt for each of its lines, or the one line that the item shows or names."""
    from lmdecode.pages.images import check_not_page  # the base install has no Pillow

    colour = cutting.prepare_line is not None
    if item.names_line:
        page, image = _named_line(item, colour)
        return None, [
            replace(_excerpts(item, page, image, cutting)[0], place=place_of(item), given=reference_of(item))
        ]
    if item.path and is_page_file(item.path):
        page = read_page(item.path)
        image = page.image(colour=colour or not page.lines)
        if cutting.segmenter and not page.lines:
            found = _segmented(page.find_image() or item.path, page.number, image, cutting)
            page = replace(found, whole_text=page.whole_text)
    elif cutting.segmenter and (not cutting.reads_lines or is_scan(item)):
        if item.path and item.page is None:
            page_numbers(item.path)  # raises what kept the file from being split
        image = _image(item, colour=True)
        page = _segmented(item.path or Path(item.name), item.page, image, cutting)
    else:
        image = _image(item, colour)  # a damaged file is reported as that
        if item.path and is_pdf(item.path):
            raise InputError(f"{item.name}: a PDF holds whole pages; {NEEDS_SEGMENTER}")
        check_not_page(image, item.name)
        return None, [_excerpt(place_of(item), item.name, image, reference_of(item), cutting)]
    return page, _excerpts(item, page, image if colour else image.convert("L"), cutting)


def line_place(item: Item, page: Page, line: Line) -> Place:
    """That of a line of the page that an item gave."""
    source = page.path if item.path else None
    in_xml = None if page.xml is None else line.id
    return Place(item.id, line.id, source, page.number, in_xml, line.polygon, line.baseline)


def line_signal(image: "Image", cutting: Cutting) -> np.ndarray:
    """The image of a line as the network takes it."""
    from lmdecode.pages.images import read_line

    return cutting.prepare_line(image) if cutting.prepare_line else read_line(image, cutting.resolution)


def _excerpt(place: Place, name: str, image: "Image", given: KnownText | None, cutting: Cutting) -> Excerpt:
    from lmdecode.pages.images import check_line_shape

    check_line_shape(image, name)
    signal = line_signal(image, cutting)
    return Excerpt(place, signal, image.width / signal.shape[-1], given)


def _excerpts(item: Item, page: Page, image: "Image", cutting: Cutting) -> list[Excerpt]:
    excerpts = []
    for index, (line, cut) in enumerate(zip(page.lines, page.cut_lines(image), strict=True)):
        place = line_place(item, page, line)
        if page.cuts[index] is None:
            excerpts.append(Excerpt(place, None, given=line.known))
        else:
            excerpts.append(_excerpt(place, f"{item.name}: line {line.id}", cut, line.known, cutting))
    return excerpts


def _image(item: Item, colour: bool) -> "Image":
    from lmdecode.pages.images import image_of

    if item.data is not None:
        return image_of(item.data, item.name, colour=colour)
    return open_scan(item.file, item.page, colour=colour)


def _segmented(path: Path, number: int | None, image: "Image", cutting: Cutting) -> Page:
    assert cutting.segmenter is not None
    try:
        lines = cutting.segmenter(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return Page(path, lines, path.name, image.size, None, number, image.size)


def _named_line(item: Item, colour: bool) -> tuple[Page, "Image"]:
    """The page with no other line than the item's."""
    with reading(item.file):
        changed = item.file.stat().st_mtime_ns
    page, image = _opened(item.file.absolute(), item.page, colour, changed)
    if page.xml is None:
        polygon, baseline = (np.zeros((0, 2)) if at is None else at for at in (item.polygon, item.baseline))
        line = Line(item.id, None, polygon, baseline)
        return replace(page, lines=[line]), image
    if lines := [line for line in page.lines if line.id == item.line]:
        return replace(page, lines=lines), image
    raise InputError(f"{item.path}: has no line with the id {item.line!r}")


@lru_cache(maxsize=1)
def _opened(path: Path, number: int | None, colour: bool, changed: int) -> tuple[Page, "Image"]:
    """The rows of one page follow one another, so the last page is kept."""
    if is_page_file(path):
        page = read_page(path)
        return page, page.image(colour=colour)
    return Page(path, [], path.name, None, None, number), open_scan(path, number, colour=colour)
