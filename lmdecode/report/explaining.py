"""The run of `explain`, from its inputs to a report."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lmdecode.datasets.finding import as_sources
from lmdecode.errors import InputError
from lmdecode.progress import progress_bar
from lmdecode.records import Document, Utterance
from lmdecode.report.analysis import Explainer, Explanation
from lmdecode.report.findings import Findings, find
from lmdecode.report.media import Loader, loaders
from lmdecode.report.page import render_page
from lmdecode.report.summary import Summary, summarize
from lmdecode.storage.files import StrPath, write_text
from lmdecode.transcription.options import (
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    RunOptions,
    with_keywords,
)
from lmdecode.transcription.sources import Media, labelled_documents, open_source

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Report:
    """What the language models did to some inputs: `items` line by line, and `summary` in all."""

    title: str
    explainer: Explainer
    items: list[Explanation]
    summary: Summary
    media: Mapping[str, Loader]

    @cached_property
    def findings(self) -> Findings:
        """The summary in plain words."""
        return find(self.explainer, self.items, self.summary)

    def html(self) -> str:
        """The page, which holds all that it needs."""
        return render_page(self.title, self.explainer, self.items, self.summary, self.media)

    def __repr__(self) -> str:
        return f"Report({self.findings.headline!r})"


@with_keywords
def explain(
    inputs: Any,
    model: ModelOptions,
    emissions: EmissionsOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    output: StrPath | None = None,
    references: StrPath | None = None,
) -> Report:
    """What `lmdecode explain` does: make a report, and write its page to any `output`. Flags are keywords."""
    if decoding.greedy:
        raise InputError("explain compares the greedy text with the search's; leave out --greedy")
    if output and (Path(output).is_dir() or Path(output).suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{output}: the report is one HTML file; give a name such as report.html")
    inputs = as_sources(inputs)
    source = open_source(inputs, model, emissions, run, decoding)
    explainer = Explainer(source.transcriber(decoding))
    documents = labelled_documents(source, references, required=False)
    if not isinstance(source, Media):
        # Such an item's path is that of the emissions, which is nothing to show or to train on.
        documents = [replace(document, item=None) for document in documents]
    items: list[Explanation] = []
    with progress_bar() as bar:
        row = bar.add_task("explaining", total=len(documents))
        for first in range(0, len(documents), run.batch_size):
            items += explainer(batch := documents[first : first + run.batch_size])
            bar.advance(row, len(batch))
    report = Report(_title(inputs), explainer, items, summarize(explainer, items), _media(items))
    if output:
        write_text(output, report.html())
        logger.info("wrote %s; open it in a browser to proofread", output)
    return report


def _title(inputs: Sequence[Any]) -> str:
    first = Path(inputs[0]).resolve().name if isinstance(inputs[0], str | Path) else "An input"
    return first + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")


def _media(items: Sequence[Explanation]) -> dict[str, Loader]:
    """Of the lines as the report shows them, which may be parts of utterances."""
    shown: dict[Document, list[Utterance]] = defaultdict(list)
    for item in items:
        if item.document:
            shown[item.document].append(item.utterance)
    return loaders([], [replace(document, utterances=lines) for document, lines in shown.items()])
