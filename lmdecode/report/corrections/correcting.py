"""The run of `correct`: finding the files that corrections belong to, and rewriting them."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.inputs.finding import walk
from lmdecode.pipeline.progress import some
from lmdecode.report.corrections.pages import corrected_page
from lmdecode.report.corrections.rows import Correction, read_corrections
from lmdecode.report.corrections.subtitles import corrected_subtitles
from lmdecode.storage.files import StrPath, atomic_file, write_text

Corrector = Callable[[Path, Sequence[Correction]], tuple[str | None, list[Correction]]]

_CORRECTORS: dict[str, Corrector] = {
    ".xml": corrected_page,
    ".srt": corrected_subtitles,
    ".vtt": corrected_subtitles,
}
BACKUP_SUFFIX = ".orig"

logger = logging.getLogger(__name__)


def correct(
    corrections: StrPath, files: StrPath | Iterable[StrPath] = (), *, output: StrPath | None = None
) -> list[Path]:
    """Write the corrections that a report saved into ALTO, PAGE or subtitles, and return the files written.

    `files` are files or folders, by default the XML that the report was made from. They are changed in place,
    and the first version of each is kept as NAME.orig. With `output`, a file or a folder, copies go there.
    """
    rows = read_corrections(corrections)
    targets = dict(
        _targets([files] if isinstance(files, str | os.PathLike) else list(files), rows, corrections)
    )
    contents: dict[Path, str | None] = {}
    placed: set[Correction] = set()
    for path, own in _assign(list(targets), rows).items():
        content, found = _CORRECTORS[path.suffix.lower()](path, own)
        placed.update(found)
        if found and (content is not None or output):
            contents[path] = content
    if not placed:
        raise InputError(
            f"{corrections}: none of its lines (such as {rows[0].id!r}) is in those files; "
            "give the pages or subtitles of the inputs that the report was made from"
        )
    destinations = _destinations({path: targets[path] for path in contents}, output)
    for path, content in contents.items():
        backup = path.with_name(path.name + BACKUP_SUFFIX)
        if (
            (destination := destinations[path]).exists()
            and destination.samefile(path)
            and not backup.exists()
        ):
            _copy(path, backup)
        if content is None:
            _copy(path, destination)
        else:
            write_text(destination, content)
    if left := [row.id for row in rows if row not in placed]:
        logger.warning("found no place in those files for %s", some(left))
    logger.info("lines in place: %d of %d; files written: %d", len(placed), len(rows), len(contents))
    return list(destinations.values())


def _copy(source: Path, target: Path) -> None:
    with atomic_file(target) as temporary:
        shutil.copyfile(source, temporary)


def _targets(
    files: Sequence[StrPath], rows: Sequence[Correction], source: StrPath
) -> Iterator[tuple[Path, Path]]:
    """Each file, with its name in an output folder."""
    named = [row.path for row in rows if row.path and row.path.suffix.lower() == ".xml"]
    if not files and not named:
        raise InputError(
            f"{source}: was not made from ALTO or PAGE files; name the XML or subtitles to correct"
        )
    for path in (Path(file).expanduser() for file in files or dict.fromkeys(named)):
        if path.is_dir():
            yield from (
                (one, one.relative_to(path)) for one in walk(path) if one.suffix.lower() in _CORRECTORS
            )
        elif not path.exists():
            raise InputError(f"{path}: no such file or folder")
        elif path.suffix.lower() not in _CORRECTORS:
            raise InputError(
                f"{path}: corrections go into {', '.join(_CORRECTORS)} files; the report saves plain text"
            )
        else:
            yield path, Path(path.name)


def _assign(paths: Sequence[Path], rows: Sequence[Correction]) -> dict[Path, list[Correction]]:
    """A file has the rows that name it, or else those of the input whose id or name its path ends with."""
    by_file, by_id, by_stem = (defaultdict[object, list[Correction]](list) for _ in range(3))
    for row in rows:
        by_id[tuple(row.document.split("/"))].append(row)
        if row.path:
            by_file[row.path.resolve()].append(row)
            by_stem[row.path.stem].append(row)
    assigned = {}
    for path in paths:
        parts = path.absolute().with_suffix("").parts
        endings = (by_id.get(parts[first:]) for first in range(len(parts)))
        if own := by_file.get(path.resolve()) or next(filter(None, endings), None):
            assigned[path] = own
    taken = {row for own in assigned.values() for row in own}
    one_to_one = len(paths) == 1 and len({row.path or row.document for row in rows}) == 1
    for path in paths:
        named = rows if one_to_one else by_stem[path.stem]
        if path in assigned or len({row.path for row in named}) != 1 or taken.intersection(named):
            continue
        if all(other.with_suffix("") == path.with_suffix("") for other in paths if other.stem == path.stem):
            assigned[path] = list(named)
    return assigned


def _destinations(names: Mapping[Path, Path], output: StrPath | None) -> dict[Path, Path]:
    if output is None:
        return {path: path for path in names}
    target = Path(output).expanduser()
    if target.suffix.lower() in _CORRECTORS and not target.is_dir():
        if [path.suffix.lower() for path in names] != [target.suffix.lower()]:
            raise InputError(f"{output}: one file can take the place of only one of its kind; give a folder")
        found = dict.fromkeys(names, target)
    else:
        found = {path: target / name for path, name in names.items()}
    if len(set(found.values())) < len(found):
        raise InputError(f"{output}: two of the files have one name; give the folder that holds them both")
    for path, destination in found.items():
        if destination.exists() and not destination.samefile(path):
            raise InputError(
                f"{destination}: exists; to add corrections to it, give it as the file to correct"
            )
    return found
