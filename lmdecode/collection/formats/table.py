"""The table of output formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from lmdecode.collection.formats import json_lines, layouts, tables, timed
from lmdecode.datasets.manifest import as_cell
from lmdecode.records import Document

Bind = Callable[[Path, Iterable[str], Path], None]
"""Given a scan, and the rendering of each of its pages that was read, it writes a file."""


@dataclass(frozen=True)
class Rows:
    """How the rows of a file of several results name theirs, so that a resumed run sees which it has."""

    read_id: Callable[[str], str]
    """That of a row. Raises ValueError for a line of another format."""
    spell_id: Callable[[str], str] = str
    each: Literal["document", "segment", "word"] = "document"
    """What has a row."""


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    render: Callable[[Document], str]
    header: str = ""
    rows: Rows | None = None
    """None unless one file can hold the results of several inputs."""
    timed: bool = False
    """Whether it needs times in seconds."""
    layout: bool = False
    """Whether it needs the lines' places on a page. Without `bind`, each page then gets its own file."""
    boxes: bool = False
    """Whether it needs the words' places in the image, even where the page's XML has its own."""
    confidence: bool = False
    """Whether it shows confidences unasked."""
    bind: Bind | None = None
    """What makes an input's file. By default that is the header and then each page's rendering."""


COLLECTION = Format("collection", ".collection", tables.plain, confidence=True, boxes=True)
"""It is stored, and not rendered."""
TEXT = Format("text", ".txt", tables.plain)
LISTING = Format("text", ".txt", tables.listing, rows=Rows(tables.row_id, tables.one_line, "segment"))
"""Text as it is written for several inputs: each line after its id and a tab."""
XML = Format("xml", ".xml", layouts.xml, layout=True, confidence=True)
FORMATS = {
    "text": TEXT,
    "jsonl": Format("jsonl", ".jsonl", json_lines.json_line, rows=Rows(json_lines.row_id), boxes=True),
    "tsv": Format(
        "tsv", ".tsv", tables.rows, header="id\ttext\n", rows=Rows(tables.row_id, as_cell, "segment")
    ),
    "ctm": Format("ctm", ".ctm", timed.ctm, rows=Rows(timed.row_id, timed.ctm_id, "word"), timed=True),
    "srt": Format("srt", ".srt", timed.subrip, timed=True),
    "vtt": Format("vtt", ".vtt", timed.vtt, timed=True),
    "xml": XML,
    "alto": replace(XML, name="alto", render=layouts.alto_xml),
    "page": replace(XML, name="page", render=layouts.page_xml),
    "pdf": Format("pdf", ".pdf", layouts.text_layer, layout=True, boxes=True, bind=layouts.searchable_pdf),
}
_OTHER_NAMES = {"txt": "text", "ndjson": "jsonl", "webvtt": "vtt"}


def find_format(name: str) -> Format | None:
    """The format of a name or a suffix."""
    name = name.lower().removeprefix(".")
    return FORMATS.get(_OTHER_NAMES.get(name, name))
