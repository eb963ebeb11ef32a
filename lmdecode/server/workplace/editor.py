"""The report's proofreading page, for one document of a collection."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError, MissingExtraError
from lmdecode.records import Document, RecognizerInfo
from lmdecode.report.analysis import Explainer
from lmdecode.report.media import loaders
from lmdecode.report.page import render_page
from lmdecode.report.places import Places
from lmdecode.report.summary import summarize
from lmdecode.server.refusals import Discretion, Refusal
from lmdecode.server.workplace.catalog import Catalog
from lmdecode.server.workplace.corrections import last_revision
from lmdecode.server.workplace.rendering import own_file, rendered
from lmdecode.transcription.options import Options
from lmdecode.transcription.saved import SavedEmissions
from lmdecode.transcription.transcriber import Transcriber

UTTERANCES_AT_ONCE = 40
"""The page holds their sound, so a long recording is proofread in parts. A scan's page is always whole."""


@dataclass(frozen=True)
class _WithoutPaths(Places):
    fingerprint: str | None = None

    def of_document(self, document: Document) -> dict[str, Any]:
        return {"document": document.id, "fingerprint": self.fingerprint}


class Editor:
    """It searches the stored emissions again for alternatives, and loads no recogniser. For one thread."""

    def __init__(self, collection: Path, options: Options, discretion: Discretion) -> None:
        self._collection, self._discreet = collection, discretion
        self._options = options | {"greedy": False, "sentence_case": False, "drop_fillers": False}
        self._transcribers: list[tuple[RecognizerInfo, Transcriber]] = []

    def page(self, key: int, line: int | None) -> str:
        """`line` is the key of one that the page must have."""
        with Catalog(self._collection) as catalog:
            with catalog.transaction(writing=False):
                listed = catalog.listed(key)
                whole = catalog.document(listed.name, emissions=True)
                keys, revision = catalog.line_keys(listed), last_revision(catalog)
            fault, neighbours = catalog.source_fault(listed), catalog.neighbours(listed)
            places = _WithoutPaths(fingerprint=catalog.source_fingerprint(listed.name))
        size = max(len(keys), 1) if whole.page else UTTERANCES_AT_ONCE
        part = keys.index(line) // size if line in keys else 0
        wanted = set(whole.segments[part * size : (part + 1) * size])
        document = whole.keeping(lambda segment: segment in wanted and segment.emissions is not None)
        if not document.segments or whole.recognizer is None:
            raise Refusal(404, "no text was found in this document, so there is nothing to proofread")
        if fault:
            document = replace(document, item=None, page=None)
        explainer = Explainer(self._transcriber(whole.recognizer), [document])
        items = list(explainer([document]))
        media = loaders([], [replace(document, segments=[item.utterance for item in items])])
        top = rendered(
            "editor_top.html",
            collection=self._collection.stem,
            listed=listed,
            neighbours=neighbours,
            parts=keys[::size],
            part=part,
            line=whole.segments[keys.index(line)].id if line in keys else "",
            reading=keys[0],
            revision=revision,
            fault=fault and self._discreet(fault),
        )
        summary = summarize(explainer, items)
        return render_page(listed.name, explainer, items, summary, media, places, own_file("keeper.js"), top)

    def _transcriber(self, recognizer: RecognizerInfo) -> Transcriber:
        for known, transcriber in self._transcribers:
            if known == recognizer:
                return transcriber
        reader = SavedEmissions(recognizer)
        try:
            transcriber = Transcriber.from_options(reader, self._options)
        except (InputError, MissingExtraError):
            # The server's decoder is for another recogniser, or this one's LMs are out of reach.
            transcriber = Transcriber.from_options(reader, {"lm": "none"})
        self._transcribers.append((recognizer, transcriber))
        return transcriber
