"""Files that list inputs, as items with their stretches and channels: manifests, paths, Kaldi's lists."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lmdecode.audio.reading import AUDIO_SUFFIXES, audio_channels, audio_seconds
from lmdecode.datasets import kaldi
from lmdecode.datasets.manifest import MANIFEST_SUFFIXES, NoHeaderError, listed_file, read_manifest
from lmdecode.errors import InputError
from lmdecode.pages.suffixes import IMAGE_SUFFIXES
from lmdecode.records import Channel, Item
from lmdecode.storage.files import plain_suffix, read_lines

logger = logging.getLogger(__name__)

_PATH_LISTS = {".txt", ".lst", ".list"}
_EMISSIONS = {".npy", ".npz", ".ark"}
_LISTED = AUDIO_SUFFIXES | IMAGE_SUFFIXES | _EMISSIONS | {".xml", ".pdf"}
_ENDS = (("start", "end"), ("start_time", "end_time"), ("begin_time", "end_time"), ("begin", "end"))
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d*)?)")
_WITH_UNIT = re.compile(r"(.+?)_?[(\[_](?:(ms)|s|secs?|seconds)[)\]]?")
_PROBED_ROWS = 100
_SLACK_SECONDS = 0.5
"""For times that were rounded, and clips that were cut with a margin."""
_ROUNDING_SECONDS = 0.1
"""How far short of its file a duration may fall, by its last decimal or a codec's padding."""


def is_listing(path: Path) -> bool:
    """Whether a path lists inputs, and is neither one itself nor a folder to search."""
    if not path.is_dir():
        return _is_kaldi(path) or plain_suffix(path) in MANIFEST_SUFFIXES | _PATH_LISTS
    if not (path / kaldi.RECORDINGS).is_file():
        return False
    held = {file.suffix.lower() for file in path.rglob("*")}
    return not held & _EMISSIONS and ((path / kaldi.SEGMENTS).is_file() or not held & AUDIO_SUFFIXES)


def listing_files(path: Path) -> list[Path]:
    """A path, with the files that it stands for if it is a Kaldi list or folder."""
    return [path, *kaldi.kaldi_files(path)] if _is_kaldi(path) and is_listing(path) else [path]


def _is_kaldi(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".scp" or path.name == kaldi.SEGMENTS


def read_listing(path: Path) -> list[Item]:
    """The rows. Parts of one file that have no ids of their own go by their offsets and channels."""
    if _is_kaldi(path):
        folder = path if path.is_dir() else path.parent
        # Kaldi's paths start where its scripts run, which is above the data folder.
        return _located(kaldi.read_kaldi(path), Path(), [Path(), folder, *folder.absolute().parents])
    try:
        items = read_manifest(path)
    except NoHeaderError:
        if plain_suffix(path) not in _PATH_LISTS | {".tsv"} or not (items := list(_plain_rows(path))):
            raise
    # Common Voice keeps its recordings in clips/, and `find` prints paths from where it ran.
    items = _located(items, path.parent, [path.parent, path.parent / "clips", Path()])
    files = Counter(item.path for item in items)
    items = [_with_stretch(item, path, files[item.path] > 1) for item in items]
    ids = Counter(item.id for item in items)
    return [replace(item, id=_part_id(item)) if ids[item.id] > 1 else item for item in items]


def _plain_rows(path: Path) -> Iterator[Item]:
    """A path a line, with any text after a tab. What stands above the first path is a title."""
    begun = False
    for number, line in enumerate(read_lines(path), 1):
        written, tab, text = line.strip(" ").partition("\t")
        written = written.strip().strip("\"'")
        if not line.strip() or line.startswith("# "):
            continue
        if Path(written).suffix.lower() in _LISTED and "\t" not in text.strip():
            begun = True
            yield Item(*listed_file(path, written), text.strip() if tab else None)
        elif begun:
            raise InputError(
                f"{path}: line {number} is not the path of a recording, image or page: {line!r:.60}"
            )


def _located(items: list[Item], assumed: Path, folders: Sequence[Path]) -> list[Item]:
    """The items under the first of `folders` that holds any of them, instead of under `assumed`."""

    def under(folder: Path, item: Item) -> Item:
        inside = item.path is not None and item.path.is_relative_to(assumed)
        return replace(item, path=folder / item.file.relative_to(assumed)) if inside else item

    for folder in folders:
        with suppress(OSError, ValueError):  # a cell that cannot be a file's name
            if any(item.path and under(folder, item).file.exists() for item in items[:_PROBED_ROWS]):
                return items if folder == assumed else [under(folder, item) for item in items]
    return items


def _seconds(cell: object) -> float:
    """NaN for what is neither a number of seconds nor a time such as 1:02:03.5."""
    text = str(cell).strip().lower().removesuffix("s").strip().replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        return float(text)
    except ValueError:
        return math.nan


def _with_stretch(item: Item, manifest: Path, shared: bool) -> Item:
    """A start and end count in a `shared` or longer file. A clip's say where it was cut from."""
    if not item.extra or item.path is None or item.path.suffix.lower() in IMAGE_SUFFIXES | {".xml", ".pdf"}:
        return item

    cells, per_second = dict(item.extra), {}
    for named in filter(None, map(_WITH_UNIT.fullmatch, item.extra)):
        if named[1] not in cells:
            cells[named[1]], per_second[named[1]] = cells[named[0]], 1000 if named[2] else 1

    def parsed(column: str) -> float:
        return _seconds(cells.get(column)) / per_second.get(column, 1)

    def seconds(column: str) -> float | None:
        if (cell := cells.get(column)) is None or not str(cell).strip():
            return None
        if not 0 <= (value := parsed(column)) < math.inf:
            raise InputError(
                f"{manifest}: the {column} of {item.id!r} is {cell!r:.40}, not a number of seconds"
            )
        return value

    offset, duration = seconds("offset"), None
    ends = next((pair for pair in _ENDS if pair[0] in cells), None)
    if offset is None and ends and (shared or _holds(item.file, *map(parsed, ends))):
        offset, end = seconds(ends[0]) or 0.0, seconds(ends[1])
        if end is not None and (duration := round(end - offset, 9)) <= 0:
            raise InputError(f"{manifest}: {item.id!r} ends at {end:g} s, which is not after its start")
    # Alone, a duration only describes the file, and may be in any form.
    if duration is None and (offset is not None or 0 < parsed("duration") < math.inf):
        duration = seconds("duration")
    if shared and duration and offset is None and "offset" in cells:  # the first of a file's stretches
        offset = 0.0
    return replace(item, offset=offset, duration=duration or None, channel=_channel(item))


def seconds_to_read(item: Item, length: float) -> float | None:
    """The duration of an item's stretch in a file of `length` seconds, or None to read to the end.

    Most manifests give each whole file's duration, rounded: without an offset, 4 stands for all of 4.9 s.
    """
    if item.duration is None or item.offset is not None:
        return item.duration
    dropped_fraction = 1.0 if item.duration == int(item.duration) else 0.0
    if length < item.duration + dropped_fraction + _ROUNDING_SECONDS:
        return None
    logger.warning(
        "%s: only the first %g s of %.1f s are read, as its duration says; if that is meant, add offset 0",
        *(item.name, item.duration, length),
    )
    return item.duration


def _holds(file: Path, start: float, end: float) -> bool:
    """Whether a recording reaches `end`, and is clearly longer than the stretch."""
    with suppress(InputError):  # reported when the file's turn comes
        if 0 <= start < end and file.suffix.lower() in AUDIO_SUFFIXES:
            length = audio_seconds(file)
            return end <= length + _SLACK_SECONDS and end - start < length - _SLACK_SECONDS
    return False


def _channel(item: Item) -> Channel | None:
    """A column of this name may also hold a broadcaster's, or Kaldi's 1 for a file with one channel."""
    text = str(item.extra.get("channel")).strip().lower()
    channel = int(text) if text.isdecimal() else {"a": 0, "left": 0, "b": 1, "right": 1}.get(text)
    with suppress(InputError):  # reported when the file's turn comes
        if channel and item.file.suffix.lower() in AUDIO_SUFFIXES and audio_channels(item.file) == 1:
            return None
    return "each" if text == "each" else channel


def _part_id(item: Item) -> str:
    offset = "" if item.offset is None else f"@{item.offset:.10g}"
    return item.id + offset + ("" if item.channel is None else f"-{item.channel}")
