"""Finding the files that corrections belong to."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple, TypeVar

from lmdecode.collection.corrections.rows import Correction
from lmdecode.datasets.finding import walk
from lmdecode.datasets.shared_paths import found_files
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file
from lmdecode.storage.files import StrPath

_T = TypeVar("_T")


class Share(NamedTuple):
    """The rows for one file."""

    rows: list[Correction]
    is_source: bool
    """Whether it is the very file that the report was made from."""


class _Fit(NamedTuple):
    """How surely a file is that of an input. The greater is the surer."""

    is_source: bool
    ends_with_id: bool
    shared_folders: int
    """How many of the last parts of its path are those of the input's."""


def listed(files: Sequence[StrPath], suffixes: Collection[str]) -> Iterator[tuple[Path, Path]]:
    """Each of the files and each file in the folders, with its name in an output folder."""
    for path in (Path(file).expanduser() for file in files):
        if path.is_dir():
            yield from ((one, one.relative_to(path)) for one in walk(path) if one.suffix.lower() in suffixes)
        elif not path.exists():
            raise InputError(f"{path}: no such file or folder")
        elif path.suffix.lower() not in suffixes:
            raise InputError(
                f"{path}: corrections go into {', '.join(suffixes)} files; the report saves plain text"
            )
        else:
            yield path, Path(path.name)


def sources(rows: Sequence[Correction], holder: Path) -> list[Path]:
    """The collections and the XML that the report was made from, as they are found from here."""
    names = (row.collection or (row.path if row.path and is_page_file(row.path) else None) for row in rows)
    paths = []
    for name in filter(None, dict.fromkeys(names)):
        found = _nearest(name, holder)
        if not found:
            raise InputError(f"{holder}: cannot find {name} from here; name the files or folders to correct")
        if len(found) > 1:
            raise InputError(
                f"{holder}: {found[0]} and {found[1]} could both be meant; name the one to correct"
            )
        paths += found
    if not paths:
        raise InputError(
            f"{holder}: was not made from a collection, ALTO or PAGE; name the XML or subtitles to correct"
        )
    return paths


def _nearest(written: str, holder: Path) -> list[Path]:
    """Of an absolute path, a copy that is here comes before the original elsewhere."""
    if not (PurePosixPath(written).is_absolute() or PureWindowsPath(written).is_absolute()):
        return found_files(written, holder)
    parts = _pure(written).parts
    for first in range(1, len(parts)):
        if found := found_files("/".join(parts[first:]), holder):
            return found
    return [Path(written)] if Path(written).is_file() else []


def _pure(written: str) -> PurePosixPath:
    return PurePosixPath(written.replace("\\", "/"))


def original_files(written: str | None, holder: Path) -> list[Path]:
    """The files that may be the very input of a row."""
    return [path.resolve() for path in found_files(written, holder)] if written else []


def assign(paths: Sequence[Path], rows: Sequence[Correction], holder: Path) -> dict[Path, Share]:
    """The rows of each file. An input's go to one file of a kind, as books share their pages' names."""
    inputs: dict[tuple[str | None, str], list[Correction]] = defaultdict(list)
    for row in rows:
        inputs[row.path, row.document].append(row)
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        by_stem[path.stem].append(path)
    claims: dict[Path, list[tuple[_Fit, list[Correction]]]] = defaultdict(list)
    for (source, document), own in inputs.items():
        found = [*by_stem[document.rpartition("/")[2]], *(by_stem[_pure(source).stem] if source else [])]
        if len(paths) == len(inputs) == 1:
            found += paths
        originals = original_files(source, holder)
        fits = {path: _fit(path, own[0], originals) for path in found}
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
            is_source = any(fit.is_source for fit, _ in claims[path])
            assigned[path] = Share([row for own in groups for row in own], is_source)
    return assigned


def _fit(path: Path, row: Correction, originals: Sequence[Path]) -> _Fit:
    def shared(a: Sequence[str], b: Sequence[str]) -> int:
        return sum(takewhile(bool, map(eq, reversed(a), reversed(b))))

    parts, names = path.absolute().with_suffix("").parts, row.document.split("/")
    source = _pure(row.path or "")
    of_source = shared(parts, (*source.parent.parts, source.stem))
    return _Fit(path.resolve() in originals, shared(parts, names) == len(names), of_source)


def _best(candidates: Sequence[tuple[_Fit, _T]]) -> list[_T]:
    most = max(fit for fit, _ in candidates)
    return [candidate for fit, candidate in candidates if fit == most]
