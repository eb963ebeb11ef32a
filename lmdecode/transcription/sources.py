"""Any inputs as batches of emissions: computed by a recogniser, or read from files."""

import logging
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lmdecode import pretrained
from lmdecode.datasets.emissions import EMISSIONS_SUFFIXES, count_emissions, is_shard_folder
from lmdecode.datasets.finding import as_sources, find_inputs, is_single_file
from lmdecode.datasets.labels import Labels, read_labels
from lmdecode.datasets.media import common_modality, find_media
from lmdecode.datasets.references import match_ids, read_texts
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.lm.loading import opening_ahead
from lmdecode.pages.page import is_page_file
from lmdecode.progress import progress_bar, some
from lmdecode.recognizers.backends import model_modality
from lmdecode.records import Document, Item, RecognizerInfo, Utterance
from lmdecode.storage.files import StrPath
from lmdecode.text.sharing import share_reference
from lmdecode.transcription.options import (
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    RunOptions,
    with_keywords,
)
from lmdecode.transcription.recognition import media_batches, whole_documents
from lmdecode.transcription.recognizer import Recognizer
from lmdecode.transcription.saved import find_saved, read_saved, saved_batches, saved_origin
from lmdecode.transcription.transcriber import Transcriber

logger = logging.getLogger(__name__)


class Source:
    items: list[Item]
    single: bool
    """Whether there is one input, named outright."""
    total: int | None
    """The number of documents, if it is known."""

    def __init__(self, run: RunOptions) -> None:
        self.run = run
        self.decoding = DecodingOptions()

    @cached_property
    def info(self) -> RecognizerInfo:
        raise NotImplementedError

    @property
    def device(self) -> str:
        raise NotImplementedError

    def batches(self) -> Iterator[list[Document]]:
        raise NotImplementedError

    def transcriber(self, decoding: DecodingOptions | None = None) -> Transcriber:
        """The decoder for these emissions, by default with the options that `open_source` was given."""
        options = decoding or self.decoding
        transcriber = options.transcriber(self.info, device=self.device, threads=self.run.threads)
        # Only a recogniser or a neural LM brings in torch.
        if self.run.threads and (torch := sys.modules.get("torch")):
            torch.set_num_threads(self.run.threads)
        return transcriber

    def _check_any_exists(self) -> None:
        """Models take seconds to load, so a mistyped name is refused first."""
        if not any(item.path is None or item.path.exists() for item in self.items):
            more = f", nor any of the {len(self.items) - 1} other inputs" if len(self.items) > 1 else ""
            raise InputError(f"{self.items[0].file}: no such file or folder{more}")


class Media(Source):
    """Audio, line images or pages. The recogniser is loaded on first use."""

    def __init__(
        self, inputs: Any, model: ModelOptions, run: RunOptions, skip: StrPath | None = None
    ) -> None:
        super().__init__(run)
        inputs = as_sources(inputs)
        if saved := next(filter(_is_saved, inputs), None):
            raise InputError(f"{saved}: holds emissions, not audio or images; use `lmdecode decode`")
        self.options, given = model, model.model
        modality = given.modality if isinstance(given, Recognizer) else given and model_modality(given)
        self.segmented = given.segmented if isinstance(given, Recognizer) else model.segmenter is not None
        modality = modality or ("image" if self.segmented else None)
        self.items = find_media(inputs, modality, skip=skip, channel=model.channel, segmented=self.segmented)
        self._check_any_exists()
        self.modality = modality or common_modality(self.items)
        self.model = given or pretrained.DEFAULT_MODELS[self.modality]
        self.single, self.total = is_single_file(inputs), len(self.items)
        self.pages = self.segmented or all(item.path and is_page_file(item.path) for item in self.items)

    @cached_property
    def recognizer(self) -> Recognizer:
        if isinstance(self.model, Recognizer):
            return self.model
        device, threads = self.run.device or "auto", self.run.threads
        recognizer = Recognizer.load(self.model, device=device, threads=threads, **self.options.loading())
        logger.info("recogniser: %s, on %s", self.model, recognizer.device)
        return recognizer

    @cached_property
    def info(self) -> RecognizerInfo:
        return self.recognizer.info

    @property
    def device(self) -> str:
        return self.recognizer.device

    def transcriber(self, decoding: DecodingOptions | None = None) -> Transcriber:
        # Importing torch and loading the recogniser take longer than unpacking an n-gram, and only one core.
        options = decoding or self.decoding
        if (lms := options.lms()) is None and options.decoder is None:
            lms = pretrained.DECODERS.get(str(self.model), {}).get("lm")
        with opening_ahead(lms if isinstance(lms, dict) else ()):
            return super().transcriber(decoding)

    def item_batches(self, items: Sequence[Item]) -> Iterator[list[Item]]:
        return media_batches(items, self.run.batch_size, pages=self.segmented)

    def read(self, batch: Sequence[Item], advance: Callable[[float], None] | None = None) -> list[Document]:
        return list(whole_documents(self.recognizer.rounds(batch, advance)))

    def batches(self) -> Iterator[list[Document]]:
        return map(self.read, self.item_batches(self.items))


class Saved(Source):
    """Emissions in files."""

    def __init__(
        self, inputs: Any, options: EmissionsOptions, run: RunOptions, decoding: DecodingOptions
    ) -> None:
        super().__init__(run)
        inputs = as_sources(inputs)
        self.options, self.has_decoder, self._blank = options, decoding.decoder is not None, decoding.blank
        if options.frame_rate is not None and not (0 < options.frame_rate < math.inf):
            raise InputError(f"--frame-rate is a number of frames a second above 0, not {options.frame_rate}")
        self.items = find_saved(inputs)
        self._check_any_exists()
        if len(self.items) == 1 and not _is_saved(path := self.items[0].file):
            raise InputError(
                f"{path}: not a .npy, .npz or .ark file of emissions; "
                "for audio and images use `lmdecode transcribe`"
            )
        counts = [count_emissions(item.file) for item in self.items]
        self.total = None if None in counts else sum(filter(None, counts))
        self.single = is_single_file(inputs) and self.total == 1

    @cached_property
    def info(self) -> RecognizerInfo:
        saved, labels = saved_origin(self.items), self.options.labels
        if labels is not None:
            given = read_labels(labels) if isinstance(labels, str | os.PathLike) else Labels(list(labels))
            if sample := next((line for document in self.documents() for line in document.utterances), None):
                given = given.fitted(sample.emissions.shape[-1], self._blank, sample.emissions)
            same = saved and saved.labels == given.labels
            return saved if saved and same else RecognizerInfo(given.labels, given.blank)
        if saved is None and not self.has_decoder:
            raise InputError("saved emissions need their labels; pass --labels FILE or --decoder DIR")
        return saved or RecognizerInfo([])

    @property
    def device(self) -> str:
        if self.run.device != "auto":
            return self.run.device or "cpu"
        try:
            from lmdecode.recognizers.devices import choose_device
        except ModuleNotFoundError:
            return "cpu"
        return choose_device("auto")

    def documents(self) -> Iterator[Document]:
        return read_saved(self.items, self.options.frame_rate)

    def batches(self) -> Iterator[list[Document]]:
        return saved_batches(self.documents(), self.run.batch_size)


def _is_saved(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_path and (is_shard_folder(source) or Path(source).suffix.lower() in EMISSIONS_SUFFIXES)


@with_keywords
def open_source(
    inputs: Any, model: ModelOptions, emissions: EmissionsOptions, run: RunOptions, decoding: DecodingOptions
) -> Source:
    """Anything that `transcribe` or `decode` takes."""
    inputs = as_sources(inputs)
    source: Source
    if emissions.labels is not None or _holds_saved(inputs):
        if model.model is not None:
            raise InputError("saved emissions need no --model; to take its labels, pass it as --labels")
        source = Saved(inputs, emissions, run, decoding)
    else:
        source = Media(inputs, model, run)
    source.decoding = decoding
    return source


def _holds_saved(inputs: Sequence[Any]) -> bool:
    if any(map(_is_saved, inputs)):
        return True
    try:
        return any(_is_saved(item.path) for item in find_inputs(inputs, EMISSIONS_SUFFIXES))
    except InputError:
        return False


def labelled_documents(
    source: Source, references: StrPath | None = None, *, required: bool = True
) -> list[Document]:
    """All the documents, in memory. An utterance's `text` is its reference, or None with a warning."""
    if references:
        read_texts(references)  # a faulty file is refused before the recogniser's long run
    documents: list[Document] = []
    with progress_bar() as bar:
        row = bar.add_task("reading", total=source.total)
        for batch in source.batches():
            if error := next((document.error for document in batch if document.error), None):
                raise InputError(error)
            documents += batch
            bar.advance(row, len(batch))
    if references:
        documents = _with_references(documents, references)
    documents = [_shared(document, source) for document in documents]
    ids = [utterance.id for document in documents for utterance in document.utterances]
    lacking = [line.id for document in documents for line in document.utterances if line.text is None]
    if len(lacking) == len(ids):
        if not required and not references:
            return documents
        raise InputError("the inputs have no texts; pass --references FILE, or a manifest with a text column")
    if lacking:
        logger.warning(
            "no reference for %s; they are left out%s",
            some(lacking),
            "" if required else " of the error rates",
        )
    return documents


def _with_references(documents: list[Document], references: StrPath) -> list[Document]:
    """A cut recording or a scan takes a text for each utterance if the file has those, or else one in all."""
    lines = [utterance.id for document in documents for utterance in document.utterances]
    if not lines:
        return documents
    texts = read_texts(references, {*lines, *(document.id for document in documents)})
    ids = [
        key
        for document in documents
        for key in (
            [document.id]
            if document.shares_text and texts.keys().isdisjoint(line.id for line in document.utterances)
            else [line.id for line in document.utterances]
        )
    ]
    texts = match_ids(ids, texts, references)
    return [
        replace(
            document,
            text=texts.get(document.id),
            utterances=[replace(line, text=texts.get(line.id)) for line in document.utterances],
        )
        for document in documents
    ]


def _shared(document: Document, source: Source) -> Document:
    """The reference of a cut recording or a scan, divided where its utterances' greedy texts line up."""
    if document.text is None or not document.shares_text or not source.info.labels:
        return document
    decoder = Decoder(source.info.labels, blank=source.info.blank)
    texts = share_reference(
        document.text, [decoder.greedy(line.emissions).text for line in document.utterances]
    )
    pairs = zip(document.utterances, texts, strict=True)
    return replace(document, utterances=[replace(line, text=text) for line, text in pairs])


@with_keywords
def read_utterances(
    inputs: Any,
    model: ModelOptions,
    emissions: EmissionsOptions,
    run: RunOptions,
    references: StrPath | None = None,
) -> list[Utterance]:
    """The `id`, `emissions` and reference `text` of each utterance in anything that `tune` takes."""
    # No decoder is built, so saved emissions need no labels.
    source = open_source(inputs, model, emissions, run, DecodingOptions())
    documents = labelled_documents(source, references, required=False)
    return [utterance for document in documents for utterance in document.utterances]
