"""Emissions that were computed earlier, by us or by another tool, as inputs."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lmdecode.collection.outputs.journal import Provenance
from lmdecode.datasets.emissions import EMISSIONS_SUFFIXES, is_shard_folder, read_emissions, read_origin
from lmdecode.datasets.finding import find_inputs
from lmdecode.datasets.fingerprints import digest, item_place
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.recognizers.batching import batches
from lmdecode.records import Document, Item, RecognizerInfo, Utterance
from lmdecode.storage.files import StrPath

BATCH_VALUES = 1 << 25
"""A batch ends at this many numbers, which is 128 MB of float32."""
_SAMPLED_VALUES = 1 << 16


def find_saved(sources: Sequence[StrPath]) -> list[Item]:
    """Folders of shards as they are, and the files that the other sources stand for."""
    folders = [
        Item(Path(source).resolve().name, Path(source)) for source in sources if is_shard_folder(source)
    ]
    others = [source for source in sources if not is_shard_folder(source)]
    return folders + (find_inputs(others, EMISSIONS_SUFFIXES) if others else [])


def saved_origin(items: Sequence[Item]) -> RecognizerInfo | None:
    """The recogniser that the folders of shards among `items` name."""
    origins = [(item.file, read_origin(item.file)) for item in items if is_shard_folder(item.file)]
    for path, origin in origins:
        if origin.labels != origins[0][1].labels:
            raise InputError(f"{path}: has other labels than {origins[0][0]}; decode each on its own")
    return origins[0][1] if origins else None


def read_saved(items: Iterable[Item], frame_rate: float | None = None) -> Iterator[Document]:
    """The documents of all the files. One whose id is taken gets its file's id in front."""
    taken: set[str] = set()
    for item in items:
        try:
            before = len(taken)
            for document in read_emissions(item.file, item.id):
                prefix = f"{item.id}/" if document.id in taken else ""
                if prefix + document.id in taken:
                    raise InputError(f"{item.file}: the id {document.id!r} occurs twice; rename one")
                taken.add(prefix + document.id)
                yield _described(document, item, prefix, frame_rate)
            if len(taken) == before:
                raise InputError(f"{item.file}: holds no emissions")
        except InputError as error:
            yield Document(item.id, error=str(error), item=item)


def _described(document: Document, item: Item, prefix: str, frame_rate: float | None) -> Document:
    """The document with what its manifest row and the command line add."""
    utterances = [replace(utterance, id=prefix + utterance.id) for utterance in document.utterances]
    if frame_rate:
        utterances = [
            replace(utterance, unit="seconds", frame_size=1 / frame_rate) for utterance in utterances
        ]
    if item.offset or item.duration:
        utterances = [_stretch(utterance, item) for utterance in utterances]
    context = document.context
    if document.id == item.id and not item.file.is_dir():
        utterances = [replace(utterance, text=item.text) for utterance in utterances]
        context = item.context
    return replace(document, id=prefix + document.id, utterances=utterances, context=context, item=item)


def _stretch(utterance: Utterance, item: Item) -> Utterance:
    """The frames between a manifest's offset and duration. A duration alone may be the whole."""
    if utterance.unit != "seconds":
        if item.offset:
            raise InputError(f"{item.file}: the offset of {item.id!r} is in seconds; pass --frame-rate")
        return utterance
    offset, size = item.offset or 0.0, utterance.frame_size
    first, last = (
        round(offset / size),
        None if item.duration is None else round((offset + item.duration) / size),
    )
    if first and first >= len(utterance.emissions):
        raise InputError(f"{item.file}: the offset of {item.id!r}, {offset:g} s, is past its end")
    return replace(utterance, emissions=utterance.emissions[first:last], start=utterance.start + first * size)


def saved_provenance(document: Document) -> Provenance:
    """An archive may grow between two runs, so a document goes by its own frames and not by its file."""
    samples: list[object] = [document.context] if document.context else []
    for matrix in (utterance.emissions for utterance in document.utterances):
        frames = matrix.logprobs if isinstance(matrix, SparseEmissions) else matrix
        samples.append((matrix.shape, zlib.crc32(frames[:: 1 + frames.size // _SAMPLED_VALUES].tobytes())))
    return Provenance(item_place(document.item) if document.item else "", digest(repr(samples).encode()))


def saved_batches(documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
    def share(document: Document) -> float:
        return sum(math.prod(utterance.emissions.shape) for utterance in document.utterances) / BATCH_VALUES

    return batches(documents, size, share)
