"""The corrections that a report saves, and what one makes of a text."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmdecode.errors import InputError
from lmdecode.pages.geometry import Points
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.scripts import words_of

FORMAT, VERSION = "lmdecode-corrections", 1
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

    def merged(self, present: Sequence[str]) -> list[str]:
        """The units that a file should have in the place of those it has.

        Unless the line is accepted, the file keeps its own words wherever the proofreader changed nothing.
        """
        read, wanted = words_of(self.read), words_of(self.text)
        if self.accepted or not present:
            return wanted
        in_file, in_text = _matches(read, present), _matches(read, wanted)
        origins = {new: old for old, new in in_text.items()}
        # The units that all three have part them into stretches, which are merged one by one.
        shared = [
            (at, in_file[at], in_text[at]) for at in range(len(read)) if at in in_file and at in in_text
        ]
        merged: list[str] = []
        for before, after in pairwise([(-1, -1, -1), *shared, (len(read), len(present), len(wanted))]):
            old, own, new = (range(start + 1, end) for start, end in zip(before, after, strict=True))
            if read[old.start : old.stop] == wanted[new.start : new.stop]:
                merged += present[own.start : own.stop]
            else:
                for at in new:
                    if at in origins and len(own) == len(old):
                        merged.append(present[own[origins[at] - old.start]])
                    elif at in origins and len(own) == len(new):  # it has had this correction before
                        merged.append(present[own[at - new.start]])
                    else:
                        merged.append(wanted[at])
            merged += present[own.stop : own.stop + 1]
        return merged


def _matches(source: Sequence[str], target: Sequence[str]) -> dict[int, int]:
    blocks = Levenshtein.opcodes(source, target).as_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def read_corrections(path: StrPath) -> list[Correction]:
    """Every row, accepted or not. Of two for one line the later counts, so that files can be joined."""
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
        found[correction.path, correction.id] = correction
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
