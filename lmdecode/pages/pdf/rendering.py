"""Drawing a PDF's pages with PDFium, as a viewer shows them."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.resolution import DPI
from lmdecode.storage.files import StrPath, reading

with needs_extra("ocr", "Reading PDF"):
    import pypdfium2
    from pypdfium2 import PdfDocument, PdfImage, PdfMatrix, PdfObject, PdfPage, raw

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 7000
"""The most pixels that a PDF's page is drawn with, either way: A2 at 300 dots an inch."""
POINTS_PER_INCH = 72
_INSET = 0.05
"""In pixels: more than an error of rounding, and too little to see."""

# PDFium may not be entered by two threads at once, even for different documents.
_PDFIUM = threading.RLock()


@contextmanager
def open_pdf(path: StrPath) -> Iterator[PdfDocument]:
    """The document. A fault that shows while it is in use becomes an InputError."""
    with reading(path):
        file = Path(path).open("rb")  # noqa: SIM115
    try:
        with file, _PDFIUM, PdfDocument(file) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(
                f"{path}: the PDF is encrypted; save a copy without its password, as "
                "`qpdf --decrypt --password=PASSWORD IN.pdf OUT.pdf` does"
            ) from error
        raise InputError(f"{path}: not a PDF, or a damaged one ({str(error).rstrip('.')})") from error


def load_page(document: PdfDocument, number: int, path: StrPath) -> PdfPage:
    """The page with that number, from 1."""
    if not 1 <= number <= len(document):
        raise InputError(f"{path}: has {len(document)} pages, so no page {number}")
    page = document[number - 1]
    if min(page.get_size()) <= 0:
        raise InputError(f"{path}: page {number} shows nothing, as its CropBox lies outside its MediaBox")
    return page


def draw_page(path: StrPath, number: int, *, colour: bool) -> "Image":
    """A page with its annotations and filled form fields."""
    # PDFium keeps what it has parsed until the document is closed, so each page opens it anew.
    with open_pdf(path) as document:
        _show_form_fields(document)
        page = load_page(document, number, path)
        scan, scale = _only_image(page), 0.0
        if scan is not None:
            scale = _own_scale(scan)
            _pull_in(scan)
        if scan is None or _has_fields(page):
            scale = max(scale, DPI / POINTS_PER_INCH * _user_unit(path, number))
        scale = min(scale, MAX_SIDE / max(page.get_size()))
        # PDFium rounds sizes up, and one pixel too many would blur the whole scan.
        bitmap = page.render(scale=scale * (1 - 1e-6), grayscale=not colour)
        return bitmap.to_pil().convert("RGB" if colour else "L")


def drawn_objects(page: PdfPage) -> Iterator[tuple[PdfObject, PdfMatrix]]:
    """Texts, images and paths in the order of drawing, each with the matrix from its form to the page."""
    matrices = [PdfMatrix()]
    for each in page.get_objects():
        del matrices[each.level + 1 :]
        if each.type == raw.FPDF_PAGEOBJ_FORM:
            matrices.append(each.get_matrix().multiply(matrices[-1]))
        else:
            yield each, matrices[-1]


def is_invisible_text(drawn: PdfObject) -> bool:
    return raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE


def _show_form_fields(document: PdfDocument) -> None:
    """As `init_forms` does, but without tinting the fields, or a warning on each page of an XFA form."""
    if document.get_formtype() != raw.FORMTYPE_NONE:
        settings = raw.FPDF_FORMFILLINFO(version=2)
        if environment := raw.FPDFDOC_InitFormFillEnvironment(document, settings):
            document.formenv = pypdfium2.PdfFormEnv(environment, settings)


def _only_image(page: PdfPage) -> PdfImage | None:
    """The scan, if the page has nothing else. What is drawn beside it, such as a mask, may be finer."""
    objects = [each for each, _ in drawn_objects(page) if not is_invisible_text(each)]
    if len(objects) != 1 or objects[0].type != raw.FPDF_PAGEOBJ_IMAGE or objects[0].level:
        return None
    return objects[0] if min(_sides(objects[0])) > 0 and min(objects[0].get_px_size()) > 0 else None


def _sides(image: PdfImage) -> tuple[float, float]:
    placed = image.get_matrix()
    return math.hypot(placed.a, placed.b), math.hypot(placed.c, placed.d)


def _own_scale(image: PdfImage) -> float:
    """Pixels a unit, whatever size of paper the PDF claims. A fax is finer across than down."""
    return max(pixels / side for pixels, side in zip(image.get_px_size(), _sides(image), strict=True))


def _pull_in(image: PdfImage) -> None:
    """An edge that rounding puts just over a pixel's has PDFium stretch the image by one, and blur it."""
    across, down = (_INSET / pixels for pixels in image.get_px_size())
    image.set_matrix(PdfMatrix(1 - 2 * across, 0, 0, 1 - 2 * down, across, down).multiply(image.get_matrix()))


def _has_fields(page: PdfPage) -> bool:
    """Whether text may be typed on top of the scan, in a form field or a note."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
            return True
    return False


def _user_unit(path: StrPath, number: int) -> float:
    """The points in one unit of a page. PDFium takes it for 1."""
    status = Path(path).stat()
    return _user_units(Path(path), (status.st_ino, status.st_size, status.st_ctime_ns)).get(number, 1)


@lru_cache(maxsize=4)
def _user_units(path: Path, version: tuple[int, ...]) -> dict[int, float]:
    with needs_extra("ocr", "Reading PDF"):
        import pikepdf
    try:
        with pikepdf.open(path) as pdf:
            units = {number: float(page.get("/UserUnit", 1)) for number, page in enumerate(pdf.pages, 1)}
    except (pikepdf.PdfError, pikepdf.PasswordError, TypeError, ValueError):
        return {}  # PDFium reads some damaged files that qpdf does not
    return {number: unit for number, unit in units.items() if unit > 0}
