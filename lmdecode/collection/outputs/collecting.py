"""A collection as the output of a run, which adds to it what is new or changed."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePosixPath

from lmdecode.collection.database import RunOptions
from lmdecode.collection.formats.table import COLLECTION
from lmdecode.collection.outputs.streams import Output, fingerprinted
from lmdecode.collection.store import Collection
from lmdecode.datasets.media import media_of
from lmdecode.pages.scans import page_numbers
from lmdecode.records import Document, Item

logger = logging.getLogger(__name__)

_STORED = "SELECT name, whole, source, fingerprint, run FROM documents WHERE "
_AGAIN = "%s: replacing the machine's text of inputs that were read with other options (%s); corrections stay"


class Collecting(Output):
    """The file is made with the first result. An input whose id is another's goes by its folder too."""

    def __init__(self, path: Path, items: Sequence[Item], options: Mapping[str, object]) -> None:
        super().__init__(COLLECTION)
        self._path, self._options = path, RunOptions(options)
        self._store = Collection(path, create=True) if path.exists() else None
        self._ids = {item.id for item in items}
        self._claimed: set[str] = set()
        self._said_again = False
        self._books: set[Path] = set()
        """The files of several pages that were read."""

    def pending(self, document: Document) -> Document | None:
        document = fingerprinted(document)
        if (store := self._store) is None:
            self._claimed.add(document.id)
            return document
        source, page = media_of(document.item) if document.item else (None, None)
        name, whole, stored = self._place(store, document, source, page)
        self._claimed.add(name)
        document = document.renamed(name)
        document = replace(document, item=document.item and replace(document.item, whole=whole))
        if stored is None or stored["fingerprint"] != document.fingerprint or stored["run"] is None:
            return document
        # One that comes from a collection may have corrections that are new here.
        if document.content or document.fingerprint is None:
            return document
        if changes := self._options.changes(store, stored["run"]):
            if not self._said_again:
                self._said_again = True
                logger.warning(_AGAIN, self._path, ", ".join(changes))
            return document
        if document.item and source and stored["source"] and not store.located(stored["source"]).exists():
            store.relocate(name, document.item)
        return None

    def _place(
        self, store: Collection, document: Document, source: Path | None, page: int | None
    ) -> tuple[str, str | None, sqlite3.Row | None]:
        """The id that a document has or gets, that of its book, and what is stored of it."""
        item, name = document.item, store.relative(source)
        whole = item.whole if item else None

        def is_own(row: sqlite3.Row) -> bool:
            same_content = document.fingerprint is not None and row["fingerprint"] == document.fingerprint
            return same_content or (name is not None and row["source"] == name)

        if own := [row for row in store.rows(_STORED + "name = ?", document.id) if is_own(row)]:
            return document.id, whole, own[0]
        # An earlier run may have named the file by itself, and this one by its folder.
        if item and not (document.segments or item.names_line or item.offset or item.duration):
            for row in store.rows(_STORED + "source = ? AND page IS ?", name, page):
                if self._is_free(row["name"]) and store.is_whole(row["name"], item):
                    return row["name"], row["whole"], row
        # It may have been renamed, or its folder; or an archive's id may have gone by the archive's name.
        for row in store.rows(_STORED + "fingerprint = ?", document.fingerprint):
            moved = row["source"] is not None and not store.located(row["source"]).exists()
            alike = (
                row["source"] == name and PurePosixPath(row["name"]).name == PurePosixPath(document.id).name
            )
            if (moved or alike) and self._is_free(row["name"]):
                return row["name"], row["whole"], row
        for prefix in _prefixes(source):
            key, book = prefix + document.id, whole and prefix + whole
            rows = store.rows(_STORED + "name = ?", key)
            if rows and is_own(rows[0]):
                return key, book, rows[0]
            rival = rows or store.rows(_STORED + "whole = ? AND source IS NOT ? LIMIT 1", book, name)
            if not rival and key not in self._claimed and not (prefix and key in self._ids):
                return key, book, None
        raise AssertionError("there is no end of prefixes")

    def _is_free(self, name: str) -> bool:
        return name not in self._ids and name not in self._claimed

    def write(self, documents: Sequence[Document]) -> None:
        if documents:
            if self._store is None:
                self._store = Collection(self._path, create=True)
            self._store.add(documents, self._options.stored(self._store))
            self.files = [self._path]
            items = (document.item for document in documents if document.content is None)
            self._books |= {item.file for item in items if item and item.path and item.page}

    def finish(self, failed: Sequence[str] = ()) -> None:
        if self._store is not None:
            for source in self._books:
                last = max(page_numbers(source), default=1)
                self._store.drop_pages_after(source, last)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()


def _prefixes(source: Path | None) -> Iterator[str]:
    """None, the source's folder, and then numbers."""
    yield ""
    if source and (folder := source.resolve().parent.name):
        yield f"{folder}/"
    yield from (f"{number}/" for number in count(2))
