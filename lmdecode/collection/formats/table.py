"""The table of output formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lmdecode.collection.formats import json_lines, layouts, tables, timed
from lmdecode.collection.results import Result
from lmdecode.records import Item

Bind = Callable[[Item, Iterable[tuple[int, str]], Path], None]
"""Given an input, and the number and rendering of each of its pages that was read, it writes a file."""


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    render: Callable[[Result], str]
    """A function of a module, so that a cluster's workers can be sent it."""
    header: str = ""
    joins: bool = True
    """Whether one file can hold the results of several inputs."""
    timed: bool = False
    """Whether it needs times in seconds."""
    layout: bool = False
    """Whether it needs the lines' places on a page. Without `bind`, each page then gets its own file."""
    confidence: bool = False
    """Whether it shows confidences unasked."""
    bind: Bind | None = None
    """What makes an input's file. By default that is the header and then each page's rendering."""


TEXT = Format("text", ".txt", tables.plain, joins=False)
LISTING = Format("text", ".txt", tables.rows)
"""Text as it is written for several inputs: each line after its id and a tab."""
XML = Format("xml", ".xml", layouts.xml, joins=False, layout=True, confidence=True)
FORMATS = {
    "text": TEXT,
    "jsonl": Format("jsonl", ".jsonl", json_lines.json_line),
    "tsv": Format("tsv", ".tsv", tables.rows, header="id\ttext\n"),
    "ctm": Format("ctm", ".ctm", timed.ctm, timed=True),
    "srt": Format("srt", ".srt", timed.subrip, joins=False, timed=True),
    "vtt": Format("vtt", ".vtt", timed.vtt, joins=False, timed=True),
    "xml": XML,
    "alto": replace(XML, name="alto", render=layouts.alto_xml),
    "page": replace(XML, name="page", render=layouts.page_xml),
    "pdf": Format("pdf", ".pdf", layouts.text_layer, joins=False, layout=True, bind=layouts.searchable_pdf),
}
_OTHER_NAMES = {"txt": "text", "ndjson": "jsonl", "webvtt": "vtt"}


def find_format(name: str) -> Format | None:
    """The format of a name or a suffix."""
    name = name.lower().removeprefix(".")
    return FORMATS.get(_OTHER_NAMES.get(name, name))
