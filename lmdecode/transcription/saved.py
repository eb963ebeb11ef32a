"""Emissions that were computed earlier, by us or by another tool, in the place of a network."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lmdecode.collection.store import Collection, is_collection
from lmdecode.datasets.excerpts import reference_of
from lmdecode.datasets.finding import find_inputs
from lmdecode.datasets.labels import Labels, read_labels
from lmdecode.datasets.listings import seconds_to_read
from lmdecode.datasets.shards import is_shard_folder, read_recognizer, read_shards, saved_inputs
from lmdecode.emissions.files import EMISSIONS_SUFFIXES, count_matrices, read_matrices
from lmdecode.errors import InputError
from lmdecode.recognizers.batching import batches
from lmdecode.records import Document, Item, Place, RecognizerInfo, Segment
from lmdecode.storage.files import StrPath
from lmdecode.transcription.network import Advance
from lmdecode.transcription.options import Options

BATCH_VALUES = 1 << 25
"""A batch ends at this many numbers, which is 128 MB of float32."""


@dataclass(frozen=True)
class SavedEmissions:
    """A reader of documents that have their emissions already."""

    info: RecognizerInfo
    device: str = "cpu"

    def batches(self, documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
        def share(document: Document) -> float:
            held = (part.emissions.nbytes for part in document.segments if part.emissions is not None)
            return sum(held) / (4 * BATCH_VALUES)

        return batches(documents, size, share)

    def read(self, batch: Iterable[Document], advance: Advance) -> Iterator[list[Document]]:
        advance(0)
        yield [replace(document, recognizer=self.info) for document in batch]


def is_saved(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return (
        is_collection(source) or is_shard_folder(source) or Path(source).suffix.lower() in EMISSIONS_SUFFIXES
    )


def find_saved(sources: Sequence[StrPath]) -> list[Item]:
    """Folders of shards as they are, and the files that the other sources stand for."""
    folders = [Path(source) for source in sources if is_shard_folder(source)]
    others = [source for source in sources if not is_shard_folder(source)]
    files = find_inputs(others, EMISSIONS_SUFFIXES) if others else []
    return [Item(folder.resolve().name, folder) for folder in folders] + files


def count_saved(path: Path) -> int | None:
    """How many documents a file or folder gives, where that is quick to tell."""
    if is_collection(path):
        with Collection(path) as collection:
            return len(collection)
    try:
        return len(saved_inputs(path)) if is_shard_folder(path) else count_matrices(path)
    except InputError:  # reported when the file's turn comes
        return 1


def saved_recognizers(items: Sequence[Item], options: Options) -> list[RecognizerInfo]:
    """Those of the emissions, by the options or else as the inputs name them. The main one comes first."""
    named: list[RecognizerInfo] = []
    for item in items:
        if is_collection(item.path):
            with Collection(item.file) as collection:
                named += collection.recognizers()
        elif is_shard_folder(item.file):
            named.append(read_recognizer(item.file))
    if (labels := options.get("labels")) is not None:
        given = read_labels(labels) if isinstance(labels, str | os.PathLike) else Labels(list(labels))
        matrices = (part.emissions for document in read_saved(items) for part in document.segments)
        if (sample := next((matrix for matrix in matrices if matrix is not None), None)) is not None:
            given = given.fitted(sample.shape[-1], options.get("blank"), np.asarray(sample))
        same = (info for info in named if info.labels == given.labels)
        return [next(same, RecognizerInfo(given.labels, given.blank))]
    if not named and "decoder" not in options:
        if is_collection(items[0].path):
            raise InputError(f"{items[0].path}: holds no emissions; `lmdecode export` writes its text")
        raise InputError("saved emissions need their labels; pass --labels FILE or --decoder DIR")
    return [info for at, info in enumerate(named) if info not in named[:at]] or [RecognizerInfo([])]


def read_saved(items: Iterable[Item], frame_rate: float | None = None) -> Iterator[Document]:
    """The documents of all the files. One whose id is taken gets its file's id in front."""
    taken: set[str] = set()
    for item in items:
        try:
            before = len(taken)
            for document in _documents(item):
                if document.id in taken:
                    document = document.renamed(f"{item.id}/{document.id}")
                if document.id in taken:
                    raise InputError(f"{item.file}: the id {document.id!r} occurs twice; rename one")
                taken.add(document.id)
                yield _described(document, item, frame_rate)
            if len(taken) == before:
                raise InputError(f"{item.file}: holds no emissions")
        except InputError as error:
            yield Document(item.id, error=str(error), item=item)


def _documents(item: Item) -> Iterator[Document]:
    if is_collection(item.path):
        with Collection(item.file) as collection:
            yield from collection.documents(emissions=True)
    elif is_shard_folder(item.file):
        info = read_recognizer(item.file)
        yield from (replace(document, item=item, recognizer=info) for document in read_shards(item.file))
    else:
        for key, matrix in read_matrices(item.file, item.id):
            if isinstance(matrix, InputError):
                yield Document(key, error=str(matrix))
            else:
                own = item if key == item.id else Item(key)  # a manifest's row describes its one matrix
                segment = Segment(Place(key), emissions=matrix, given=reference_of(own))
                yield Document(key, [segment], item=item, context=own.context)


def _described(document: Document, item: Item, frame_rate: float | None) -> Document:
    """The document with the times that its manifest row and the frame rate give."""
    segments = [part.timed(1 / frame_rate) if frame_rate else part for part in document.segments]
    if item.offset or item.duration:
        segments = [_stretch(segment, item) for segment in segments]
    return replace(document, segments=segments)


def _stretch(segment: Segment, item: Item) -> Segment:
    """The frames between a manifest's offset and duration. A duration alone may be the whole."""
    if segment.unit != "seconds" or segment.emissions is None:
        if item.offset:
            raise InputError(f"{item.file}: the offset of {item.id!r} is in seconds; pass --frame-rate")
        return segment
    offset, size = item.offset or 0.0, segment.frame_size
    first = round(offset / size)
    duration = seconds_to_read(item, len(segment.emissions) * size)
    last = None if duration is None else round((offset + duration) / size)
    if first and first >= len(segment.emissions):
        raise InputError(f"{item.file}: the offset of {item.id!r}, {offset:g} s, is past its end")
    place = replace(segment.place, start=segment.position(first))
    return replace(segment, place=place, emissions=segment.emissions[first:last]).timed(size)


def check_frame_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"--frame-rate is a number of frames a second above 0, not {rate}")
