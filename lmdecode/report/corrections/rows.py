"""The corrections that a report saves, and the edits by which one changes a text."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import regex
from rapidfuzz.distance import Editop, Levenshtein

from lmdecode.errors import InputError
from lmdecode.media.pages_geometry import Points
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.scripts import UNSPACED

FORMAT, VERSION = "lmdecode-corrections", 1
UNIT = rf"{UNSPACED}\p{{M}}*|(?:(?!{UNSPACED})\S)+"
"""A pattern for `regex`: a word, or one character of a script without spaces."""
_LONGEST = 100_000  # characters; aligning two texts takes the product of their lengths


@dataclass(frozen=True, eq=False)
class Correction:
    id: str
    text: str
    read: str
    """What the report showed before the proofreader changed it."""
    accepted: bool
    document: str
    """The id of its page or recording."""
    path: Path | None
    line: str | None
    polygon: Points | None
    start: float
    end: float
    """In seconds."""

    def edits(self, present: Sequence[str]) -> list[Editop]:
        """From the units that a file has now to those of `text`.

        Unless the line is accepted, the file keeps its own words wherever the proofreader changed nothing.
        """
        wanted = units(self.text)
        edits = list(Levenshtein.editops(present, wanted))
        if self.accepted or not present:
            return edits
        touched = {_place(edit) for edit in Levenshtein.editops(units(self.read), wanted)}
        # A unit next to a new one may be aligned as a deletion, and the reverse.
        near = touched | {place + step for place in touched for step in (-1, 1)}
        return [edit for edit in edits if _place(edit) in near]


def _place(edit: Editop) -> int:
    """Unit i of the new text is at 2i + 1, and the gap before it at 2i."""
    return 2 * edit.dest_pos + (edit.tag != "delete")


def units(text: str) -> list[str]:
    return regex.findall(UNIT, text)


def read_corrections(path: StrPath) -> list[Correction]:
    """Every row, accepted or not. Of two with one id the later counts, so that files can be joined."""
    found = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            cells = json.loads(line)
        except (ValueError, RecursionError):
            cells = None
        if not isinstance(cells, dict) or cells.get("format") != FORMAT:
            raise InputError(f"{path}: line {number} is no correction; give the file that a report saved")
        if not isinstance(cells.get("version"), int) or cells["version"] > VERSION:
            raise InputError(f"{path}: format version {cells.get('version')!r}; upgrade lmdecode")
        try:
            correction = _correction(cells)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: line {number} lacks a value or has a faulty one ({error})") from error
        found[correction.id] = correction
    if not found:
        raise InputError(f"{path}: holds no corrections")
    return list(found.values())


def _correction(cells: dict[str, Any]) -> Correction:
    text, read = (" ".join(str.split(cells[key])) for key in ("text", "read"))
    if max(len(text), len(read)) > _LONGEST:
        raise ValueError(f"a text of over {_LONGEST:,} characters")
    start, polygon = float(cells.get("offset", 0)), cells.get("polygon")
    return Correction(
        id=str(cells["id"]),
        text=text,
        read=read,
        accepted=cells.get("accepted") is True,
        document=str(cells.get("document", cells["id"])),
        path=Path(cells["path"]) if cells.get("path") else None,
        line=cells.get("line"),
        polygon=np.array(polygon, np.float64).reshape(-1, 2) if polygon else None,
        start=start,
        end=start + float(cells.get("duration", math.inf)),
    )
