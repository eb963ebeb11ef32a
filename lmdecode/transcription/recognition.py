"""From items of audio, lines and pages to their emissions, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from lmdecode.datasets.media import cut, item_modality
from lmdecode.datasets.recordings import seconds
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file
from lmdecode.recognizers.backend import Backend, PreparesLines
from lmdecode.recognizers.batching import batches
from lmdecode.recognizers.hearing import WordTest
from lmdecode.recognizers.long_audio import long_emissions
from lmdecode.records import Cutting, Document, Excerpt, Item, Matrix, Unit, Utterance
from lmdecode.transcription.segmenting import without_blots

BATCH_SECONDS = 300
"""A batch ends at this much audio, or at `BATCH_PAGES`, which bounds what a kill costs."""
BATCH_PAGES = 8
PART_SECONDS = 60
"""A recording is passed on in parts of about this much speech, which bounds the memory."""

Advance = Callable[[float], None]
"""Told of progress, in inputs."""

_Pending = list[tuple[Excerpt, Matrix | None]]
"""Excerpts, each with its emissions if those are known already."""


def media_batches(items: Iterable[Item], size: int, *, pages: bool = False) -> Iterator[list[Item]]:
    """The batches depend on the items alone, so one process and a cluster form the same ones.

    `pages` says that every image is a page.
    """

    def share(item: Item) -> float:
        if pages or item.page is not None or (item.path and is_page_file(item.path)):
            return 1 / BATCH_PAGES
        try:
            return seconds(item) / BATCH_SECONDS if item_modality(item) == "audio" else 0.0
        except InputError:  # reported when the file's turn comes
            return 0.0

    return batches(items, size, share)


def cutting_for(backend: Backend) -> Cutting:
    prepare = backend.prepare_line if isinstance(backend, PreparesLines) else None
    return Cutting(backend.modality, backend.resolution, prepare, holds_words=WordTest(backend))


def recognise(
    backend: Backend, items: Iterable[Item], cutting: Cutting, advance: Advance | None = None
) -> Iterator[list[Document]]:
    """The documents of a batch, in rounds. The last of a round may be `unfinished`, and go on in the next.

    An item that cannot be read gives a document with the error, and costs the others nothing.
    """
    waiting: list[tuple[Document, _Pending]] = []
    for item in items:
        document = Document(item.id, context=item.context, item=item, text=item.text)
        pending: _Pending = []
        held = reached = 0.0

        length = cache(partial(seconds, item))

        def report(done: float, length: Callable[[], float] = length) -> None:
            if advance:
                advance(done / max(length(), done, 1))

        try:
            page, excerpts = cut(item, cutting)
            document = replace(document, page=page)
            for excerpt in excerpts:
                if held >= PART_SECONDS:
                    yield _run(backend, [*waiting, (replace(document, unfinished=True), pending)])
                    report(max(excerpt.start - reached, 0))
                    waiting, pending, held = [], [], 0.0
                reached = reached if pending else excerpt.start
                matrix = None
                if isinstance(excerpt.signal, Iterator):
                    matrix = long_emissions(excerpt.signal, backend, report)
                    held += len(matrix) * backend.stride * excerpt.scale
                elif excerpt.signal is None:
                    matrix = np.zeros((0, len(backend.labels)), np.float32)
                elif backend.modality == "audio":
                    held += len(excerpt.signal) * excerpt.scale
                pending.append((excerpt, matrix))
        except InputError as error:
            document, pending = Document(item.id, error=str(error), item=item), []
        waiting.append((document, pending))
    yield _run(backend, waiting)


def _run(backend: Backend, waiting: Sequence[tuple[Document, _Pending]]) -> list[Document]:
    signals = [excerpt.signal for _, pending in waiting for excerpt, _ in pending]
    matrices = iter(backend.emissions([signal for signal in signals if isinstance(signal, np.ndarray)]))
    unit: Unit = "seconds" if backend.modality == "audio" else "pixels"

    def utterance(excerpt: Excerpt, known: Matrix | None) -> Utterance:
        matrix = next(matrices) if known is None else known
        # Dividing by the rate keeps a frame of 20 ms exactly 0.02.
        size = backend.stride / backend.resolution if unit == "seconds" else backend.stride * excerpt.scale
        return Utterance(excerpt.id, matrix, unit, size, excerpt.text, excerpt.start, excerpt.channel)

    return [
        without_blots(replace(document, utterances=[utterance(*pair) for pair in pending]), backend)
        for document, pending in waiting
    ]


def whole_documents(rounds: Iterable[Sequence[Document]]) -> Iterator[Document]:
    """A document an item, with the parts of each joined."""
    earlier: list[Utterance] = []
    for document in chain.from_iterable(rounds):
        earlier += document.utterances
        if not document.unfinished:
            yield document if document.error else replace(document, utterances=earlier)
            earlier = []
