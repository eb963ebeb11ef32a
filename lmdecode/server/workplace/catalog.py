"""What the pages ask of a collection. No question loads more documents than a page shows."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from lmdecode.collection.store import Collection
from lmdecode.errors import InputError
from lmdecode.records import Document, Place
from lmdecode.server.refusals import Refusal

Kind = Literal["page", "recording", "line"]

_KIND = """CASE WHEN json_type(details, '$.page') IS NOT NULL THEN 'page'
WHEN (SELECT unit FROM segments WHERE document = documents.id LIMIT 1) = 'seconds' THEN 'recording'
ELSE 'line' END"""
_FILES = """SELECT min(id) AS first, coalesce(whole, name) AS file, count(*) AS pages FROM documents
WHERE ?1 = '' OR instr(folded(name), folded(?1)) GROUP BY file ORDER BY first"""
_LAST_CORRECTION = "SELECT known FROM corrections WHERE segment = segments.id ORDER BY id DESC LIMIT 1"
_OF_FILE = "SELECT id FROM documents WHERE whole = ?1 OR name = ?1"
_OPENING_LINES = 4


class Listed(NamedTuple):
    """A document, without its content."""

    key: int
    """Its row, by which the server's addresses name it."""
    name: str
    whole: str | None
    """The name of the PDF or TIFF that it is a page of."""
    kind: Kind
    source: str | bytes | None


@dataclass(frozen=True)
class Entry:
    """A row of the list of documents: a recording, a page, or all the pages of one file."""

    first: Listed
    name: str
    pages: int
    opening: str
    """Its first words."""
    proofread: int
    """Lines."""


class Catalog(Collection):
    def _listed(self, condition: str, *values: object) -> list[Listed]:
        query = f"SELECT id, name, whole, {_KIND}, source FROM documents WHERE {condition}"
        return [Listed(*row) for row in self.rows(query, *values)]

    def listed(self, key: int) -> Listed:
        if not (key < 1 << 63 and (found := self._listed("id = ?", key))):
            raise Refusal(404, "this collection has no such document")
        return found[0]

    def named(self, name: str) -> Listed:
        return self._listed("name = ?", name)[0]

    def everything(self) -> list[Listed]:
        """As they were added, but with the pages of each book together and in order."""
        first = "SELECT min(id) FROM documents AS own WHERE own.whole = documents.whole"
        return self._listed(f"true ORDER BY coalesce(({first}), id), page")

    def with_source_of(self, document: Listed) -> list[Listed]:
        """The pages of its PDF or TIFF in order, or else the document alone."""
        book = self._listed("source = ? AND page ORDER BY page, id", document.source)
        return book if document in book else [document]

    def pages_of(self, document: Listed) -> list[int]:
        """The keys of those, which is quick for the longest book."""
        query = "SELECT id FROM documents WHERE source = ? AND page ORDER BY page, id"
        book = [row[0] for row in self.rows(query, document.source)]
        return book if document.key in book else [document.key]

    def neighbours(self, document: Listed) -> tuple[object, object]:
        """The keys of the documents before and after it, or None: by page in a book, and else as added."""
        book = self.pages_of(document)
        at = book.index(document.key)
        outside = "SELECT {}(id) FROM documents WHERE id {} ? AND (source IS NOT ? OR page IS NULL)"
        before = book[at - 1] if at else self.value(outside.format("max", "<"), book[0], document.source)
        if at + 1 < len(book):
            return before, book[at + 1]
        return before, self.value(outside.format("min", ">"), book[0], document.source)

    def kinds(self) -> set[Kind]:
        return {row[0] for row in self.rows(f"SELECT DISTINCT {_KIND} FROM documents")}

    def entries(self, named: str, skipped: int, most: int) -> tuple[list[Entry], int]:
        """Some of those that have `named` in their name, and how many do in all."""
        self.sql.create_function("folded", 1, str.casefold, deterministic=True)
        files = self.rows(_FILES, named)
        return [self._entry(*file) for file in files[skipped : skipped + most]], len(files)

    def _entry(self, first: int, name: str, pages: int) -> Entry:
        query = f"""SELECT coalesce(json_extract(({_LAST_CORRECTION}), '$.text'), text) AS shown FROM segments
        WHERE document = ? AND shown != '' ORDER BY id LIMIT {_OPENING_LINES}"""
        opening = " ".join(row[0] for row in self.rows(query, first))
        query = (
            f"SELECT count(*) FROM segments WHERE document IN ({_OF_FILE}) AND ({_LAST_CORRECTION}) NOTNULL"
        )
        return Entry(self.listed(first), name, pages, opening, self.rows(query, name)[0][0])

    def line_keys(self, document: Listed) -> list[int]:
        """The rows of its segments, in order. They all change when it is read again."""
        query = "SELECT id FROM segments WHERE document = ? ORDER BY id"
        return [row[0] for row in self.rows(query, document.key)]

    def line_key(self, place: Place) -> object:
        return self._segment_key(place)

    def line(self, key: int) -> Document:
        """Its document, with that segment alone."""
        if key >= 1 << 63 or (found := self.excerpt(key)) is None:
            raise Refusal(404, "this collection has no such line; it may have been read again")
        return found

    def source_fault(self, document: Listed) -> InputError | None:
        """Why its scan or recording cannot be shown."""
        try:
            self.check_source(document.name)
        except InputError as error:
            return error
        return None
