"""From files of audio, lines and pages to their emissions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lmdecode.errors import InputError
from lmdecode.inputs.emissions import Document, Unit, Utterance
from lmdecode.inputs.finding import find_inputs
from lmdecode.inputs.manifest import Item
from lmdecode.media.audio import AUDIO_SUFFIXES, audio_seconds, read_audio, stream_audio
from lmdecode.media.pages import LINE_MARK, is_page_file, read_page
from lmdecode.media.suffixes import IMAGE_SUFFIXES
from lmdecode.recognizers import long_audio
from lmdecode.recognizers.backend import Backend, Modality, Signal
from lmdecode.recognizers.batching import batches
from lmdecode.storage.files import StrPath

BATCH_SECONDS = 300
"""A batch ends at this much audio, or at `BATCH_PAGES`, which bounds its memory and what a kill costs."""
BATCH_PAGES = 8

Advance = Callable[[float], None]
"""Told of progress, in inputs."""

_PENDING = np.zeros((0, 0), np.float32)
_SUFFIXES: dict[Modality, set[str]] = {"audio": AUDIO_SUFFIXES, "image": IMAGE_SUFFIXES | {".xml"}}


def find_media(
    sources: Sequence[StrPath], modality: Modality | None = None, *, skip: StrPath | None = None
) -> list[Item]:
    suffixes = _SUFFIXES[modality] if modality else _SUFFIXES["audio"] | _SUFFIXES["image"]
    return find_inputs(sources, suffixes, skip=skip)


def modality_of(path: Path) -> Modality | None:
    return next((kind for kind, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes), None)


def common_modality(items: Sequence[Item]) -> Modality:
    examples = {modality_of(item.file): item.file for item in reversed(items)}
    if "audio" in examples and "image" in examples:
        raise InputError(
            f"the inputs mix audio ({examples['audio']}) and images ({examples['image']}); "
            "give one kind, or choose it with --model"
        )
    return "image" if "image" in examples else "audio"


def media_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """The batches depend on the files alone, so one process and a cluster form the same ones."""

    def share(item: Item) -> float:
        if modality_of(item.file) == "image":
            return is_page_file(item.file) / BATCH_PAGES
        try:
            return audio_seconds(item.file) / BATCH_SECONDS
        except InputError:  # reported when the file's turn comes
            return 0.0

    return batches(items, size, share)


def read_documents(backend: Backend, items: Sequence[Item], advance: Advance | None = None) -> list[Document]:
    """A document an item. One that cannot be read carries the error, and costs the others nothing."""
    advance = advance or (lambda inputs: None)
    documents: list[Document] = []
    waiting: list[tuple[Document, int, Signal]] = []
    for item in items:
        document = Document(item.id, context=str(item.extra.get("context") or "") or None)
        try:
            signals = _read(backend, item, document, advance)
            waiting += [(document, index, signal) for index, signal in signals.items()]
        except InputError as error:
            document = Document(item.id, error=str(error))
        documents.append(document)
    matrices = backend.emissions([signal for _, _, signal in waiting])
    for (document, index, _), matrix in zip(waiting, matrices, strict=True):
        document.utterances[index] = replace(document.utterances[index], emissions=matrix)
    return documents


def _read(backend: Backend, item: Item, document: Document, advance: Advance) -> dict[int, Signal]:
    """Fill in the document's utterances, and return by index the signals of those still to be run."""
    path, unit = item.file, _unit(backend)
    if modality_of(path) not in (None, backend.modality):
        wanted = "audio" if backend.modality == "audio" else "images of text"
        raise InputError(f"{path}: the model reads {wanted}, which this is not; choose another with --model")
    if is_page_file(path):
        return _read_page(backend, path, document)
    if backend.modality == "image":
        from lmdecode.media.images import open_image, read_line  # the base install has no Pillow

        signal = read_line(path, backend.resolution)
        size = backend.stride * open_image(path).width / signal.shape[1]
        document.utterances = [Utterance(item.id, _PENDING, unit, size, item.text)]
        return {0: signal}
    size, seconds = backend.stride / backend.resolution, audio_seconds(path)
    if seconds <= long_audio.WHOLE_SECONDS:
        document.utterances = [Utterance(item.id, _PENDING, unit, size, item.text)]
        return {0: read_audio(path, backend.resolution)}
    blocks = stream_audio(path, backend.resolution)
    matrix = long_audio.long_emissions(blocks, backend, lambda done: advance(done / seconds))
    document.utterances = [Utterance(item.id, matrix, unit, size, item.text)]
    return {}


def _unit(backend: Backend) -> Unit:
    return "seconds" if backend.modality == "audio" else "pixels"


def _read_page(backend: Backend, path: Path, document: Document) -> dict[int, Signal]:
    from lmdecode.media.images import read_line

    page = document.page = read_page(path)
    signals = {}
    nothing = np.zeros((0, len(backend.labels)), np.float32)
    for index, (line, image) in enumerate(zip(page.lines, page.cut_lines(), strict=True)):
        size = 1.0
        if page.cuts[index] is not None:
            try:
                signals[index] = read_line(image, backend.resolution)
            except InputError as error:
                raise InputError(f"{path}: line {line.id}: {error}") from error
            size = backend.stride * image.width / signals[index].shape[1]
        key = document.id + LINE_MARK + line.id
        document.utterances.append(Utterance(key, nothing, "pixels", size, line.text))
    return signals
