"""A collection: documents with their emissions, what made them, and every correction, in one file."""

import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from lmdecode.collection import cells
from lmdecode.collection.database import Database
from lmdecode.collection.rereading import carried
from lmdecode.collection.search.index import update_index
from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.datasets.media import media_of
from lmdecode.emissions.packing import pack, unpack
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file
from lmdecode.records import Document, Item, Place, RecognizerInfo, Segment
from lmdecode.storage.files import StrPath, relative_path
from lmdecode.text.known import KnownText, Provenance

SUFFIX = ".collection"
_STRETCH = ("text", "offset", "duration", "channel", "line")
"""The fields of an item that are stored as they are."""
_CORRECTED = """
SELECT *, (SELECT known FROM corrections WHERE segment = segments.id ORDER BY id DESC LIMIT 1) AS correction
FROM segments
"""
_SEGMENTS, _ONE_SEGMENT = _CORRECTED + "WHERE document = ? ORDER BY id", _CORRECTED + "WHERE id = ?"

logger = logging.getLogger(__name__)


def is_collection(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX


class Collection(Database):
    """Sources are named relative to the file, so it can be moved or copied with them.

    >>> with Collection("letters.collection") as letters:
    ...     line = letters.document("page1").segments[0]
    ...     letters.correct(line.place, KnownText("Dear Sir,", Status.ACCEPTED))
    """

    def __init__(self, path: StrPath, *, create: bool = False) -> None:
        super().__init__(path, create=create)
        self._recognizers: dict[int, RecognizerInfo] = {}

    def __len__(self) -> int:
        return self.rows("SELECT count(*) FROM documents")[0][0]

    def names(self) -> list[str]:
        """The ids of the documents, in the order in which they were first added."""
        return [row["name"] for row in self.rows("SELECT name FROM documents ORDER BY id")]

    def documents(self, *, emissions: bool = False) -> Iterator[Document]:
        """One in memory at a time. No lock is held between them, so the collection may change meanwhile."""
        return (self.document(name, emissions=emissions) for name in self.names())

    def document(self, name: str, *, emissions: bool = False) -> Document:
        with self.transaction(writing=False), self.parsing():
            row = self._row(name)
            return self._document(row, self.rows(_SEGMENTS, row["id"]), emissions=emissions)

    def excerpt(self, segment: int) -> Document | None:
        """The document of a segment, with that segment alone. None if no segment has that row id any more."""
        with self.transaction(writing=False), self.parsing():
            if not (lines := self.rows(_ONE_SEGMENT, segment)):
                return None
            [row] = self.rows("SELECT * FROM documents WHERE id = ?", lines[0]["document"])
            return self._document(row, lines, complete=False)

    def _document(
        self, row: sqlite3.Row, lines: list[sqlite3.Row], *, emissions: bool = False, complete: bool = True
    ) -> Document:
        name, details = row["name"], json.loads(row["details"])
        item, page = self._item(row, details), details.get("page")
        if page and not complete:
            page = page | {"blocks": [0] * len(lines)}
        source = item.path if item else None
        source = self.located(page["path"]) if page and source else source
        whole = Place(name, source=source, page=row["page"])
        segments = []
        for own in lines:
            segment = cells.segment_from(own, whole)
            segments.append(self._with_emissions(segment, own["id"]) if emissions else segment)
        if item and item.names_line:
            item = replace(item, polygon=segments[0].place.polygon, baseline=segments[0].place.baseline)
        made = details.get("provenance")
        return Document(
            name,
            segments,
            page=page and cells.page_from(page, source or Path(name), row["page"], row["xml"], segments),
            item=item,
            context=details["context"],
            reference=details["reference"],
            language=row["language"],
            recognizer=row["recognizer"] and self.recognizer(row["recognizer"]),
            shares=dict(details.get("shares", {})),
            provenance=made and Provenance(made["version"], made["date"], tuple(made["models"])),
            fingerprint=row["fingerprint"],
            content=row["content"],
        )

    def _row(self, name: str) -> sqlite3.Row:
        if not (rows := self.rows("SELECT * FROM documents WHERE name = ?", name)):
            raise InputError(f"{self.path}: has no document {name!r:.100}")
        return rows[0]

    def _item(self, row: sqlite3.Row, details: dict[str, Any]) -> Item | None:
        if (fields := details.get("item")) is None or row["source"] is None:
            return None
        stretch = {name: fields[name] for name in _STRETCH}
        item = Item(row["name"], self.located(fields["path"]), whole=row["whole"], **stretch)
        return replace(item, page=fields["page"], polygon=cells.NO_POINTS if fields["outlined"] else None)

    def _with_emissions(self, segment: Segment, key: int) -> Segment:
        found = self.rows("SELECT packed FROM emissions WHERE segment = ? ORDER BY rowid", key)
        return replace(segment, emissions=unpack(found[0]["packed"])) if found else segment

    def sources(self) -> list[Item]:
        """For each document, the recording or the scan that it was read from. No document is loaded."""
        rows = self.rows("SELECT name, source, page, whole FROM documents ORDER BY id")
        return [
            Item(name, source and self.located(source), page=page, whole=whole)
            for name, source, page, whole in rows
        ]

    def files(self) -> list[Path]:
        """The recordings, scans and XML files that were read."""
        query = (
            "SELECT source FROM documents UNION SELECT json_extract(details, '$.item.path') FROM documents"
        )
        return [self.located(name) for (name,) in self.rows(query) if name]

    def has_only_pages(self) -> bool:
        return not self.rows(
            "SELECT 1 FROM documents WHERE json_type(details, '$.page') IS NULL AND fingerprint NOT LIKE '~%'"
        )

    def is_single(self) -> bool:
        """Whether it holds one input: a document, or the pages of one file."""
        return self.value("SELECT count(DISTINCT coalesce(whole, name)) FROM documents") == 1

    def is_whole(self, name: str, item: Item) -> bool:
        """Whether a document is all of its file or page, heard on the channels of `item`."""
        with self.parsing():
            own = self._item(row := self._row(name), json.loads(row["details"]))
        return bool(
            own and own.channel == item.channel and not (own.names_line or own.offset or own.duration)
        )

    def relocate(self, name: str, item: Item) -> None:
        """Note that the source of a document has moved to that of `item`."""
        source, path = media_of(item)[0] or item.file, self._name(item.file)
        self.rows(
            "UPDATE documents SET source = ?, details = json_replace(details, '$.item.path', ?, "
            "'$.page.path', CASE WHEN xml IS NULL THEN ? ELSE ? END) WHERE name = ?",
            *(self.relative(source), path, self._name(source), path, name),
        )

    def check_source(self, name: str) -> None:
        """Refuse a document whose recording or scan is no longer what was read."""
        row = self._row(name)
        if row["source"] is None:
            raise InputError(f"{self.path}: {name!r} has no file that it was read from")
        if not (source := self.located(row["source"])).is_file():
            raise InputError(f"{source}: no such file; move or copy {self.path.name} along with its sources")
        if row["content"] != file_fingerprint(source):
            raise InputError(f"{source}: has changed since it was read; transcribe it into {self.path} again")

    def source_fingerprint(self, name: str) -> str | None:
        """That of the recording or the scan of a document, when it was read."""
        return self._row(name)["content"]

    def recognizer(self, key: int) -> RecognizerInfo:
        if key not in self._recognizers:
            with self.parsing():
                fields = json.loads(self.rows("SELECT info FROM recognizers WHERE id = ?", key)[0]["info"])
                if folder := fields.pop("path", None):
                    fields["model"] = str(self.located(folder))
                for place, folder in fields.pop("member_paths", {}).items():
                    fields["members"][int(place)] = str(self.located(folder))
                self._recognizers[key] = RecognizerInfo(**fields)
        return self._recognizers[key]

    def recognizers(self) -> list[RecognizerInfo]:
        """Those of the documents, the one that read the most first."""
        query = "SELECT recognizer FROM documents WHERE recognizer GROUP BY 1 ORDER BY count(*) DESC"
        return [self.recognizer(row["recognizer"]) for row in self.rows(query)]

    def correct(self, place: Place, known: KnownText | None) -> int:
        """Record a proofreader's text for a segment, or with None take it back. Returns a rising number."""
        with self.transaction():
            known_cell = cells.known_cell(known)
            return self.insert("corrections", {"segment": self._segment_key(place), "known": known_cell})

    def corrected_at(self, place: Place) -> float | None:
        """When a segment was last corrected, in seconds since 1970."""
        query = "SELECT strftime('%s', made) FROM corrections WHERE segment = ? ORDER BY id DESC"
        return next((float(row[0] or 0) for row in self.rows(query, self._segment_key(place))), None)

    def _segment_key(self, place: Place) -> object:
        query = "SELECT id FROM segments WHERE document = ? AND part IS ? AND channel IS ?"
        if (key := self.value(query, self._row(place.document)["id"], place.part, place.channel)) is None:
            raise InputError(f"{self.path}: has no line or utterance {place.id!r:.100}")
        return key

    def add(self, documents: Iterable[Document], run: int | None = None) -> None:
        """Store the documents, all or none. One whose id is there replaces that, but for its corrections."""
        with self.transaction():
            for document in documents:
                self._add(document, run)
            update_index(self, self.recognizer)

    def _add(self, document: Document, run: int | None) -> None:
        stored = next(iter(self.rows("SELECT * FROM documents WHERE name = ?", document.id)), None)
        origin = self._origin(document, stored)
        old = self.rows(_SEGMENTS, stored["id"]) if stored else []
        heirs: dict[int, int] = {}
        if stored and document.content and stored["fingerprint"] == document.fingerprint:
            run = stored["run"]  # it is only decoded again, so `transcribe` need not read it again
        if stored and any(segment["correction"] or segment["given"] for segment in old):
            earlier = self.document(document.id, emissions=True)
            same = origin["content"] == stored["content"]
            document, heirs, complete = carried(earlier, document, same_source=same)
            if not complete:
                self._set_aside(document.id)
                stored, old, heirs = None, [], {}
        row = self._document_cells(document) | origin | {"run": run}
        if stored is None:
            key = self.insert("documents", row)
        else:
            key = stored["id"]
            self.rows(f"UPDATE documents SET {' = ?, '.join(row)} = ? WHERE id = ?", *row.values(), key)
        before = {heir: old[index] for index, heir in heirs.items()}
        for index, segment in enumerate(document.segments):
            new = self.insert("segments", {"document": key, **cells.segment_cells(segment)})
            if segment.emissions is not None and document.recognizer:
                packed = pack(segment.emissions, document.recognizer.blank or 0)
                self.insert("emissions", {"segment": new, "recognizer": row["recognizer"], "packed": packed})
            if index in before:
                self.rows("UPDATE corrections SET segment = ? WHERE segment = ?", new, before[index]["id"])
            if segment.correction and not (index in before and before[index]["correction"]):
                self.insert("corrections", {"segment": new, "known": cells.known_cell(segment.correction)})
        if old:
            self.rows("DELETE FROM segments WHERE document = ? AND id <= ?", key, old[-1]["id"])

    def _origin(self, document: Document, stored: sqlite3.Row | None) -> dict[str, object]:
        """The recording or scan, which page of it, and the fingerprint of its content as it was read."""
        source, page = media_of(document.item) if document.item else (None, None)
        origin = {
            "source": self.relative(source),
            "page": page,
            "content": document.content or (source and file_fingerprint(source)),
        }
        if stored and document.content and not (source and source.is_file() and not is_page_file(source)):
            return {name: stored[name] for name in origin}  # decoded again, while its source is away
        return dict(origin)

    def _document_cells(self, document: Document) -> dict[str, object]:
        item, page, info = document.item, document.page, document.recognizer
        details: dict[str, object] = {
            "context": document.context,
            "reference": document.reference,
            "provenance": document.provenance and asdict(document.provenance),
        }
        if document.shares:
            details["shares"] = document.shares
        if item and item.path:
            where = {"path": self._name(item.path), "page": item.page, "outlined": item.polygon is not None}
            details["item"] = where | {name: getattr(item, name) for name in _STRETCH}
        if page:
            details["page"] = cells.page_details(page) | {"path": self._name(page.path)}
        fields = info and self._recognizer_fields(info)
        return {
            "name": document.id,
            "whole": item and item.whole,
            "fingerprint": document.fingerprint,
            "recognizer": fields and self.interned("recognizers", "info", fields),
            "language": document.language,
            "details": json.dumps(details),
            "xml": page and page.xml and zlib.compress(page.xml),
        }

    def _recognizer_fields(self, info: RecognizerInfo) -> dict[str, Any]:
        """A model's folder is named relative to the file, as sources are."""
        fields = dict(vars(info))
        if Path(info.model).is_absolute():
            fields |= {"model": "", "path": self._name(Path(info.model))}
        paths = {
            at: self._name(Path(name)) for at, name in enumerate(info.members) if Path(name).is_absolute()
        }
        if paths:
            members = ["" if at in paths else name for at, name in enumerate(info.members)]
            fields |= {"members": members, "member_paths": paths}
        return fields

    def _name(self, path: Path) -> str:
        return relative_path(path, self._folder)

    def drop_pages_after(self, source: Path, last: int) -> None:
        """Of a file that has become shorter. A page with a person's text is set aside instead."""
        query = "SELECT id, name FROM documents WHERE source = ? AND page > ?"
        for key, name in self.rows(query, self.relative(source), last):
            with self.transaction():
                if any(part.proofread or part.reference for part in self.document(name).segments):
                    self._set_aside(name)
                else:
                    self.rows("DELETE FROM segments WHERE document = ?", key)
                    self.rows("DELETE FROM documents WHERE id = ?", key)

    def _set_aside(self, name: str) -> None:
        """Keep a proofread document whose source has become another, without that source."""
        names = (f"{name}~{number}" for number in count(1))
        new = next(free for free in names if not self.rows("SELECT 1 FROM documents WHERE name = ?", free))
        self.rows(
            "UPDATE documents SET name = ?, whole = NULL, source = NULL, page = NULL, "
            "fingerprint = '~' || id, details = json_remove(details, '$.page') WHERE name = ?",
            *(new, name),
        )
        logger.warning("%s no longer has all the lines that people worked on; it is kept as %r", name, new)
