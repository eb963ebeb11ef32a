"""The rows of corrections.jsonl, which the proofreading page saves."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import regex

from lmdecode.datasets.manifest import CORRECTIONS_FORMAT
from lmdecode.errors import InputError
from lmdecode.pages.geometry import Box, bounds
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import UNIT

VERSION = 2
_LONGEST = 20_000  # characters; aligning two texts takes the product of their lengths
_MOST_EARLIER = 50


@dataclass(frozen=True, eq=False)
class Correction:
    id: str
    text: str
    status: Status
    """That of the text that the line began with, if all work on it was undone."""
    runs: tuple[range, ...]
    """The words that the proofreader typed or kept, with those that were typed in one place together."""
    read: str
    """What the page showed before the proofreader changed it."""
    earlier: tuple[str, ...] | None
    """The texts of the line that were saved before this one. Version 1 does not say."""
    was_accepted: bool
    """Whether the proofreader had accepted it before, or found it so."""
    time: float | None
    """Of the last change, in seconds since 1970."""
    document: str
    """The id of its page or recording."""
    path: str | None
    """The input, as `shareable_path` names it. Version 1 has its absolute path."""
    collection: str | None
    """Likewise, the collection that the input was in."""
    fingerprint: str | None
    """Of the scan or the recording."""
    line: str | None
    box: Box | None
    start: float
    end: float
    """In seconds."""
    channel: int | None
    frames: tuple[int, int] | None
    """Which frames of its utterance it is, if a long one was shown in parts."""

    @property
    def known(self) -> KnownText:
        confirmed = () if self.status is Status.ACCEPTED else tuple(at for run in self.runs for at in run)
        return KnownText(self.text, self.status, confirmed)

    @property
    def versions(self) -> list[str]:
        """Every text that the page has had for the line, any of which a file may hold."""
        return list(dict.fromkeys([self.read, *(self.earlier or ()), self.text]))


def read_corrections(path: StrPath) -> list[Correction]:
    """Every row, accepted or not. Of two for one line the newer counts, so that files can be joined."""
    found: dict[tuple[str | None, str], Correction] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            cells = json.loads(line)
        except (ValueError, RecursionError):
            cells = None
        row = correction_of(cells, f"{path}: line {number}")
        if (row.time or 0) >= (found.get((row.path, row.id), row).time or 0):
            found[row.path, row.id] = row
    if not found:
        raise InputError(f"{path}: holds no corrections")
    return list(found.values())


def correction_of(cells: object, name: str) -> Correction:
    """A row that has been parsed as JSON. `name` is what a message calls it."""
    if not isinstance(cells, dict) or cells.get("format") != CORRECTIONS_FORMAT:
        raise InputError(f"{name} is no correction; give the file that a report saved")
    if not isinstance(cells.get("version"), int) or cells["version"] > VERSION:
        raise InputError(f"{name} has the format version {cells.get('version')!r:.20}; upgrade lmdecode")
    try:
        return _correction(cells)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} lacks a value or has a faulty one ({error})") from error


def _correction(cells: Mapping[str, Any]) -> Correction:
    text, start, earlier = _text(cells["text"]), float(cells.get("offset", 0)), cells.get("earlier")
    status = Status(cells.get("status", Status.EDITED))
    if cells.get("accepted") is True or status is Status.ACCEPTED:
        status = Status.ACCEPTED if cells.get("accepted") is True else Status.EDITED
    points = np.array(cells.get("box") or cells.get("polygon") or [], np.float64).reshape(-1, 2)
    first, last = cells.get("frames") or (None, None)
    return Correction(
        id=str(cells["id"]),
        text=text,
        status=status,
        runs=_runs(text, cells.get("confirmed", ())),
        read=_text(cells["read"]),
        earlier=None if earlier is None else tuple(_text(old["text"]) for old in earlier[-_MOST_EARLIER:]),
        was_accepted=earlier is None or any(old["accepted"] for old in earlier),
        time=datetime.fromisoformat(cells["time"]).timestamp() if "time" in cells else None,
        document=str(cells.get("document", cells["id"])),
        path=_name(cells, "path"),
        collection=_name(cells, "collection"),
        fingerprint=_name(cells, "fingerprint"),
        line=_name(cells, "line"),
        box=bounds(points) if len(points) else None,
        start=start,
        end=start + float(cells.get("duration", math.inf)),
        channel=None if cells.get("channel") is None else int(cells["channel"]),
        frames=None if first is None or last is None else (int(first), int(last)),
    )


def _name(cells: Mapping[str, Any], key: str) -> str | None:
    return str(cells[key]) if cells.get(key) else None


def _text(cell: str) -> str:
    if len(text := " ".join(str.split(cell))) > _LONGEST:
        raise ValueError(f"a text of over {_LONGEST:,} characters")
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair


def _runs(text: str, ranges: Any) -> tuple[range, ...]:
    """The words that lie in each range of characters."""
    owners = np.full(len(text), -1)
    for number, (start, end) in enumerate(ranges):
        owners[int(start) : int(end)] = number
    runs: dict[int, range] = {}
    for at, unit in enumerate(regex.finditer(UNIT, text)):
        if (own := owners[unit.start() : unit.end()]).min() >= 0:
            runs[own[0]] = range(runs.get(own[0], range(at, at)).start, at + 1)
    return tuple(runs.values())
