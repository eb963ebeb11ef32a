"""`export`: a collection, or pages with their own text, in any format and with no recogniser."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from lmdecode.collection.formats.table import COLLECTION, Format
from lmdecode.collection.outputs.destinations import Destination
from lmdecode.collection.outputs.writer import writing
from lmdecode.collection.own_text import own_document
from lmdecode.collection.store import Collection, is_collection
from lmdecode.datasets.finding import as_sources, files_read, find_inputs, is_single_file
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file
from lmdecode.progress import some
from lmdecode.records import Document
from lmdecode.storage.files import StrPath

logger = logging.getLogger(__name__)


def export(
    source: StrPath | Sequence[StrPath], output: StrPath | None = None, format: str | None = None
) -> list[Path]:
    """Write a collection with its corrections, as `lmdecode export` does, and return the files written.

    `source` may also be ALTO or PAGE files or folders of those, whose own text is written.

    >>> [path.name for path in lmdecode.export("notes.collection", output="text/", format="text")]
    ['line.txt']
    """
    sources = as_sources(source)
    with ExitStack() as stack:
        if any(map(is_collection, sources)):
            if len(sources) > 1:
                raise InputError(f"{sources[1]}: a collection is exported by itself; give one at a time")
            collection = stack.enter_context(Collection(sources[0]))
            destination = Destination.named(output, format, pages=collection.has_only_pages())
            items, single = collection.sources(), collection.is_single()
            documents = _stored(collection, destination.format)
            own_files = [collection.path, *collection.files()]
        else:
            destination = Destination.named(output, format, pages=True)
            items, single = find_inputs(sources, {".xml"}, skip=output), is_single_file(sources)
            if other := next((item for item in items if not is_page_file(item.file)), None):
                cure = "to read it, use `lmdecode transcribe`" if other.file.exists() else "no such file"
                raise InputError(f"{other.path}: not a collection, nor ALTO or PAGE XML; {cure}")
            documents = (own_document(item, placed=destination.format.boxes) for item in items)
            own_files = list(files_read(sources, items))
        if destination.format is COLLECTION and destination.path and destination.path.exists():
            raise InputError(f"{destination.path}: exists; `export` makes only a new collection")
        out = stack.enter_context(destination.open(items, single=single, inputs=own_files))
        with writing(out, len(items), single=len(items) == 1) as writer:
            for document in filter(None, map(writer.pending, documents)):
                writer.write([document])
    return list(dict.fromkeys(out.files))


def _stored(collection: Collection, form: Format) -> Iterator[Document]:
    """The documents that the format can hold. A collection may have both recordings and pages."""
    left: list[str] = []
    for document in collection.documents(emissions=form is COLLECTION):
        timed = all(segment.unit == "seconds" for segment in document.segments) and not document.page
        if (form.layout and not document.page) or (form.timed and not timed):
            left.append(document.id)
            continue
        try:
            if form.bind:
                collection.check_source(document.id)
        except InputError as error:
            document = replace(document, error=str(error))
        yield document
    needs = f"the format {form.name} is for {'recordings' if form.timed else 'whole pages'}"
    if len(left) == len(collection):
        raise InputError(
            f"{collection.path}: {needs}, and it has none" if left else f"{collection.path}: is empty"
        )
    if left:
        logger.warning("left out %s, since %s", some(left), needs)
