"""Running a network over audio, lines and pages, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from lmdecode.datasets.excerpts import Cutting, Excerpt
from lmdecode.datasets.media import cut, item_modality
from lmdecode.datasets.recordings import seconds
from lmdecode.datasets.scans import is_whole_page
from lmdecode.errors import InputError
from lmdecode.recognizers.backend import Backend
from lmdecode.recognizers.batching import MAX_BATCH_SIZE, batches, one_ahead
from lmdecode.recognizers.long_audio import long_emissions
from lmdecode.recognizers.seams import Seams
from lmdecode.records import Document, Item, Matrix, RecognizerInfo, Segment
from lmdecode.transcription.segmenting import righted, without_blots

BATCH_SECONDS = 300
"""A batch ends at this much audio, or at `BATCH_PAGES`, which bounds what a kill costs."""
BATCH_PAGES = 8
PART_SECONDS = 60
"""A recording is passed on in parts of about this much speech, which bounds the memory."""
CALL_SECONDS = 30
"""A CPU is given about this much sound, or one page, at a time, so that the work can soon be stopped."""

Advance = Callable[[float], None]
"""Told of progress, in inputs. It may raise an error to end the work."""

_Pending = list[tuple[Excerpt, Matrix | None]]
"""Excerpts, each with its emissions if those are known already."""


def unread(items: Iterable[Item]) -> Iterator[Document]:
    """A document for each item, with no segments yet."""
    return (Document(item.id, item=item, context=item.context, reference=item.text) for item in items)


def media_batches(documents: Iterable[Document], size: int, *, pages: bool) -> Iterator[list[Document]]:
    """The batches depend on the items alone, so one process and a cluster form the same ones.

    `pages` says that every image is a page.
    """

    def share(document: Document) -> float:
        if document.error or (item := document.item) is None:
            return 0.0
        if not item.names_line and (pages or item.page):
            return 1 / BATCH_PAGES
        try:
            if item_modality(item) == "image" and is_whole_page(item):
                return 1 / BATCH_PAGES
            return seconds(item) / BATCH_SECONDS if item_modality(item) == "audio" else 0.0
        except InputError:  # reported when the file's turn comes
            return 0.0

    return batches(documents, size, share)


@dataclass(frozen=True)
class Network:
    """A back end, with the way in which its inputs are cut."""

    backend: Backend
    cutting: Cutting
    info: RecognizerInfo
    device: str = "cpu"

    @cached_property
    def _seams(self) -> Seams:
        return Seams(self.backend)

    def batches(self, documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
        pages = self.cutting.segmenter is not None and not self.cutting.reads_lines
        return media_batches(documents, size, pages=pages)

    def read(self, batch: Iterable[Document], advance: Advance) -> Iterator[list[Document]]:
        """An item that cannot be read gives a document with the error, and costs the others nothing."""
        waiting: list[tuple[Document, _Pending]] = []
        for document in batch:
            pending: _Pending = []
            if document.error or (item := document.item) is None:
                waiting.append((document, pending))
                continue
            held = reached = 0.0
            report = partial(_report, advance, cache(partial(seconds, item)))
            advance(0)
            try:
                page, excerpts = cut(item, self.cutting)
                document = replace(document, page=page)
                if page and page.whole_text and document.reference is None:
                    document = replace(document, reference=page.whole_text)
                if self.backend.modality == "audio" and not self.cutting.whole:
                    excerpts = one_ahead(excerpts)  # the next utterance is found while this one is recognised
                for excerpt, matrix in self._seams.read(excerpts):
                    if held >= PART_SECONDS:
                        yield self._run([*waiting, (replace(document, unfinished=True), pending)], advance)
                        report(max(excerpt.place.start - reached, 0))
                        waiting, pending, held = [], [], 0.0
                    reached = reached if pending or held else excerpt.place.start
                    if excerpt.gap:
                        held += excerpt.gap
                        continue
                    if isinstance(excerpt.signal, Iterator):
                        matrix = long_emissions(excerpt.signal, self.backend, report)
                        held += len(matrix) * self.backend.stride * excerpt.scale
                    elif excerpt.signal is None:
                        matrix = np.zeros((0, len(self.backend.labels)), np.float32)
                    elif self.backend.modality == "audio":
                        held += len(excerpt.signal) * excerpt.scale
                    pending.append((excerpt, matrix))
            except InputError as error:
                document, pending = Document(document.id, error=str(error), item=item), []
            waiting.append((document, pending))
        yield self._run(waiting, advance)

    def _run(self, waiting: Sequence[tuple[Document, _Pending]], advance: Advance) -> list[Document]:
        def share(pair: tuple[Document, _Pending]) -> float:
            if self.backend.modality == "image":
                return pair[0].page is not None
            unknown = (part for part, known in pair[1] if known is None)
            return (
                sum(len(part.signal) * part.scale for part in unknown if isinstance(part.signal, np.ndarray))
                / CALL_SECONDS
            )

        done: list[Document] = []
        for part in batches(waiting, MAX_BATCH_SIZE, share) if self.device == "cpu" else [waiting]:
            advance(0)
            done += self._with_emissions(part)
        return done

    def _with_emissions(self, waiting: Sequence[tuple[Document, _Pending]]) -> list[Document]:
        backend = self.backend
        signals = [excerpt.signal for _, pending in waiting for excerpt, known in pending if known is None]
        matrices = iter(backend.emissions([signal for signal in signals if isinstance(signal, np.ndarray)]))

        def segment(excerpt: Excerpt, known: Matrix | None) -> Segment:
            matrix = next(matrices) if known is None else known
            read = Segment(excerpt.place, emissions=matrix, given=excerpt.given)
            if backend.modality == "image":
                return replace(read, unit="pixels", frame_size=backend.stride * excerpt.scale)
            # Dividing by the rate keeps a frame of 20 ms exactly 0.02.
            return read.timed(backend.stride / backend.resolution)

        def finished(document: Document, pending: _Pending) -> Document:
            read = replace(document, segments=[segment(*pair) for pair in pending], recognizer=self.info)
            return without_blots(righted(read, [excerpt for excerpt, _ in pending], backend), backend)

        return [finished(*pair) for pair in waiting]


def _report(advance: Advance, length: Callable[[], float], seconds_done: float) -> None:
    advance(seconds_done / max(length(), seconds_done, 1))
