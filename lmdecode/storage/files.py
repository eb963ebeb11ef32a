"""Reading text, and writing files and folders so that a failure leaves the old ones whole."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from lmdecode.errors import InputError

StrPath = str | os.PathLike[str]

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}  # type: ignore[dict-item]


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turn a failure to read `path` into an InputError that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text ({error.reason}); save it as UTF-8") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def paths_among(values: Iterable[Any]) -> Iterator[Path]:
    """The values that may name a file, with those inside lists and the keys of mappings."""
    for value in values:
        if isinstance(value, list | tuple | dict):
            yield from paths_among(value)
        elif isinstance(value, str | os.PathLike):
            yield Path(os.path.expanduser(value))  # noqa: PTH111


def opener(path: StrPath) -> Callable[..., IO[Any]]:
    """The `open` function for a file that may be compressed, going by its suffix."""
    return OPENERS.get(Path(path).suffix.lower(), open)


def read_lines(path: StrPath) -> Iterator[str]:
    """The lines of a UTF-8 text file, plain or compressed, without their ends."""
    with reading(path), opener(path)(path, "rt", encoding="utf-8-sig") as file:
        for line in file:
            yield line.removesuffix("\n")


def read_json(path: StrPath) -> Any:
    try:
        return json.loads("\n".join(read_lines(path)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON (line {error.lineno}: {error.msg})") from error
    except RecursionError as error:
        raise InputError(f"{path}: not valid JSON (nested too deeply)") from error


def read_versioned(path: StrPath, kind: str, version: int) -> dict[str, Any]:
    """A JSON file of ours whose "format" is `kind` and whose "version" is at most `version`."""
    content = read_json(path)
    found = content.get("format") if isinstance(content, dict) else None
    if found != kind:
        raise InputError(f"{path}: expected the format {kind!r}, found {found!r}")
    if not isinstance(content.get("version"), int) or content["version"] > version:
        raise InputError(
            f"{path}: format version {content.get('version')!r}, but this lmdecode reads up to {version}; "
            "upgrade lmdecode"
        )
    return content


def write_json(path: StrPath, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, indent=2) + "\n")


def write_text(path: StrPath, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def _beside(path: Path) -> Path:
    """A hidden, unused name in the same folder, with the same suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:8]}.tmp.{path.name[-48:]}")


def hidden_beside(path: Path, purpose: str) -> Path:
    """The name of a hidden file or folder that belongs to `path`."""
    name = path.name if len(os.fsencode(path.name)) < 200 else f"{zlib.crc32(os.fsencode(path.name)):08x}"
    return path.with_name(f".{name}.{purpose}")


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a temporary name to write to; it becomes `path` when the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{target}: exists and is not a regular file; give the name of a file to write")
    temporary = _beside(target)
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_folder(path: StrPath, marker: str) -> None:
    """Refuse a path that `atomic_folder` would refuse, before the long work that leads up to it."""
    target = Path(path)
    if target.exists() and not (
        target.is_dir() and ((target / marker).exists() or not any(target.iterdir()))
    ):
        raise InputError(f"{path}: already exists and has no {marker}; give a new or empty folder")


@contextmanager
def atomic_folder(path: StrPath, marker: str) -> Iterator[Path]:
    """Yield an empty folder to fill; it becomes `path` when the block succeeds.

    An existing folder must be empty or hold `marker`, the file that shows it to be an earlier output of the
    same kind. What it holds under other names than the new files is kept.
    """
    target = Path(path).resolve()
    check_folder(path, marker)
    temporary = _beside(target)
    temporary.mkdir()
    try:
        yield temporary
        if not target.exists():
            temporary.rename(target)
            return
        # The marker names the other files, so it moves last.
        for entry in sorted(temporary.iterdir(), key=lambda entry: entry.name == marker):
            if (target / entry.name).is_dir():
                (target / entry.name).rename(_beside(temporary / entry.name))
            entry.replace(target / entry.name)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
