"""A page as its lines and their geometry, whether its XML marks them or a segmenter found them."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from lmdecode.errors import InputError
from lmdecode.pages.geometry import Box, Cut, Points
from lmdecode.pages.resolution import in_proportion
from lmdecode.pages.suffixes import IMAGE_SUFFIXES
from lmdecode.pages.xml.authorship import known_texts
from lmdecode.pages.xml.image_note import noted_image
from lmdecode.pages.xml.parsing import parse_page, whole_text
from lmdecode.storage.files import StrPath, reading, relative_path
from lmdecode.text.known import KnownText, Status

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 64 << 20
PAGE_MARK = "#page="
"""In the name of an XML file's image, it parts a PDF or TIFF from the number of its page."""


@dataclass(frozen=True, eq=False)
class Line:
    id: str
    text: str | None
    """None if the line has not been transcribed."""
    polygon: Points
    baseline: Points
    block: int = 0
    """Lines of one paragraph, column or region share this number."""
    status: Status = Status.REFERENCE
    """Who wrote the text."""
    confirmed: tuple[int, ...] = ()
    """In an edited text, the words that a proofreader typed or kept."""

    @property
    def known(self) -> KnownText | None:
        """Also for a line that a proofreader has emptied."""
        known = KnownText(self.text or "", self.status, self.confirmed)
        return known if known.text or known.proofread else None

    @property
    def reference(self) -> str | None:
        """The text, if a person made or accepted it."""
        known = self.known
        return known.text if known and known.checked else None


@dataclass(frozen=True, eq=False)
class Page:
    """The lines of a page in reading order, in the coordinates of its XML or else the pixels of its scan."""

    path: Path
    """The XML, or else the scan."""
    lines: Sequence[Line]
    image_name: str
    size: tuple[float, float] | None
    """The width and height in the lines' coordinates, if they are known."""
    xml: bytes | None = field(default=None, repr=False)
    number: int | None = None
    """Which page of a PDF or TIFF it is, from 1."""
    image_size: tuple[int, int] | None = None
    """The image's pixels. If they are not given, the image is opened when they are needed."""
    whole_text: str | None = field(default=None, repr=False)
    """All the text of XML that has some on its regions, where the lines do not tell it.

    None if a machine wrote any of the lines.
    """
    image_place: str | None = None
    """The path of the image from the folder of the XML, where its name alone does not lead there."""

    def find_image(self) -> Path | None:
        """The scan; or the image that the XML names, else one named like it, beside it or one folder up."""
        if self.xml is None:
            return self.path if self.path.is_file() else None
        named = PurePosixPath(self.image_name.replace("\\", "/"))
        suffixes = [case for suffix in sorted(IMAGE_SUFFIXES) for case in (suffix, suffix.upper())]
        names = [str(named), named.name, *(self.path.stem + suffix for suffix in suffixes)]
        if self.image_place and (path := self.path.parent / self.image_place).is_file():
            return path
        folders = self.path.parent, self.path.absolute().parent.parent
        return next((path for folder in folders for name in names if (path := folder / name).is_file()), None)

    def seen_from(self, folder: Path) -> "Page":
        """The page as XML in `folder` must describe it, to find its image."""
        if (image := self.find_image()) is None:
            return self
        pixels = vars(self).get("pixels", self.image_size)
        return replace(self, image_place=relative_path(image, folder), image_size=pixels)

    def image(self, *, colour: bool = False) -> "Image":
        """The whole page, grey unless `colour`. A point of a line is at `point * scale` in it."""
        from lmdecode.pages.scans import open_scan

        if (path := self.find_image()) is None:
            raise InputError(
                f"{self.path}: cannot find its image {self.image_name or self.path.stem!r}; "
                "put the image beside the XML file"
            )
        return open_scan(path, self.number, colour=colour)

    @cached_property
    def pixels(self) -> tuple[int, int]:
        return self.image_size or self.image().size

    @cached_property
    def scale(self) -> Points:
        """The image's pixels for each unit of the lines' coordinates, across and down."""
        scale = np.array(self.pixels) / (self.size or self.pixels)
        if not 0.9 < scale[0] / scale[1] < 1.1:
            raise InputError(
                f"{self.path}: describes a page of {'{:g} x {:g}'.format(*self.size or ())}, but its image "
                f"is {'{} x {}'.format(*self.pixels)}; was the image turned or cropped after segmentation?"
            )
        return scale

    @cached_property
    def cuts(self) -> list[Cut | None]:
        """Where each line lies in the image. None for one that has no area there."""
        scale = self.scale
        return [Cut.plan(line.polygon * scale, line.baseline * scale, self.pixels) for line in self.lines]

    def cut_lines(self, image: "Image | None" = None) -> Iterator["Image"]:
        """Each line from `image`, or else in grey. One with no area on the page is blank, with a warning."""
        from PIL import Image

        image = image or self.image()
        vars(self).setdefault("pixels", image.size)  # spares opening the image again
        if empty := [line.id for line, cut in zip(self.lines, self.cuts, strict=True) if cut is None]:
            warnings.warn(
                f"{self.path}: {len(empty)} lines have no polygon or box inside the image, so stay unread: "
                + ", ".join(empty[:5]),
                stacklevel=2,
            )
        for cut in self.cuts:
            yield in_proportion(cut.image(image), cut.axes, image) if cut else Image.new("L", (32, 32), 255)

    def box(self, cut: Cut, start: float, end: float) -> Box:
        """The box, in the lines' coordinates, of the stretch between two pixel columns of a cut line."""
        left, top, right, bottom = np.array(cut.box(start, end)) / np.tile(self.scale, 2)
        return left, top, right, bottom


def is_page_file(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".xml"


def read_page(path: StrPath) -> Page:
    """The page that an ALTO or PAGE file describes."""
    with reading(path), Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a page's XML")
    parsed = parse_page(content, path)
    blocks: dict[object, int] = {}
    lines = [
        Line(
            line.id,
            line.text,
            line.polygon,
            line.baseline,
            blocks.setdefault(line.element.getparent(), len(blocks)),
            known.status,
            known.confirmed,
        )
        for line, known in zip(parsed.lines, known_texts(parsed), strict=True)
    ]
    name, mark, number = parsed.image_name.rpartition(PAGE_MARK)
    numbered = bool(mark) and number.isdecimal()
    return Page(
        Path(path),
        lines,
        name if numbered else parsed.image_name,
        parsed.size,
        content,
        int(number) if numbered else None,
        whole_text=None if any(line.text and not line.reference for line in lines) else whole_text(parsed),
        image_place=noted_image(content),
    )
