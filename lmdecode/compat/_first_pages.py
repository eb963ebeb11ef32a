"""`lmdecode.formats.pages` of the first release, whose `Page` held its XML tree and could be changed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lmdecode.media import pages
from lmdecode.media.pages import MAX_BYTES, is_page_file
from lmdecode.media.pages_geometry import Box, Cut
from lmdecode.media.pages_xml import (
    LINE_MARK,
    MAX_LINES,
    MAX_POINTS,
    Element,
    NotAPageError,
    XmlPage,
    local_name,
    parse_page,
)
from lmdecode.media.pages_xml import XmlLine as Line
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = [
    "LINE_MARK", "MAX_BYTES", "MAX_LINES", "MAX_POINTS", "Element", "Line", "NotAPageError", "Page",
    "is_page_file", "local_name", "read_page",
]  # fmt: skip


@dataclass(eq=False)
class Page(XmlPage):
    cuts: list[Cut | None] = field(default_factory=list)

    def _record(self) -> pages.Page:
        lines = [pages.Line(line.id, line.text, line.polygon, line.baseline) for line in self.lines]
        return pages.Page(self.path, lines, self.image_name, self.size, xml=b"")

    def find_image(self) -> Path | None:
        return self._record().find_image()

    def cut_lines(self) -> Iterator["Image"]:
        self._cut = self._record()
        images = list(self._cut.cut_lines())
        self.cuts = self._cut.cuts
        yield from images

    def box(self, cut: Cut, start: float, end: float) -> Box:
        return self._cut.box(cut, start, end)


def read_page(path: StrPath) -> Page:
    return Page(**vars(parse_page(pages.read_page(path).xml or b"", path)))
