"""Results as plain lines, and as rows of an id and a text."""

from lmdecode.datasets.manifest import as_cell
from lmdecode.records import Document


def one_line(text: str) -> str:
    """`text` as a cell of a table without quoting."""
    return " ".join(text.replace("\t", " ").splitlines())


def plain(document: Document) -> str:
    return "".join(f"{document.speaker(segment)}{one_line(segment.text)}\n" for segment in document.shown)


def listing(document: Document) -> str:
    return "".join(f"{one_line(segment.id)}\t{one_line(segment.text)}\n" for segment in document.shown)


def rows(document: Document) -> str:
    return "".join(f"{as_cell(segment.id)}\t{as_cell(segment.text)}\n" for segment in document.shown)


def row_id(line: str) -> str:
    key, _ = line.split("\t")
    return key
