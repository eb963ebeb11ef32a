"""Reaching a TIFF's pages. Pillow parses every page before the one asked for, and in quadratic time."""

import io
import struct
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, reading

MAX_PAGES = 50_000
"""Of a TIFF or a PDF."""

_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_SHORT = 3
"""The type of an entry whose value has 16 bits."""


class _Layout(NamedTuple):
    """The `struct` formats of one kind of TIFF."""

    order: str
    offset: str
    entries: str
    header_bytes: int
    """Those that come before the offset of the first page."""


_LAYOUTS = {
    b"II*\0": _Layout("<", "I", "H", 4),
    b"MM\0*": _Layout(">", "I", "H", 4),
    b"II+\0": _Layout("<", "Q", "Q", 8),  # BigTIFF
    b"MM\0+": _Layout(">", "Q", "Q", 8),
}


class Directory(NamedTuple):
    """One image of a TIFF."""

    header: bytes
    """The start of a file in which this image would be the first."""
    is_page: bool


def directories(path: StrPath) -> list[Directory]:
    """The images of a TIFF in order. Empty for any other file."""
    with reading(path):
        status = Path(path).stat()
        return _directories(Path(path), (status.st_ino, status.st_size, status.st_ctime_ns))


def open_at(path: StrPath, number: int | None) -> BinaryIO:
    """The file, reading as though its image `number`, from 1, came first."""
    if number is None or number == 1:
        return Path(path).open("rb")
    found = directories(path)
    if not 1 <= number <= len(found):
        raise InputError(f"{path}: has {len(found) or 1} pages, so no page {number}")
    return _WithHeader(path, found[number - 1].header)


class _WithHeader(io.BufferedReader):
    def __init__(self, path: StrPath, header: bytes) -> None:
        super().__init__(io.FileIO(path))
        self._header = header

    def read(self, size: int | None = -1) -> bytes:
        header = self._header[self.tell() :]
        data = super().read(size)
        return header[: len(data)] + data[len(header) :]


@lru_cache(maxsize=4)
def _directories(path: Path, version: tuple[int, ...]) -> list[Directory]:
    found: dict[int, Directory] = {}
    with path.open("rb") as file:
        start = file.read(8)
        if (layout := _LAYOUTS.get(start[:4])) is None:
            return []
        file.seek(layout.header_bytes)
        try:
            offset = _number(file, layout.order + layout.offset)
            while offset and offset not in found:
                if len(found) == MAX_PAGES:
                    raise InputError(
                        f"{path}: has more pages than the limit of {MAX_PAGES:,}; split the file"
                    )
                header = start[: layout.header_bytes] + struct.pack(layout.order + layout.offset, offset)
                is_page, following = _read_directory(file, offset, layout)
                found[offset] = Directory(header, is_page)
                offset = following
        except InputError:
            raise
        except (struct.error, ValueError, OverflowError) as error:
            raise InputError(f"{path}: a damaged image (cut off at page {len(found) + 1})") from error
    return list(found.values())


def _read_directory(file: BinaryIO, offset: int, layout: _Layout) -> tuple[bool, int]:
    """Whether the image at `offset` is a page, and the offset of the next."""
    file.seek(offset)
    count = _number(file, layout.order + layout.entries)
    entry = struct.Struct(f"{layout.order}HH{layout.offset}{struct.calcsize('=' + layout.offset)}s")
    # Entries are sorted by tag, and no standard tag is lower than the subfile type.
    tag, kind, _, value = entry.unpack(file.read(entry.size))
    (flags,) = struct.unpack_from(layout.order + ("H" if kind == _SHORT else "I"), value)
    file.seek((count - 1) * entry.size, io.SEEK_CUR)
    following = _number(file, layout.order + layout.offset)
    return not (tag == _SUBFILE_TYPE and flags & _THUMBNAIL_OR_MASK), following


def _number(file: BinaryIO, form: str) -> int:
    return struct.unpack(form, file.read(struct.calcsize(form)))[0]
