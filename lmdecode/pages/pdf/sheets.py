"""A PDF with a page for each picture. It is written as they come; pikepdf would hold them all in memory."""

from collections.abc import Iterable
from typing import IO

import numpy as np

from lmdecode.pages.pdf.pictures import Picture

_COLOUR_SPACES = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}
# For each EXIF orientation, the matrix that turns an image within the unit square.
_TURNS = {
    1: [(1, 0), (0, 1), (0, 0)],
    2: [(-1, 0), (0, 1), (1, 0)],
    3: [(-1, 0), (0, -1), (1, 1)],
    4: [(1, 0), (0, -1), (0, 1)],
    5: [(0, -1), (-1, 0), (1, 1)],
    6: [(0, -1), (1, 0), (0, 1)],
    7: [(0, 1), (1, 0), (0, 0)],
    8: [(0, 1), (-1, 0), (1, 0)],
}
_CATALOGUE, _PAGE_TREE = 1, 2
"""The numbers of these objects."""


def write_sheets(pictures: Iterable[Picture], file: IO[bytes]) -> None:
    writer = _Writer(file)
    pages = [writer.add_page(picture) for picture in pictures]
    writer.finish(pages)


class _Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = {_CATALOGUE: 0, _PAGE_TREE: 0}
        self._profiles: dict[bytes, str] = {}
        file.write(b"%PDF-1.5\n")  # the first with 16-bit images

    def add_page(self, picture: Picture) -> str:
        encoding = picture.encoding.unparse().decode().removeprefix("<<").removesuffix(">>")
        size = "/Width {} /Height {}".format(*picture.pixels)
        colours = self._colour_space(picture)
        image = self._add(
            f"/Type /XObject /Subtype /Image {size} /ColorSpace {colours} {encoding}", picture.data
        )
        matrix = np.array(_TURNS.get(picture.orientation, _TURNS[1])) * picture.paper
        content = self._add("", f"q {_numbers(matrix.flat)} cm /image Do Q".encode())
        return self._add(
            f"/Type /Page /Parent {_PAGE_TREE} 0 R /MediaBox [0 0 {_numbers(picture.paper)}] "
            f"/Resources << /XObject << /image {image} >> >> /Contents {content}"
        )

    def finish(self, pages: list[str]) -> None:
        self._add(f"/Type /Catalog /Pages {_PAGE_TREE} 0 R", number=_CATALOGUE)
        self._add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=_PAGE_TREE)
        size = len(self._offsets) + 1
        rows = ["xref", f"0 {size}", "0000000000 65535 f "]
        rows += [f"{offset:010} 00000 n " for offset in self._offsets.values()]
        rows += ["trailer", f"<< /Size {size} /Root {_CATALOGUE} 0 R >>"]
        rows += ["startxref", str(self._file.tell()), "%%EOF\n"]
        self._file.write("\n".join(rows).encode())
        self._file.flush()

    def _colour_space(self, picture: Picture) -> str:
        if picture.profile is None:
            return _COLOUR_SPACES[picture.channels]
        if picture.profile not in self._profiles:
            self._profiles[picture.profile] = self._add(f"/N {picture.channels}", picture.profile)
        return f"[/ICCBased {self._profiles[picture.profile]}]"

    def _add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Write a dictionary or a stream. Returns the reference to it."""
        number = number or len(self._offsets) + 1
        self._offsets[number] = self._file.tell()
        if stream is None:
            self._file.write(f"{number} 0 obj\n<< {entries} >>\nendobj\n".encode())
        else:
            head = f"{number} 0 obj\n<< {entries} /Length {len(stream)} >>\nstream\n"
            self._file.writelines([head.encode(), stream, b"\nendstream\nendobj\n"])
        return f"{number} 0 R"


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)
