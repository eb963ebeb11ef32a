"""The pages of a scan: an image, a TIFF of several, or a PDF. One page is in memory at a time."""

from pathlib import Path
from typing import TYPE_CHECKING

from lmdecode.errors import InputError
from lmdecode.pages.tiff import MAX_PAGES, directories
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from PIL.Image import Image

NEEDS_SEGMENTER = "find its lines with `lmdecode transcribe --format alto`"


def is_pdf(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".pdf"


def page_numbers(path: StrPath) -> list[int]:
    """The pages of a PDF, or of a TIFF that has several, from 1. Empty for a single image."""
    if is_pdf(path):
        from lmdecode.pages.pdf.rendering import open_pdf

        with open_pdf(path) as document:
            count = len(document)
        if count > MAX_PAGES:
            raise InputError(f"{path}: {count:,} pages is over the limit of {MAX_PAGES:,}; split the file")
        return list(range(1, count + 1))
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        return []
    images = directories(path)
    return [number for number, image in enumerate(images, 1) if image.is_page and len(images) > 1]


def open_scan(path: StrPath, number: int | None = None, *, colour: bool = False) -> "Image":
    """A page as it is seen, grey unless `colour`."""
    if is_pdf(path):
        from lmdecode.pages.pdf.rendering import draw_page

        return draw_page(path, number or 1, colour=colour)
    from lmdecode.pages.images import open_image

    return open_image(path, page=number, colour=colour)
