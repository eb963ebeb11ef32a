"""The runs of `correct`: writing corrections into their files, and accepting whole pages."""

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lmdecode.collection.corrections import targets
from lmdecode.collection.corrections.outcome import Outcome, backup_of
from lmdecode.collection.corrections.pages import accepted_page, corrected_page
from lmdecode.collection.corrections.rows import Correction, read_corrections
from lmdecode.collection.corrections.stored import correct_collection
from lmdecode.collection.corrections.subtitles import corrected_subtitles
from lmdecode.collection.store import SUFFIX, Collection, is_collection
from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.datasets.media import media_of
from lmdecode.errors import InputError
from lmdecode.pages.xml.parsing import NotAPageError
from lmdecode.progress import some
from lmdecode.records import Item
from lmdecode.storage.files import StrPath, atomic_file, write_text

_CORRECTORS: dict[str, Callable[[Path, targets.Share], Outcome]] = {
    ".xml": lambda path, share: corrected_page(path, share.rows, share.is_source),
    ".srt": lambda path, share: corrected_subtitles(path, share.rows),
    ".vtt": lambda path, share: corrected_subtitles(path, share.rows),
}

logger = logging.getLogger(__name__)


def correct(
    corrections: StrPath, files: StrPath | Iterable[StrPath] = (), *, output: StrPath | None = None
) -> list[Path]:
    """Write the corrections that a report saved into a collection, ALTO, PAGE or subtitles.

    `files` are files or folders, by default the collection or the XML that the report was made from. They are
    changed in place, and the first version of each but a collection is kept as NAME.orig. With `output`, a
    file or a folder, copies go there. It returns the files that were written.

    The report's page saves the file of corrections. This example writes one with a single row instead.

    >>> import json, pathlib
    >>> read = "Le petit village est situé au bord de la rivière"
    >>> row = {"format": "lmdecode-corrections", "version": 2, "id": "line", "accepted": True}
    >>> row |= {"read": read, "text": read + "."}
    >>> _ = pathlib.Path("corrections.jsonl").write_text(json.dumps(row))
    >>> [path.name for path in lmdecode.correct("corrections.jsonl", "notes.collection")]
    ['notes.collection']
    """
    holder = Path(corrections).expanduser()
    rows = _with_fingerprints(read_corrections(holder), holder)
    names = dict(targets.listed(_as_list(files) or targets.sources(rows, holder), [SUFFIX, *_CORRECTORS]))
    collections = list(filter(is_collection, names))
    if collections and output:
        raise InputError(f"{collections[0]}: is corrected in place; leave out --output, and then export it")
    shares = targets.assign([path for path in names if not is_collection(path)], rows, holder)
    outcomes = {path: _CORRECTORS[path.suffix.lower()](path, share) for path, share in shares.items()}
    contents = {
        path: each.content
        for path, each in outcomes.items()
        if each.content is not None or (output and each.placed)
    }
    destinations = _destinations({path: names[path] for path in contents}, output) if contents else {}
    written = list(destinations.values())
    for path in collections:
        with Collection(path) as collection:
            outcomes[path] = correct_collection(collection, rows)
            written += [path] * bool(collection.sql.total_changes)
    for path, content in contents.items():
        _write(path, content, destinations[path])
    _report(holder, rows, list(outcomes.values()), len(written))
    return written


def accept(files: StrPath | Iterable[StrPath]) -> list[Path]:
    """Mark all the text of ALTO or PAGE files, or folders of them, as ground truth that a person checked.

    This is for pages that were proofread in another editor. It returns the files that were changed.
    """
    contents = {}
    for path, _ in targets.listed(_as_list(files), [".xml"]):
        with suppress(NotAPageError):
            contents[path] = accepted_page(path)
    if not contents:
        raise InputError(f"{', '.join(map(str, _as_list(files)))}: has no ALTO or PAGE file to accept")
    changed = [path for path, content in contents.items() if content is not None]
    for path in changed:
        _write(path, contents[path], path)
    return changed


def _as_list(files: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


def _with_fingerprints(rows: Sequence[Correction], holder: Path) -> list[Correction]:
    """Rows of version 1 have none, but their input may still be where it was."""
    found = {}
    for name in {row.path for row in rows if row.earlier is None}:
        for path in targets.original_files(name, holder):
            media, _ = media_of(Item("", path))
            found[name] = file_fingerprint(media) if media and media.suffix.lower() != ".xml" else None
    return [replace(row, fingerprint=row.fingerprint or found.get(row.path)) for row in rows]


def _write(path: Path, content: str | None, destination: Path) -> None:
    if destination.exists() and destination.samefile(path) and not backup_of(path).exists():
        _copy(path, backup_of(path))
    if content is None:
        _copy(path, destination)
    else:
        write_text(destination, content)


def _copy(source: Path, target: Path) -> None:
    with atomic_file(target) as temporary:
        shutil.copyfile(source, temporary)
        shutil.copymode(source, temporary)
        temporary.chmod(temporary.stat().st_mode | 0o200)


def _report(holder: Path, rows: Sequence[Correction], outcomes: Sequence[Outcome], files: int) -> None:
    placed = {row for outcome in outcomes for row in outcome.placed}
    overtaken = {row for outcome in outcomes for row in outcome.overtaken}
    if not placed and not overtaken:
        raise InputError(
            f"{holder}: none of its lines (such as {rows[0].id!r}) is in those files; "
            "give the collection, pages or subtitles of the inputs that the report was made from"
        )
    if overtaken:
        logger.warning(
            "%s had newer corrections, which stay; to change those, make the report again",
            some([row.id for row in rows if row in overtaken]),
        )
    if left := [row.id for row in rows if row not in placed and row not in overtaken]:
        logger.warning("found no place in those files for %s", some(left))
    logger.info("lines in place: %d of %d; files written: %d", len(placed), len(rows), files)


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
