"""A collection's lines in memory: as images for a network that will change, and otherwise as emissions."""

import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode.datasets.excerpts import Cutting
from lmdecode.datasets.media import cut
from lmdecode.errors import InputError
from lmdecode.recognizers.backend import Backend
from lmdecode.recognizers.ensemble import DocumentEnsemble, Ensemble
from lmdecode.records import Emissions, Item, Signal
from lmdecode.text.transcript import Transcript
from lmdecode.training.adaptation.collection import identity_of, page_of
from lmdecode.transcription.network import unread
from lmdecode.transcription.recognizer import Recognizer

logger = logging.getLogger(__name__)

Image = npt.NDArray[np.uint8]
"""A line at the network's height, with ink near 255."""
_BATCH_ITEMS = 8


@dataclass(frozen=True, eq=False)
class Line:
    """Or an utterance."""

    page: str
    place: Hashable
    text: str | None
    image: Image | None = None
    emissions: Any = None
    partners: Sequence[Emissions] = ()
    """Beside an image: the emissions of the network's partners, which do not change."""


class Reading(NamedTuple):
    transcript: Transcript
    frames: int
    """They span the line."""


def read_known(recognizer: Recognizer, items: Iterable[Item], *, images: bool) -> Iterator[Line]:
    """Each item is one line, so nothing is looked for in it."""
    return _read(recognizer, items, replace(recognizer.network.cutting, segmenter=None, whole=True), images)


def read_unlabelled(recognizer: Recognizer, items: Iterable[Item], *, images: bool) -> Iterator[Line]:
    """Any text that the inputs carry is dropped unseen."""
    return (replace(line, text=None) for line in _read(recognizer, items, recognizer.network.cutting, images))


def _read(recognizer: Recognizer, items: Iterable[Item], cutting: Cutting, images: bool) -> Iterator[Line]:
    if images:
        for item in items:
            yield from _images(item, cutting, recognizer.backend)
        return
    network = replace(recognizer.network, cutting=cutting)
    for batch in network.batches(unread(items), 1 if cutting.segmenter else _BATCH_ITEMS):
        for document in chain.from_iterable(network.read(batch, lambda _: None)):
            if document.error or document.item is None:
                logger.warning("%s; it is left out", document.error)
                continue
            page = document.item.name if document.has_lines else page_of(document.item)
            for part in document.segments:
                if part.emissions is not None and len(part.emissions):
                    yield Line(page, identity_of(part.place), part.reference, emissions=part.emissions)


def _images(item: Item, cutting: Cutting, backend: Backend) -> list[Line]:
    try:
        page, excerpts = cut(item, cutting)
        parts = {part: part.signal for part in excerpts if isinstance(part.signal, np.ndarray)}
    except InputError as error:
        logger.warning("%s; it is left out", error)
        return []
    return [
        Line(
            item.name if page else page_of(item),
            identity_of(part.place),
            part.given.text if part.given and part.given.checked else None,
            (255 * signal).round().astype(np.uint8),
            partners=partners,
        )
        for part, (signal, partners) in zip(parts, _with_partners([*parts.values()], backend), strict=True)
    ]


def _with_partners(signals: list[Signal], backend: Backend) -> list[tuple[Signal, Sequence[Emissions]]]:
    """Each line as the network that trains takes it, and as its partners read it."""
    if not isinstance(backend, Ensemble):
        return [(signal, ()) for signal in signals]
    readings = DocumentEnsemble(backend).separately(signals)
    return [
        (backend.members[0].line(signal, 0), read[1:]) for signal, read in zip(signals, readings, strict=True)
    ]
