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
from contextlib import contextmanager, suppress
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


class Protected:
    """The files that a run reads, under whatever name or link."""

    def __init__(self, paths: Iterable[StrPath]) -> None:
        self._files = set(map(_identity, paths)) - {None}

    def refuse(self, target: StrPath) -> None:
        if _identity(target) in self._files:
            raise InputError(
                f"{target}: is an input, and the result would replace it; write to another place"
            )


def _identity(path: StrPath) -> object:
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            status = Path(path).stat()
            return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()
    return None


def plain_suffix(path: StrPath) -> str:
    """The suffix in lower case, looking past that of a compressed file."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in OPENERS else name.suffix


def opener(path: StrPath) -> Callable[..., IO[Any]]:
    """The `open` function for a file that may be compressed, going by its suffix."""
    return OPENERS.get(Path(path).suffix.lower(), open)


def read_lines(path: StrPath) -> Iterator[str]:
    """The lines of a UTF-8 text file, plain or compressed, without their ends."""
    with reading(path), opener(path)(path, "rt", encoding="utf-8-sig") as file:
        for line in file:
            yield line.removesuffix("\n")


def refuse_pipe(path: StrPath) -> None:
    """For a reader that goes through a file more than once, and would miss what its first pass took."""
    if Path(path).is_fifo():
        raise InputError(f"{path}: is a pipe, which can be read only once; save it to a file")


def read_json(path: StrPath) -> Any:
    """The content of a JSON file, plain or compressed."""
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
    """Write the file whole or not at all."""
    write_text(path, json.dumps(content, ensure_ascii=False, indent=2) + "\n")


def write_text(path: StrPath, text: str, *, alone: bool = False) -> None:
    """Write a UTF-8 file whole or not at all, as `atomic_file` does."""
    with atomic_file(path, alone=alone) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def _beside(path: Path, alone: bool = False) -> Path:
    """A hidden name in the same folder, with the same suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mark = f"{zlib.crc32(os.fsencode(path.name)):08x}" if alone else uuid.uuid4().hex[:8]
    return path.with_name(f".{mark}.tmp.{path.name[-48:]}")


def relative_path(path: StrPath, folder: StrPath) -> str:
    """`path` as it is seen from `folder`. A link that lies within the folder is not followed."""
    try:
        name = os.path.relpath(path, folder)
        if name.startswith(os.pardir):
            name = os.path.relpath(
                Path(path).absolute().parent.resolve() / Path(path).name, Path(folder).resolve()
            )
    except ValueError:  # on another of Windows' drives
        name = str(Path(path).absolute())
    return name.replace(os.sep, "/")


def hidden_beside(path: Path, purpose: str) -> Path:
    """The name of a hidden file or folder that belongs to `path`."""
    name = path.name if len(os.fsencode(path.name)) < 200 else f"{zlib.crc32(os.fsencode(path.name)):08x}"
    return path.with_name(f".{name}.{purpose}")


@contextmanager
def atomic_file(path: StrPath, *, alone: bool = False) -> Iterator[Path]:
    """Yield a temporary name to write to; it becomes `path` when the block succeeds.

    A link is written through, and a file that is replaced keeps its permissions. A writer that is `alone`
    always takes the same temporary name, so that the next run clears what a killed one left.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: exists and is not a regular file; give the name of a file to write")
    temporary = _beside(target, alone)
    try:
        temporary.unlink(missing_ok=True)
        if target.exists():
            temporary.touch(0o600)
        yield temporary
        inherit(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def inherit(old: Path, new: Path) -> None:
    """Pass on the permissions, and the owner and group as far as the system allows."""
    if old.exists():
        status = old.stat()
        for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
        with suppress(OSError):  # some mounts have no permissions
            shutil.copymode(old, new)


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
        _move_into(temporary, target, marker)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _move_into(source: Path, target: Path, marker: str) -> None:
    """The marker names the other files, so it moves last. A failure before that puts the old ones back."""
    entries = [entry for entry in source.iterdir() if entry.name != marker]
    aside = _beside(source / "old")
    aside.mkdir()
    try:
        for entry in entries:
            inherit(target / entry.name, entry)
            if os.path.lexists(target / entry.name):
                (target / entry.name).rename(aside / entry.name)
            entry.rename(target / entry.name)
        if (source / marker).exists():
            inherit(target / marker, source / marker)
            (source / marker).replace(target / marker)
    except BaseException:
        for entry in entries if (source / marker).exists() else ():
            if not entry.exists():
                (target / entry.name).rename(entry)
            if os.path.lexists(aside / entry.name):
                (aside / entry.name).rename(target / entry.name)
        raise
