"""The files that people add, and their queue. Both are on disk before an upload is acknowledged."""

import filecmp
import os
import threading
import uuid
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal

from lmdecode.collection.database import Database
from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.server import limits
from lmdecode.server.refusals import Refusal

State = Literal["waiting", "reading", "done", "failed", "cancelled"]

_SCHEMA = """CREATE TABLE IF NOT EXISTS uploads (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, folded_stem TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL DEFAULT 'waiting', message TEXT NOT NULL DEFAULT '',
    crashes INTEGER NOT NULL DEFAULT 0
)"""
_MOST_CRASHES = 3
"""A file that was being read each time that the server died may be what kills it."""
_CRASHED = f"the server stopped {_MOST_CRASHES} times while it read this; it may be damaged or too large"
_PARTIAL = ".partial"
_OPEN = "state IN ('waiting', 'reading')"
_MOST_PRESSING_FIRST = """SELECT id, file, state, message FROM uploads ORDER BY
state != 'reading', state != 'failed', state != 'waiting', CASE state WHEN 'waiting' THEN id ELSE -id END"""


@dataclass(frozen=True)
class Upload:
    key: int
    file: str
    """Its name in the folder of uploads. Without the suffix, that is the name of its document."""
    state: State
    message: str
    """Why it failed, or else the notices of its reading."""
    document: int | None = None
    """The key of the first that was read from it."""


class Uploads:
    """Those of `letters.collection` lie in `letters.uploads`. Any thread may call it."""

    def __init__(self, collection: Path) -> None:
        self._collection = collection
        self.folder = collection.with_suffix(".uploads")
        self._naming = threading.Lock()

    def recover(self) -> None:
        """Take up the queue as the last server left it."""
        for partial in self.folder.glob(f".*{_PARTIAL}"):
            partial.unlink()
        with Database(self._collection, create=True) as database, database.transaction():
            database.rows(_SCHEMA)
            database.rows(
                "UPDATE uploads SET state = 'waiting', crashes = crashes + 1 WHERE state = 'reading'"
            )
            given_up = "UPDATE uploads SET state = 'failed', message = ?, crashes = 0 WHERE crashes >= ?"
            database.rows(given_up, _CRASHED, _MOST_CRASHES)

    def new_partial(self) -> Path:
        """A hidden name for a file that is still arriving. It refuses if the queue is full."""
        with Database(self._collection) as database:
            if database.rows(f"SELECT count(*) FROM uploads WHERE {_OPEN}")[0][0] >= limits.WAITING_UPLOADS:
                raise Refusal(
                    429, f"{limits.WAITING_UPLOADS:,} files are waiting; add more once some are read"
                )
        self.folder.mkdir(exist_ok=True)
        return self.folder / f".{uuid.uuid4().hex}{_PARTIAL}"

    def add(self, partial: Path, stem: str, suffix: str) -> Upload:
        """Queue a file that has arrived. Another of the same name is never replaced: this gets a number."""
        _flush(partial)
        content = file_fingerprint(partial)
        with self._naming, Database(self._collection) as database:
            for name in chain([stem], (f"{stem} ({number})" for number in count(2))):
                target = self.folder / (name + suffix)
                if target.is_file() and filecmp.cmp(partial, target, shallow=False):
                    break
                query = "SELECT content FROM documents WHERE name = ?1 OR whole = ?1 LIMIT 1"
                if (rival := database.rows(query, name)) and rival[0]["content"] == content:
                    raise Refusal(409, f"the collection has this already, as {name}")
                is_queued = database.rows("SELECT 1 FROM uploads WHERE folded_stem = ?", name.casefold())
                if not (rival or is_queued or target.exists()):
                    partial.replace(target)
                    _flush(self.folder)
                    break
            query = """INSERT INTO uploads (file, folded_stem) VALUES (?, ?)
            ON CONFLICT (folded_stem) DO UPDATE
            SET state = CASE WHEN state IN ('failed', 'cancelled') THEN 'waiting' ELSE state END"""
            database.rows(query, target.name, name.casefold())
            query = "SELECT id, file, state, message FROM uploads WHERE folded_stem = ?"
            return Upload(*database.rows(query, name.casefold())[0])

    def begin_next(self) -> Upload | None:
        with Database(self._collection) as database, database.transaction():
            query = "SELECT id, file FROM uploads WHERE state = 'waiting' ORDER BY id LIMIT 1"
            for key, file in database.rows(query):
                database.rows("UPDATE uploads SET state = 'reading', message = '' WHERE id = ?", key)
                return Upload(key, file, "reading", "")
        return None

    def is_being_read(self, key: int) -> bool:
        with Database(self._collection) as database:
            return database.value("SELECT state FROM uploads WHERE id = ?", key) == "reading"

    def end(self, state: State, message: str = "") -> None:
        """Of the one that is being read, unless it has been cancelled meanwhile."""
        self._change("UPDATE uploads SET state = ?, message = ? WHERE state = 'reading'", state, message)

    def cancel(self, key: int | None) -> None:
        """With None, all."""
        self._change(f"UPDATE uploads SET state = 'cancelled' WHERE {_OPEN} AND id = coalesce(?, id)", key)

    def retry(self, key: int | None) -> None:
        query = "UPDATE uploads SET state = 'waiting', message = '' WHERE state IN ('failed', 'cancelled')"
        self._change(f"{query} AND id = coalesce(?, id)", key)

    def remove(self, key: int | None) -> None:
        """Take one that has ended off the list; with None, all that are done or cancelled.

        Its file goes too, unless a document was read from it.
        """
        chosen = (
            "state IN ('done', 'cancelled') AND ?1 IS NULL" if key is None else f"NOT {_OPEN} AND id = ?1"
        )
        with self._naming, Database(self._collection) as database:
            with database.transaction():
                files = [row[0] for row in database.rows(f"SELECT file FROM uploads WHERE {chosen}", key)]
                database.rows(f"DELETE FROM uploads WHERE {chosen}", key)
            for file in files:
                if self._first_document(database, file) is None:
                    self.path(file).unlink(missing_ok=True)

    def overview(self, most: int) -> tuple[list[Upload], dict[str, int]]:
        """The most pressing, and how many are in each state."""
        with Database(self._collection) as database, database.transaction(writing=False):
            rows = database.rows(f"{_MOST_PRESSING_FIRST} LIMIT ?", most)
            counts = database.rows("SELECT state, count(*) FROM uploads GROUP BY state")
            shown = [
                Upload(key, file, state, message, self._first_document(database, file))
                for key, file, state, message in rows
            ]
        return shown, dict(map(tuple, counts))

    def path(self, file: str) -> Path:
        """A collection may come from someone else, so a name in it never leads out of the folder."""
        return self.folder / Path(file).name

    def _first_document(self, database: Database, file: str) -> int | None:
        query = "SELECT id FROM documents WHERE source = ? ORDER BY page LIMIT 1"
        return next((row[0] for row in database.rows(query, database.relative(self.path(file)))), None)

    def _change(self, query: str, *values: object) -> None:
        with Database(self._collection) as database:
            database.rows(query, *values)


def _flush(path: Path) -> None:
    """Have a file, or the names in a folder, outlast a loss of power. Windows cannot open a folder."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
