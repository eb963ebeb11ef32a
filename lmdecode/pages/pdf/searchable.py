"""A searchable PDF: the scan as it is, with its text laid invisibly over it."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lmdecode.errors import InputError, needs_extra
from lmdecode.pages.scans import DPI, is_pdf

with needs_extra("ocr", "Writing PDF"):
    import pikepdf

    from lmdecode.pages.images import as_seen, opened
    from lmdecode.pages.pdf.font import ADVANCE, DESCENT, InvisibleFont

if TYPE_CHECKING:
    from PIL.Image import Image

logger = logging.getLogger(__name__)

_FONT = "/LmdecodeText"
_INVISIBLE = 3
"""The rendering mode of text that is neither filled nor stroked."""
_SHOWING = {"Tj", "TJ", "'", '"'}
_EXIF_TURN = 0x112
# For each /Rotate: the top left corner of the page as it is shown, and its two edges, in shares of its box.
_SHOWN = {
    0: [(0, 1), (1, 0), (0, -1)],
    90: [(0, 0), (0, 1), (1, 0)],
    180: [(1, 0), (-1, 0), (0, 1)],
    270: [(1, 1), (0, -1), (-1, 0)],
}


class Run(NamedTuple):
    """Characters from left to right, in a rectangle that is measured in shares of the page as it is shown."""

    text: str
    corner: Sequence[float]
    """The bottom left one."""
    along: Sequence[float]
    up: Sequence[float]


def write_searchable(scan: Path, pages: Iterable[tuple[int, Sequence[Run]]], target: Path) -> None:
    """Write `scan`, a PDF or an image file, with the text of each numbered page."""
    try:
        with ExitStack() as stack:
            if is_pdf(scan):
                pdf = stack.enter_context(pikepdf.open(scan))
            else:
                pages = list(pages)
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lmdecode-")))
                pdf = stack.enter_context(_of_images(scan, [number for number, _ in pages], folder))
                pages = enumerate((runs for _, runs in pages), 1)
            font, sheets = InvisibleFont(pdf), list(pdf.pages)
            typeset = [number for number, runs in pages if not _lay(pdf, sheets[number - 1], runs, font)]
            font.finish()
            pdf.save(target, encryption=pdf.is_encrypted, deterministic_id=not pdf.is_encrypted)
    except (pikepdf.PdfError, pikepdf.PasswordError, IndexError) as error:
        raise InputError(f"{scan}: too damaged to be copied ({error}); write another format") from error
    if typeset:
        logger.warning("%s: %d pages have visible text of their own, and get none added", scan, len(typeset))


def _of_images(scan: Path, numbers: Sequence[int], folder: Path) -> pikepdf.Pdf:
    """A PDF with a page for each of those images of the file. It is built on disk, a page at a time."""
    sheets = [folder / f"{number}.pdf" for number in numbers]
    with opened(scan) as source:
        for number, sheet in zip(numbers, sheets, strict=True):
            source.seek(number - 1)
            plain = source.mode in ("L", "RGB") and source.getexif().get(_EXIF_TURN, 1) == 1
            original = source.format == "JPEG" and plain
            _save_sheet(source, sheet)
    # Pillow's own appending goes through all the earlier pages for each new one.
    joined = folder / "joined.pdf"
    files = [{"file": str(sheet)} for sheet in sheets]
    pikepdf.Job({"empty": "", "pages": files, "deterministicId": "", "outputFile": str(joined)}).run()
    pdf = pikepdf.open(joined)
    if original:
        pdf.pages[0].Resources.XObject.image.write(scan.read_bytes(), filter=pikepdf.Name.DCTDecode)
    return pdf


def _save_sheet(source: "Image", path: Path) -> None:
    # Cameras and screens state 72 or 96 whatever they show.
    dpi = float(source.info.get("dpi", (0, 0))[0])
    options: dict[str, Any] = {"resolution": dpi if dpi >= 100 else DPI}
    options |= dict.fromkeys(("title", "creationDate", "modDate"))
    image = as_seen(source, colour=True)
    if source.mode == "1":
        image.convert("1").save(path, **options)
    else:
        image.save(path, quality=90, **options)


def _lay(pdf: pikepdf.Pdf, page: pikepdf.Page, runs: Sequence[Run], font: InvisibleFont) -> bool:
    """Put `runs` in the place of the page's invisible text. False if it is typeset, and so needs none."""
    if not runs:
        return True
    if _strip_invisible(pdf, page.obj, set()) > sum(len(run.text) for run in runs) / 2:
        return False
    page.add_resource(font.font, pikepdf.Name.Font, pikepdf.Name(_FONT))
    page.contents_add(b"q\n", prepend=True)
    rows = ["\nQ q BT", f"{_INVISIBLE} Tr", *_operators(page, runs, font), "ET Q\n"]
    page.contents_add("\n".join(rows).encode())
    return True


def _operators(page: pikepdf.Page, runs: Sequence[Run], font: InvisibleFont) -> Iterator[str]:
    boxes = np.sort(
        [np.reshape([float(edge) for edge in box], (2, 2)) for box in (page.mediabox, page.cropbox)], 1
    )
    low, high = boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)
    shown = np.array(_SHOWN[int(page.obj.get("/Rotate", 0)) // 90 % 4 * 90]) * (high - low)
    for run in runs:
        corner, along, up = np.array([run.corner, run.along, run.up]) @ shown[1:]
        size, length = np.hypot(*up), np.hypot(*along)
        matrix = [*along / length, *up / size, *low + shown[0] + corner + DESCENT * up]
        stretch = 100 * length / (size * ADVANCE * len(run.text))
        numbers = " ".join(f"{value:.4f}" for value in matrix)
        yield f"{_FONT} {size:.3f} Tf {stretch:.3f} Tz {numbers} Tm {font.encode(run.text)} Tj"


def _strip_invisible(pdf: pikepdf.Pdf, owner: Any, seen: set[tuple[int, int]]) -> int:
    """Remove earlier OCR from a page or a form, which would double each word. Returns the visible bytes."""
    resources = owner.get("/Resources", {})
    forms = (form for _, form in resources.get("/XObject", {}).items() if isinstance(form, pikepdf.Stream))
    visible = 0
    for form in forms:
        if form.get("/Subtype") == "/Form" and form.objgen not in seen:
            seen.add(form.objgen)
            visible += _strip_invisible(pdf, form, seen)
    if "/Font" not in resources:
        return visible
    instructions = pikepdf.parse_content_stream(owner)
    kept, modes = [], [0]
    for instruction in instructions:
        operator = str(instruction.operator)
        if operator == "q":
            modes.append(modes[-1])
        elif operator == "Q" and len(modes) > 1:
            modes.pop()
        elif operator == "Tr":
            modes[-1] = int(instruction.operands[0])
        elif operator in _SHOWING and modes[-1] == _INVISIBLE:
            continue
        elif operator in _SHOWING:
            shown = instruction.operands[-1] if operator == "TJ" else instruction.operands
            visible += sum(len(bytes(part)) for part in shown if isinstance(part, pikepdf.String))
        kept.append(instruction)
    if len(kept) < len(instructions):
        content = pikepdf.unparse_content_stream(kept)
        if isinstance(owner, pikepdf.Stream):
            owner.write(content)
        else:
            owner.Contents = pdf.make_stream(content)
    return visible
