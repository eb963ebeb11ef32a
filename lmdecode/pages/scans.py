"""The pages of a scan: an image, a TIFF of several, or a PDF. One page is in memory at a time."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath, reading

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 50_000
DPI = 300
"""For a PDF's page that is not one scanned image."""
MAX_SIDE = 7000
"""The most pixels that a PDF's page is drawn with, either way: A2 at 300 dots an inch."""
NEEDS_SEGMENTER = "find the lines with --segmenter DET.onnx (a PaddleOCR text detector) or --segmenter kraken"

_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
# PDFium may not be entered by two threads at once, even for different documents.
_PDFIUM = threading.RLock()


def is_pdf(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".pdf"


def page_numbers(path: StrPath) -> list[int]:
    """The pages of a PDF, or of a TIFF that has several, from 1. Empty for a single image."""
    if is_pdf(path):
        with open_pdf(path) as document:
            return list(range(1, _checked(len(document), path) + 1))
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        return []
    from lmdecode.pages.images import opened

    numbers = []
    with opened(path) as image:
        count = _checked(getattr(image, "n_frames", 1), path) if image.format == "TIFF" else 1
        for index in range(count if count > 1 else 0):
            image.seek(index)
            if not image.getexif().get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK:
                numbers.append(index + 1)
    return numbers


def _checked(count: int, path: StrPath) -> int:
    if count > MAX_PAGES:
        raise InputError(f"{path}: {count:,} pages is over the limit of {MAX_PAGES:,}; split the file")
    return count


def open_scan(path: StrPath, number: int | None = None, *, colour: bool = False) -> "Image":
    """A page as it is seen, grey unless `colour`."""
    from lmdecode.pages.images import open_image

    if not is_pdf(path):
        return open_image(path, page=number, colour=colour)
    # PDFium keeps what it has parsed until the document is closed, so each page opens it anew.
    with open_pdf(path) as document:
        if not 1 <= (number or 1) <= len(document):
            raise InputError(f"{path}: has {len(document)} pages, so no page {number}")
        page = document[(number or 1) - 1]
        # PDFium rounds sizes up, and one pixel too many would blur the whole scan.
        bitmap = page.render(scale=_scale(page) * (1 - 1e-6), grayscale=not colour)
        return bitmap.to_pil().convert("RGB" if colour else "L")


@contextmanager
def open_pdf(path: StrPath) -> Iterator[Any]:
    """A `pypdfium2.PdfDocument`. A fault that shows while it is in use becomes an InputError."""
    with needs_extra("ocr", "Reading PDF"):
        import pypdfium2
    with reading(path):
        file = Path(path).open("rb")  # noqa: SIM115
    try:
        with file, _PDFIUM, pypdfium2.PdfDocument(file) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise InputError(
                f"{path}: the PDF is encrypted; save a copy without its password, as "
                "`qpdf --decrypt --password=PASSWORD IN.pdf OUT.pdf` does"
            ) from error
        raise InputError(f"{path}: not a PDF, or a damaged one ({str(error).rstrip('.')})") from error


def _scale(page: Any) -> float:
    """Pixels a point. A scan is drawn at its own resolution, whatever size of paper the PDF claims."""
    from pypdfium2 import raw

    width, height = page.get_size()
    objects = [
        each
        for each in page.get_objects()
        if each.type != raw.FPDF_PAGEOBJ_FORM
        and raw.FPDFTextObj_GetTextRenderMode(each) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    ]
    scale = DPI / 72
    # Anything drawn beside the image, such as a mask of the text, may be finer than it is.
    if len(objects) == 1 and objects[0].type == raw.FPDF_PAGEOBJ_IMAGE and not objects[0].level:
        left, bottom, right, top = objects[0].get_bounds()
        if (area := (right - left) * (top - bottom)) > 0:
            scale = math.sqrt(math.prod(objects[0].get_px_size()) / area) or scale
    return min(scale, MAX_SIDE / max(width, height))
