"""Kaldi's data folders: `wav.scp`, with the stretches of `segments` and the references of `text`."""

import re
from collections.abc import Iterator
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import read_lines

RECORDINGS, SEGMENTS, TEXTS = "wav.scp", "segments", "text"
# Commands are never run. These only unpack a file, which is read directly instead.
_UNPACKING = re.compile(
    r"(?:\S*flac(?: -[cds]+)+|\S*sph2pipe(?: -f (?:wav|rif)| -p| -c (?P<channel>[12]))+) (?P<file>[^|]+?) ?\|"
)


def kaldi_files(path: Path) -> list[Path]:
    """The lists that may be read along with `path`."""
    return [(path if path.is_dir() else path.parent) / name for name in (RECORDINGS, SEGMENTS, TEXTS)]


def read_kaldi(path: Path) -> list[Item]:
    """The utterances of the folder that `path` is or lies in. Their paths are as they are written."""
    folder = path if path.is_dir() else path.parent
    listing = path if path.suffix.lower() == ".scp" else folder / RECORDINGS
    recordings = {key: _recording(where, rest) for where, key, rest in _rows(listing)}
    texts = {key: rest for _, key, rest in _rows(folder / TEXTS)} if (folder / TEXTS).is_file() else {}
    if listing.name != RECORDINGS or not (folder / SEGMENTS).is_file():
        return [
            Item(key, file, texts.get(key), channel=channel) for key, (file, channel) in recordings.items()
        ]
    items = []
    for where, key, rest in _rows(folder / SEGMENTS):
        try:
            recording, first, last, *more = rest.split()
            start, end = (float(number.replace(",", ".")) for number in (first, last))
            if not (0 <= start < end < 1e9 or (0 <= start < 1e9 and end == -1)) or len(more) > 1:
                raise ValueError
            chosen = int(more[0]) if more else None
        except ValueError:
            raise InputError(
                f"{where}: expected an utterance's id, a recording's, a start and a later end in seconds"
            ) from None
        if recording not in recordings:
            raise InputError(f"{where}: {listing} has no recording {recording!r}")
        file, channel = recordings[recording]
        duration = None if end == -1 else round(end - start, 9)
        channel = chosen if channel is None else channel
        items.append(Item(key, file, texts.get(key), offset=start, duration=duration, channel=channel))
    return items


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each line's place for a message, its id, and the rest."""
    seen = set()
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.startswith("# "):
            key, *rest = line.split(None, 1)
            if key in seen:
                raise InputError(f"{path}: the id {key!r} occurs twice; give every row its own id")
            seen.add(key)
            yield f"{path}: line {number}", key, "".join(rest).strip()


def _recording(where: str, written: str) -> tuple[Path, int | None]:
    if not written:
        raise InputError(f"{where}: expected an id, a space and a file")
    if not written.endswith("|"):
        return Path(written.strip('"').replace("\\", "/")), None
    if not (command := _UNPACKING.fullmatch(" ".join(written.split()))):
        raise InputError(f"{where}: is a command, and none is ever run; name the audio file, in any format")
    return Path(command["file"].strip("\"'")), int(command["channel"]) - 1 if command["channel"] else None
