"""A collection's lines in memory: as images for a network that will change, and otherwise as emissions."""

import logging
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt

from lmdecode.datasets.excerpts import Cutting
from lmdecode.datasets.media import cut
from lmdecode.errors import InputError
from lmdecode.records import Item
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


def read_known(recognizer: Recognizer, items: Iterable[Item], *, images: bool) -> Iterator[Line]:
    """Each item is one line, so nothing is looked for in it."""
    return _read(recognizer, items, replace(recognizer.network.cutting, segmenter=None, whole=True), images)


def read_unlabelled(recognizer: Recognizer, items: Iterable[Item], *, images: bool) -> Iterator[Line]:
    """Any text that the inputs carry is dropped unseen."""
    return (replace(line, text=None) for line in _read(recognizer, items, recognizer.network.cutting, images))


def _read(recognizer: Recognizer, items: Iterable[Item], cutting: Cutting, images: bool) -> Iterator[Line]:
    if images:
        for item in items:
            yield from _images(item, cutting)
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


def _images(item: Item, cutting: Cutting) -> list[Line]:
    try:
        page, excerpts = cut(item, cutting)
        name = item.name if page else page_of(item)
        return [
            Line(
                name,
                identity_of(part.place),
                part.given.text if part.given and part.given.checked else None,
                (255 * part.signal).round().astype(np.uint8),
            )
            for part in excerpts
            if isinstance(part.signal, np.ndarray)
        ]
    except InputError as error:
        logger.warning("%s; it is left out", error)
        return []
