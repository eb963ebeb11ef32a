"""A hidden store beside an output, which says from what input and with what options each result was made.

It holds no text of the results, so what a user removes from the output is gone.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lmdecode.collection.database import Database, RunOptions
from lmdecode.datasets.sampled_fingerprints import is_other_input
from lmdecode.errors import InputError
from lmdecode.records import Document
from lmdecode.storage.files import atomic_file, reading

Measure = tuple[int, int]
"""The size and the checksum of what was written."""
_FIRST_VERSION = b'{"format": "lmdecode-journal", "version": 1}'


class Entry(NamedTuple):
    name: str
    source: Path | None
    fingerprint: str | None
    run: int
    written: Measure


class Journal:
    """An entry is written before its result, so every result that is there has one.

    What is done is always read from the output itself, which the user may edit.
    """

    def __init__(self, path: Path, options: Mapping[str, object]) -> None:
        self._path, self._options = path, RunOptions(options)
        self._database: Database | None = None
        if path.is_file():
            _migrate(path)
            try:
                self._opened()
            except InputError as error:
                raise InputError(f"{path}: this journal cannot be read; delete it to go on") from error

    def _opened(self) -> Database:
        if self._database is None:
            self._database = Database(self._path, create=True)
            # A kill cannot tear it even so, and after a power cut it may be deleted.
            self._database.rows("PRAGMA synchronous = OFF")
        return self._database

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        if (database := self._database) is None:
            return []
        query = f"SELECT name, source, fingerprint, run, size, checksum FROM exports WHERE {condition}"
        return [
            Entry(name, source and database.located(source), fingerprint, run, (size, checksum))
            for name, source, fingerprint, run, size, checksum in database.rows(query, *values)
        ]

    def versions(self, name: str) -> list[Entry]:
        """The last two of an id, the newer first: a kill can come between that and its result."""
        return self._entries("name = ? ORDER BY id DESC", name)

    def latest(self, name: str | None = None) -> Entry | None:
        """That of an id, or the last of all that has a fingerprint."""
        last = "fingerprint IS NOT NULL ORDER BY id DESC LIMIT 1"
        return next(iter(self._entries(last) if name is None else self.versions(name)), None)

    def all(self) -> list[Entry]:
        return self._entries("1 ORDER BY id")

    def matching(self, name: str, path: Path) -> Entry | None:
        """The entry of exactly what the file holds; None if it was edited, or is not ours."""
        entries = self.versions(name)
        found = measure(path) if entries else None
        return next((entry for entry in entries if entry.written == found), None)

    def note(self, results: Iterable[tuple[Document, Measure]]) -> None:
        """Each result's document, with the measure of what is about to be written for it."""
        database = self._opened()
        run = self._options.stored(database)
        with database.transaction():
            for document, written in results:
                _note(database, Entry(document.id, source_of(document), document.fingerprint, run, written))

    def changes(self, entry: Entry) -> list[str]:
        """The options that this run has otherwise than the entry's."""
        return self._options.changes(self._opened(), entry.run)

    @property
    def continues(self) -> bool:
        """Whether the last run that wrote anything had these options."""
        return not any(map(self.changes, self._entries("1 ORDER BY id DESC LIMIT 1")))

    def last_options(self) -> dict[str, object]:
        last = self._entries("1 ORDER BY id DESC LIMIT 1")
        return self._opened().options_of(last[0].run) if last else {}

    def other_options(self, entry: Entry, output: Path) -> InputError:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in self.changes(entry))
        return InputError(
            f"{output}: was made with another {flags}; resume with the options and models of the first run, "
            "or leave out --resume to start again"
        )


def source_of(document: Document) -> Path | None:
    return document.item.path if document.item else None


def is_same_file(entry: Entry, document: Document) -> bool:
    source = source_of(document)
    return (entry.source and entry.source.resolve()) == (source and source.resolve())


def conflict(entry: Entry | None, document: Document, output: Path) -> str | None:
    """Why an input can neither be skipped nor be added, if the result under its id is another's."""
    if entry is None or not is_other_input(entry.fingerprint, document):
        return None
    name = source_of(document) or f"input {document.id}"
    if is_same_file(entry, document):
        return (
            f"{name}: has changed since {entry.name!r} was written to {output}; "
            "remove that result to have it done again"
        )
    return (
        f"{name}: its id {entry.name!r} is taken in {output} by the result of "
        f"{entry.source or 'another input'}; write to another place, or give the folder that holds both"
    )


def measure(content: bytes | Path) -> Measure:
    if isinstance(content, bytes):
        return len(content), zlib.crc32(content)
    checksum = 0
    with reading(content), content.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
        return file.tell(), checksum


def _note(database: Database, entry: Entry) -> None:
    """It is kept with the last before it that was of other bytes."""
    database.rows(
        "DELETE FROM exports WHERE name = ? AND size = ? AND checksum = ?", entry.name, *entry.written
    )
    older = "DELETE FROM exports WHERE name = ?1 AND id < (SELECT max(id) FROM exports WHERE name = ?1)"
    database.rows(older, entry.name)
    cells = {"name": entry.name, "source": database.relative(entry.source), "fingerprint": entry.fingerprint}
    written = dict(zip(("size", "checksum"), entry.written, strict=True))
    database.insert("exports", cells | written | {"run": entry.run})


def _migrate(path: Path) -> None:
    """Version 1 is JSON Lines: the options of each run under their digest, and a list for each result."""
    with reading(path), path.open("rb") as file:
        if not (head := file.readline(len(_FIRST_VERSION)).strip()) or not _FIRST_VERSION.startswith(head):
            return
        rows = list(_whole_rows(file))
    runs = {row["digest"]: row["options"] or {} for row in rows if isinstance(row, dict) and "digest" in row}
    with atomic_file(path) as temporary, Database(temporary, create=True) as database, database.transaction():
        for name, place, fingerprint, options, *written in (row for row in rows if isinstance(row, list)):
            run = database.interned("runs", "options", runs.get(options, {}))
            source = Path(place) if Path(place).is_absolute() else None
            _note(database, Entry(name, source, fingerprint, run, tuple(written)))


def _whole_rows(lines: Iterable[bytes]) -> Iterator[dict | list]:
    for line in lines:
        with suppress(ValueError):  # a line that a kill tore
            yield json.loads(line)
