"""Documents in one of the formats, as the bytes of a reply: one file, or a ZIP archive of several."""

import io
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from lmdecode.collection.formats.table import FORMATS, Format, find_format
from lmdecode.errors import InputError
from lmdecode.records import Document
from lmdecode.server.names import safe_part
from lmdecode.server.refusals import Refusal

_MEDIA_TYPES = {
    ".jsonl": "application/jsonl; charset=utf-8",
    ".tsv": "text/tab-separated-values; charset=utf-8",
    ".vtt": "text/vtt; charset=utf-8",
    ".xml": "application/xml",
    ".pdf": "application/pdf",
    ".zip": "application/zip",
}
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Download:
    stem: str
    suffix: str
    content: Iterable[bytes]
    """It is made as it is taken."""

    @property
    def headers(self) -> dict[str, str]:
        name = quote(safe_part(self.stem) + self.suffix, safe="")
        return {
            "Content-Type": _MEDIA_TYPES.get(self.suffix, "text/plain; charset=utf-8"),
            "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        }


def format_named(name: str, field: str) -> Format:
    if (form := find_format(name)) is None:
        raise Refusal(400, f"unknown format {name!r:.40}; use {', '.join(FORMATS)}", field)
    return form


def one_file(stem: str, documents: Iterable[Document], form: Format) -> Download:
    """A page or a recording; the pages of one scan; or, in a format of rows, any number of documents."""
    content = _bound(documents, form) if form.bind else _rendered(documents, form)
    return Download(stem, form.suffix, content)


def _rendered(documents: Iterable[Document], form: Format) -> Iterator[bytes]:
    yield form.header.encode()
    for document in documents:
        # The place of a page's image is a path on the server. Its name alone goes out.
        page = document.page and replace(document.page, image_place=None)
        yield form.render(replace(document, page=page)).encode(errors="replace")


def _bound(documents: Iterable[Document], form: Format) -> Iterator[bytes]:
    pages = iter(documents)
    first = next(pages)
    layers = chain([form.render(first)], map(form.render, pages))  # the first says if it has no scan
    scan = first.page and first.page.find_image()
    assert form.bind and scan
    with tempfile.TemporaryDirectory() as folder:
        form.bind(scan, layers, target := Path(folder, "bound"))
        with target.open("rb") as file:
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def archive(stem: str, files: Iterable[Download]) -> Download:
    return Download(stem, ".zip", _zipped(files))


class _Pipe(io.RawIOBase):
    """What a ZipFile writes to. It cannot seek, so each part can be sent as soon as it is written."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written.append(bytes(data))
        return len(data)

    def drained(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def _zipped(files: Iterable[Download]) -> Iterator[bytes]:
    pipe, taken = _Pipe(), set[str]()
    with zipfile.ZipFile(pipe, "w") as zipped:
        for file in files:
            stem = "/".join(map(safe_part, file.stem.strip("/").split("/")))
            names = chain([stem + file.suffix], (f"{stem} ({number}){file.suffix}" for number in count(2)))
            name = next(name for name in names if name.casefold() not in taken)
            taken.add(name.casefold())
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.compress_type = zipfile.ZIP_STORED if file.suffix == ".pdf" else zipfile.ZIP_DEFLATED
            with zipped.open(entry, "w", force_zip64=file.suffix == ".pdf") as member:
                for block in file.content:
                    member.write(block)
                    yield pipe.drained()
    yield pipe.drained()


def begun(download: Download) -> Download:
    """With its first bytes made, so that a fault there is raised before a reply has started."""
    blocks = filter(None, download.content)
    return replace(download, content=chain([next(blocks, b"")], blocks))


def check_fits(document: Document, form: Format) -> None:
    if form.layout and document.page is None:
        raise InputError(f"{document.id}: is not a whole page, which the format {form.name} is for")
