"""A document, a book or the whole collection, to download with its corrections."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lmdecode.collection.formats.table import FORMATS, Format
from lmdecode.errors import InputError
from lmdecode.records import Document
from lmdecode.server.downloads import Download, archive, begun, one_file
from lmdecode.server.refusals import Discretion, Refusal
from lmdecode.server.workplace.catalog import Catalog, Kind, Listed

_TITLES = {
    "text": "Plain text",
    "pdf": "Searchable PDF",
    "srt": "SRT subtitles",
    "vtt": "WebVTT subtitles",
    "alto": "ALTO XML",
    "page": "PAGE XML",
    "xml": "XML, as each page came",
    "tsv": "Table of lines (TSV)",
    "jsonl": "JSON Lines",
    "ctm": "Word times (CTM)",
}


def _holds(form: Format, kind: Kind) -> bool:
    return kind == "page" if form.layout else kind == "recording" or not form.timed


def offered(kinds: Collection[Kind]) -> dict[str, str]:
    """The titles of the formats that hold any of these kinds of document, by their names."""
    titles = _TITLES | {name: name for name in FORMATS if name not in _TITLES}
    return {name: title for name, title in titles.items() if any(_holds(FORMATS[name], own) for own in kinds)}


def export(collection: Path, form: Format, key: int | None, whole: bool, discreet: Discretion) -> Download:
    """All the documents, or that with `key`. With `whole`, and always in a PDF, the rest of its book too."""
    with Catalog(collection) as catalog:
        if key is None:
            name, chosen = collection.stem, catalog.everything()
        elif whole or form.bind:
            listed = catalog.listed(key)
            name, chosen = listed.whole or listed.name, catalog.with_source_of(listed)
        else:
            chosen = [catalog.listed(key)]
            name = chosen[0].name
    if not (chosen := [document for document in chosen if _holds(form, document.kind)]):
        wanted = "recording" if form.timed else "whole page" if form.layout else "document"
        raise Refusal(400, f"there is no {wanted} to export as {form.name}")
    files = [(name, chosen)] if form.rows else _files(chosen, form)
    downloads = (one_file(stem, _documents(collection, own, form), form) for stem, own in files)
    return begun(next(downloads) if len(files) == 1 else archive(name, _readable(downloads, discreet)))


def _files(documents: list[Listed], form: Format) -> list[tuple[str, list[Listed]]]:
    """XML takes a file for each page. In other formats the pages of a book share one."""
    if len(documents) == 1 and not form.bind:
        return [(documents[0].name, documents)]
    files: dict[object, list[Listed]] = {}
    for document in documents:
        book = document.source if form.bind else None if form.layout else document.whole
        files.setdefault(book or document.key, []).append(document)
    return [
        (own[0].name if form.layout and not form.bind else own[0].whole or own[0].name, own)
        for own in files.values()
    ]


def _documents(collection: Path, chosen: list[Listed], form: Format) -> Iterator[Document]:
    """Each has a connection of its own, since any thread may take the next."""
    for listed in chosen:
        with Catalog(collection) as catalog:
            if form.bind:
                catalog.check_source(listed.name)
            document = catalog.document(listed.name)
        yield document


def _readable(downloads: Iterable[Download], discreet: Discretion) -> Iterator[Download]:
    """A scan that is gone costs the others nothing. A last file says what is left out, and why."""
    faults = []
    for download in downloads:
        try:
            yield begun(download)
        except InputError as error:
            faults.append(f"{download.stem}: {discreet(error)}\n".encode(errors="replace"))
    if faults:
        yield Download("NOT EXPORTED", ".txt", faults)
