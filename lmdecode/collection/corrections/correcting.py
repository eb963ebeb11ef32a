"""The run of `correct`: finding the files that corrections belong to, and rewriting them."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple, TypeVar

from lmdecode.collection.corrections.pages import corrected_page
from lmdecode.collection.corrections.rows import Correction, read_corrections
from lmdecode.collection.corrections.subtitles import corrected_subtitles
from lmdecode.datasets.finding import walk
from lmdecode.errors import InputError
from lmdecode.progress import some
from lmdecode.storage.files import StrPath, atomic_file, write_text

Corrector = Callable[[Path, Sequence[Correction]], tuple[str | None, list[Correction]]]

_CORRECTORS: dict[str, Corrector] = {
    ".xml": corrected_page,
    ".srt": corrected_subtitles,
    ".vtt": corrected_subtitles,
}
BACKUP_SUFFIX = ".orig"

_T = TypeVar("_T")

logger = logging.getLogger(__name__)


class _Fit(NamedTuple):
    """How surely a file is that of an input. The greater is the surer."""

    is_source: bool
    ends_with_id: bool
    shared_folders: int
    """How many of the last parts of its path are those of the input's."""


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
    """The rows of each file. An input's go to one file of a kind, as books share their pages' names."""
    inputs: dict[tuple[Path | None, str], list[Correction]] = defaultdict(list)
    for row in rows:
        inputs[row.path, row.document].append(row)
    by_file, by_stem = (defaultdict[object, list[Path]](list) for _ in range(2))
    for path in paths:
        by_file[path.resolve()].append(path)
        by_stem[path.stem].append(path)
    claims: dict[Path, list[tuple[_Fit, list[Correction]]]] = defaultdict(list)
    for (source, document), own in inputs.items():
        found = [*by_stem[document.rpartition("/")[2]]]
        found += [*by_file[source.resolve()], *by_stem[source.stem]] if source else []
        if len(paths) == len(inputs) == 1:
            found += paths
        fits = {path: _fit(path, own[0]) for path in found}
        for suffix in {path.suffix.lower() for path in fits}:
            best = _best([(fit, path) for path, fit in fits.items() if path.suffix.lower() == suffix])
            if len({path.resolve() for path in best}) > 1:
                raise InputError(f"{best[0]} and {best[1]} could both be {document!r}; name only one of them")
            claims[best[0]].append((fits[best[0]], own))
    assigned = {}
    for path in filter(claims.__contains__, paths):
        groups = _best(claims[path])
        # Several inputs may be stretches of one recording, but not different files.
        if len({own[0].path for own in groups}) == 1:
            assigned[path] = [row for own in groups for row in own]
    return assigned


def _fit(path: Path, row: Correction) -> _Fit:
    def shared(a: Sequence[str], b: Sequence[str]) -> int:
        return sum(takewhile(bool, map(eq, reversed(a), reversed(b))))

    parts, names = path.absolute().with_suffix("").parts, row.document.split("/")
    is_source = row.path is not None and row.path.resolve() == path.resolve()
    of_source = shared(parts, (*row.path.parent.parts, row.path.stem)) if row.path else 0
    return _Fit(is_source, shared(parts, names) == len(names), of_source)


def _best(candidates: Sequence[tuple[_Fit, _T]]) -> list[_T]:
    most = max(fit for fit, _ in candidates)
    return [candidate for fit, candidate in candidates if fit == most]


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
