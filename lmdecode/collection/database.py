"""The SQLite file behind a collection, and behind the journal of any other output."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from lmdecode.datasets.fingerprints import option_fingerprints
from lmdecode.datasets.sampled_fingerprints import changed_options
from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, relative_path

APPLICATION_ID = int.from_bytes(b"LMDC")
VERSION = 1
WAIT_SECONDS = 10.0
"""For another program's transaction to end."""
_PAGE_BYTES = 1024
"""A line's emissions take about 2 KB, which would leave a third of SQLite's usual pages empty."""

_SCHEMA = """
CREATE TABLE runs (id INTEGER PRIMARY KEY, options TEXT NOT NULL UNIQUE);
CREATE TABLE recognizers (id INTEGER PRIMARY KEY, info TEXT NOT NULL UNIQUE);
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, whole TEXT, source TEXT, page INTEGER, content TEXT,
    fingerprint TEXT, run INTEGER REFERENCES runs, recognizer INTEGER REFERENCES recognizers,
    language TEXT, details TEXT NOT NULL, xml BLOB
);
CREATE INDEX documents_by_source ON documents (source, page);
CREATE INDEX documents_by_fingerprint ON documents (fingerprint);
CREATE INDEX documents_by_whole ON documents (whole);
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER NOT NULL REFERENCES documents,
    part TEXT, line TEXT, polygon BLOB, baseline BLOB, start REAL, end REAL, channel INTEGER, apart INTEGER,
    unit TEXT NOT NULL, frame_size REAL NOT NULL, text TEXT NOT NULL, transcript BLOB NOT NULL, given TEXT
);
CREATE INDEX segments_by_document ON segments (document);
CREATE TABLE emissions (
    segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
    recognizer INTEGER NOT NULL REFERENCES recognizers, packed BLOB NOT NULL
);
CREATE INDEX emissions_by_segment ON emissions (segment);
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, segment INTEGER REFERENCES segments ON DELETE SET NULL,
    known TEXT, made TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX corrections_by_segment ON corrections (segment);
CREATE TABLE exports (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, source TEXT, fingerprint TEXT,
    run INTEGER NOT NULL REFERENCES runs, size INTEGER NOT NULL, checksum INTEGER NOT NULL
);
CREATE INDEX exports_by_name ON exports (name);
"""
"""A document's segments are in the order of their ids. The last of a segment's corrections counts, and one
whose `known` is NULL takes the others back. A journal fills only `runs` and `exports`."""

_DAMAGED = "is damaged ({}); restore it from a copy"
_FAULTS = {
    "BUSY": "is locked by another program; close that, or wait for it to finish",
    "NOTADB": "is not an lmdecode collection; give another name",
    "FULL": "the disk is full; what was written before is whole, so make room and run again",
    "IOERR": "cannot be read or written ({}); is the disk full?",
    "READONLY": "cannot be written; check its permissions and those of its folder",
    "CANTOPEN": "cannot be opened; check its permissions and those of its folder",
}
"""By SQLite's names for them."""


class Database:
    """One connection, for one thread. Every change is a transaction, so a kill leaves the file whole."""

    def __init__(self, path: StrPath, *, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        if not (self.path.is_file() or (create and not self.path.exists())):
            raise InputError(f"{path}: {'is not a file' if self.path.exists() else 'no such file'}")
        self._folder = (self.path.resolve() if self.path.is_symlink() else self.path).absolute().parent
        self._folder.mkdir(parents=True, exist_ok=True)
        with self.guarded():
            self.sql = sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        self.sql.row_factory = sqlite3.Row
        for setting in ("trusted_schema = OFF", "foreign_keys = ON", "secure_delete = ON"):
            self.rows(f"PRAGMA {setting}")
        if create and not self.value("PRAGMA page_count"):
            self.rows(f"PRAGMA page_size = {_PAGE_BYTES}")
            with self.transaction():
                if not self.value("SELECT count(*) FROM sqlite_master"):  # unless another run came first
                    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}"
                    for statement in (_SCHEMA + marks).split(";"):
                        self.sql.execute(statement)
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path}: {_FAULTS['NOTADB']}")
        if (version := self.value("PRAGMA user_version")) != VERSION:
            raise InputError(
                f"{self.path}: format version {version}, but this lmdecode reads up to {VERSION}; "
                "upgrade lmdecode"
            )

    def close(self) -> None:
        self.sql.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn SQLite's errors into one line that names the file."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]
            raise InputError(f"{self.path}: {_FAULTS.get(kind, _DAMAGED).format(error)}") from error

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """The same for cells that do not hold what they should."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, zlib.error) as error:
            if str(error).startswith(f"{self.path}: "):
                raise
            raise InputError(f"{self.path}: {_DAMAGED.format(f'{error!s:.80}')}") from error

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """All of the block or none of it, and with no other writer in between. They may be nested."""
        if self.sql.in_transaction:
            yield
            return
        with self.guarded():
            self.sql.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            try:
                yield
                self.sql.commit()
            finally:
                self.sql.rollback()

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self.guarded():
            return self.sql.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> object:
        """The first cell of the first row, or None."""
        return next((row[0] for row in self.rows(query, *values)), None)

    def insert(self, table: str, cells: Mapping[str, object]) -> int:
        """Returns the id of the new row."""
        query = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})"
        with self.guarded():
            return self.sql.execute(query, [*cells.values()]).lastrowid or 0

    def interned(self, table: str, column: str, content: object) -> int:
        """The id of the row that holds `content` as JSON, which is added if there is none."""
        text = json.dumps(content, sort_keys=True)
        found = self.rows(f"SELECT id FROM {table} WHERE {column} = ?", text)
        return found[0]["id"] if found else self.insert(table, {column: text})

    def relative(self, path: Path | None) -> str | bytes | None:
        """A source's name as it is stored. One that is not UTF-8 is stored as its bytes."""
        if path is None:
            return None
        name = relative_path(path, self._folder)
        return name if name == name.encode(errors="replace").decode() else os.fsencode(name)

    def located(self, name: str | bytes) -> Path:
        """The file that a stored name stands for."""
        return Path(os.path.normpath(self._folder.resolve() / os.fsdecode(name)))

    def options_of(self, run: int) -> dict[str, object]:
        """The fingerprints of a run's options."""
        with self.parsing():
            return dict(json.loads(self.rows("SELECT options FROM runs WHERE id = ?", run)[0][0]))


class RunOptions:
    """The options that decide this run's results, compared with those of the runs in a database."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self._options = options
        self._changes: dict[int, list[str]] = {}
        self._own: int | None = None

    def changes(self, database: Database, run: int) -> list[str]:
        """The names of those that a stored run had otherwise."""
        if run not in self._changes:
            self._changes[run] = changed_options(database.options_of(run), self._options)
        return self._changes[run]

    def stored(self, database: Database) -> int:
        """The id of this run."""
        if self._own is None:
            fingerprints = option_fingerprints(self._options)
            with database.transaction():
                self._own = database.interned("runs", "options", fingerprints)
        return self._own
