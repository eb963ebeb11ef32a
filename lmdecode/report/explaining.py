"""The run of `explain`, from its inputs to a report."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from lmdecode.collection.store import Collection, is_collection
from lmdecode.datasets.finding import Sources, as_sources
from lmdecode.errors import InputError
from lmdecode.progress import progress_bar, some
from lmdecode.records import Document, Item, Segment
from lmdecode.report.analysis import Explainer, Explanation
from lmdecode.report.findings import Findings, find
from lmdecode.report.media import Loader, loaders
from lmdecode.report.page import render_page
from lmdecode.report.places import Places
from lmdecode.report.summary import Summary, summarize
from lmdecode.storage.files import StrPath, write_text
from lmdecode.transcription.inputs import any_inputs
from lmdecode.transcription.labelled import labelled_documents
from lmdecode.transcription.options import Options, checked
from lmdecode.transcription.saved import is_saved

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Report:
    """What the language models did to some inputs: `items` line by line, and `summary` in all."""

    title: str
    explainer: Explainer
    items: list[Explanation]
    summary: Summary
    media: Mapping[str, Loader]
    places: Places

    @cached_property
    def findings(self) -> Findings:
        """The summary in plain words."""
        return find(self.explainer, self.items)

    def html(self) -> str:
        """The page, which holds all that it needs."""
        return render_page(self.title, self.explainer, self.items, self.summary, self.media, self.places)

    def __repr__(self) -> str:
        return f"Report({self.findings.headline!r})"


def explain(
    inputs: Sources,
    *,
    output: StrPath | None = None,
    references: StrPath | None = None,
    **options: Unpack[Options],
) -> Report:
    """What `lmdecode explain` does: make a report, and write its page to any `output`. Flags are keywords.

    >>> report = lmdecode.explain("notes.collection", output="report.html")
    >>> len(report.items)
    1
    """
    if options.get("greedy"):
        raise InputError("explain compares the greedy text with the search's; leave out --greedy")
    if output and (Path(output).is_dir() or Path(output).suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{output}: the report is one HTML file; give a name such as report.html")
    inputs = as_sources(inputs)
    found = any_inputs(inputs, checked(options, Options))
    transcriber = found.transcriber()
    collections, sourceless = _collections(found.items)
    documents = [
        _without_media(document) if document.id in sourceless or _is_only_emissions(document) else document
        for document in labelled_documents(found, transcriber.reader, references)
    ]
    explainer = Explainer(transcriber, documents)
    items: list[Explanation] = []
    with progress_bar() as bar:
        row = bar.add_task("explaining", total=len(documents))
        for first in range(0, len(documents), transcriber.batch_size):
            items += explainer(batch := documents[first : first + transcriber.batch_size])
            bar.advance(row, len(batch))
    given = [Path(source) for source in inputs if isinstance(source, str | Path)]
    places = Places(Path(output).parent if output else None, given, collections)
    report = Report(_title(inputs), explainer, items, summarize(explainer, items), _media(items), places)
    if output:
        write_text(output, report.html())
        logger.info("wrote %s; open it in a browser to proofread", output)
    return report


def _collections(items: Sequence[Item]) -> tuple[dict[str, Path], set[str]]:
    """The collection of each document that is in one, and those whose source is no longer there."""
    paths, faults = {}, {}
    for path in (item.file for item in items if is_collection(item.path)):
        with Collection(path) as collection:
            for source in collection.sources():
                paths[source.id] = path
                try:
                    if source.path:
                        collection.check_source(source.id)
                except InputError as error:
                    faults[source.id] = error
    if faults:
        logger.warning(
            "%s; the page has no image or sound for %s", next(iter(faults.values())), some(list(faults))
        )
    return paths, set(faults)


def _is_only_emissions(document: Document) -> bool:
    return document.item is not None and is_saved(document.item.path)


def _without_media(document: Document) -> Document:
    return replace(document, item=None, page=None)


def _title(inputs: Sequence[Any]) -> str:
    first = Path(inputs[0]).resolve().name if isinstance(inputs[0], str | Path) else "An input"
    return first + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")


def _media(items: Sequence[Explanation]) -> dict[str, Loader]:
    """Of the lines as the report shows them, which may be parts of utterances."""
    shown: dict[Document, list[Segment]] = defaultdict(list)
    for item in items:
        if item.document:
            shown[item.document].append(item.utterance)
    return loaders([], [replace(document, segments=lines) for document, lines in shown.items()])
