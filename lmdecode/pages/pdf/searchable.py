"""A searchable PDF: the scan as it is, with its text laid invisibly over it."""

import io
import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.scans import is_pdf, page_numbers
from lmdecode.storage.files import atomic_file

with needs_extra("ocr", "Writing PDF"):
    import pikepdf
    from pypdfium2 import PdfPage

    from lmdecode.pages.pdf.content import INVISIBLE, OWN_FONT, Content
    from lmdecode.pages.pdf.existing import ExistingText
    from lmdecode.pages.pdf.font import InvisibleFont
    from lmdecode.pages.pdf.layer import Placed, Run, lay, place
    from lmdecode.pages.pdf.pictures import Picture, read_picture
    from lmdecode.pages.pdf.rendering import load_page, open_pdf
    from lmdecode.pages.pdf.sheets import write_sheets
    from lmdecode.pages.pdf.tags import strip_image_tags

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = ["Run", "write_searchable"]

logger = logging.getLogger(__name__)

Pages = Iterable[tuple[int, Sequence[Run]]]

_PAGES_AT_ONCE = 25
"""PDFium keeps what it has parsed until the document is closed, so it is opened anew after this many."""


def write_searchable(scan: Path, pages: Pages, target: Path) -> None:
    """Write the whole of `scan`, a PDF or an image file, with the text of each numbered page."""
    try:
        with atomic_file(target) as temporary:
            (_from_pdf if is_pdf(scan) else _from_images)(scan, pages, temporary)
    except (pikepdf.PdfError, pikepdf.PasswordError, IndexError) as error:
        raise InputError(f"{scan}: too damaged to be copied ({error}); write another format") from error
    except OSError as error:
        cause = f"{scan}: cannot write its searchable PDF in {target.absolute().parent}"
        raise OSError(f"{cause}: {error.strerror or error}") from error


def _from_images(scan: Path, pages: Pages, target: Path) -> None:
    sheets: dict[int, int] = {}

    def pictures() -> Iterator[Picture]:
        for number in (numbers := page_numbers(scan) or [1]):
            try:
                yield read_picture(scan, number)
                sheets[number] = len(sheets)
            except InputError as error:
                if len(numbers) == 1:
                    raise
                logger.warning("%s; page %d is left out of the PDF", error, number)

    with tempfile.TemporaryFile(dir=target.parent) as file:
        write_sheets(pictures(), file)
        with pikepdf.open(file) as pdf:  # type: ignore[arg-type]
            font, written = InvisibleFont(pdf), list(pdf.pages)
            for number, runs in pages:
                if number not in sheets:
                    raise InputError(f"{scan}: has no page {number} that can be read")
                page = written[sheets[number]]
                lay(pdf, page, place(runs, [float(edge) for edge in page.mediabox]), font)
            font.finish()
            _save(pdf, target)


def _from_pdf(scan: Path, pages: Pages, target: Path) -> None:
    with pikepdf.open(scan) as pdf:
        font, written = InvisibleFont(pdf), list(pdf.pages)
        changed = strip_image_tags(pdf)
        with_text = ((number, runs) for number, runs in pages if runs)
        while batch := list(islice(with_text, _PAGES_AT_ONCE)):
            with open_pdf(scan) as document:
                for number, runs in batch:
                    shown = load_page(document, number, scan)
                    changed |= _update(pdf, written[number - 1], shown, runs, font)
                    shown.close()
        if not changed:
            shutil.copyfile(scan, target)
            return
        font.finish()
        _save(pdf, target)
        for signature in _signatures(pdf):
            logger.warning(
                "%s: the digital signature %s is not valid in the searchable copy; keep the original as well",
                scan,
                signature,
            )


def _update(
    pdf: pikepdf.Pdf, page: pikepdf.Page, shown: PdfPage, runs: Sequence[Run], font: InvisibleFont
) -> bool:
    """Replace the page's earlier OCR, and add the words that it lacks. Returns whether it changed."""
    placed = place(runs, shown.get_bbox(), shown.get_rotation())
    existing = ExistingText(shown)
    removed = any(text.hidden for text in existing.texts) and _remove_outdated(pdf, page, existing, placed)
    if lacking := existing.lacks(placed) if existing.texts else placed:
        lay(pdf, page, lacking, font)
    return removed or bool(lacking)


def _remove_outdated(
    pdf: pikepdf.Pdf, page: pikepdf.Page, existing: ExistingText, runs: list[Placed]
) -> bool:
    content = Content(page.obj)
    texts, outdated = list(content.texts()), existing.outdated(runs)
    # PDFium makes one object of each operator. Where it has parsed a damaged page otherwise, which is which
    # is unknown, and only text that calls itself invisible is safe to remove.
    if len(texts) != len(outdated):
        outdated = [text.mode == INVISIBLE for text in texts]
    for text, replaced in zip(texts, outdated, strict=True):
        may_be_turned_on = text.optional and text.mode != INVISIBLE
        text.unwanted = text.font == OWN_FONT or (replaced and not may_be_turned_on)
    return content.remove_unwanted(pdf)


def _signatures(pdf: pikepdf.Pdf) -> Iterator[str]:
    """Each signed field by its name and signer, and the signature that is in no field."""
    if "/UR3" in pdf.Root.get("/Perms", {}):
        yield "that grants usage rights"
    for field in pdf.acroform.fields:
        if field.field_type == "/Sig" and isinstance(field.value, pikepdf.Dictionary):
            signer = f" of {str(field.value.Name)!r}" if "/Name" in field.value else ""
            yield f"{field.fully_qualified_name!r}{signer}"


class _Patient(io.FileIO):
    """A file that keeps a failure for later, since qpdf ends the process if one is raised while it writes."""

    failure: OSError | None = None

    def write(self, data: "ReadableBuffer") -> int:
        whole = rest = memoryview(data).cast("B")
        try:
            while rest and self.failure is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def fileno(self) -> int:
        raise io.UnsupportedOperation("pikepdf would write to the descriptor itself")


def _save(pdf: pikepdf.Pdf, target: Path) -> None:
    file = _Patient(target, "w")
    with io.BufferedWriter(file) as buffered:
        pdf.save(buffered, encryption=pdf.is_encrypted, deterministic_id=not pdf.is_encrypted)
    if file.failure:
        raise file.failure
