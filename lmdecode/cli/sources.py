"""A command's inputs as batches of emissions: computed by a recogniser, or read from files."""

import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lmdecode import pretrained
from lmdecode.cli.console import progress_bar, some
from lmdecode.cli.options import DecodingOptions, EmissionsOptions, ModelOptions, RunOptions
from lmdecode.errors import InputError
from lmdecode.inputs.emissions import (
    EMISSIONS_SUFFIXES,
    Document,
    Origin,
    count_emissions,
    is_shard_folder,
)
from lmdecode.inputs.finding import find_inputs, is_single_file
from lmdecode.inputs.labels import read_labels
from lmdecode.inputs.manifest import Item
from lmdecode.inputs.references import match_ids, read_texts
from lmdecode.media.pages import is_page_file
from lmdecode.recognizers import media
from lmdecode.recognizers.recognizer import Recognizer, model_modality
from lmdecode.recognizers.saved import find_saved, read_saved, saved_batches, saved_origin
from lmdecode.recognizers.transcription import Transcriber

logger = logging.getLogger(__name__)


class Source:
    items: list[Item]
    single: bool
    """Whether there is one input, named outright."""
    total: int | None
    """The number of documents, if it is known."""

    def __init__(self, run: RunOptions) -> None:
        self.run = run

    @cached_property
    def origin(self) -> Origin:
        raise NotImplementedError

    @property
    def device(self) -> str:
        raise NotImplementedError

    def batches(self) -> Iterator[list[Document]]:
        raise NotImplementedError

    def transcriber(self, decoding: DecodingOptions) -> Transcriber:
        transcriber = decoding.transcriber(self.origin, device=self.device, threads=self.run.threads)
        # Only a recogniser or a neural LM brings in torch.
        if self.run.threads and (torch := sys.modules.get("torch")):
            torch.set_num_threads(self.run.threads)
        return transcriber

    def _check_any_exists(self) -> None:
        """Models take seconds to load, so a mistyped name is refused first."""
        if not any(item.file.exists() for item in self.items):
            more = f", nor any of the {len(self.items) - 1} other inputs" if len(self.items) > 1 else ""
            raise InputError(f"{self.items[0].file}: no such file or folder{more}")


class Media(Source):
    """Audio, line images or pages. The recogniser is loaded on first use."""

    def __init__(
        self, inputs: Sequence[Path], model: ModelOptions, run: RunOptions, skip: str | None = None
    ) -> None:
        super().__init__(run)
        if saved := next((path for path in inputs if _is_saved(path)), None):
            raise InputError(f"{saved}: holds emissions, not audio or images; use `lmdecode decode`")
        modality = model_modality(model.model) if model.model else None
        self.items = media.find_media(inputs, modality, skip=skip)
        self._check_any_exists()
        self.modality = modality or media.common_modality(self.items)
        self.model = model.model or pretrained.DEFAULT_MODELS[self.modality]
        self.single, self.total = is_single_file(inputs), len(self.items)
        self.pages = all(is_page_file(item.file) for item in self.items)

    @cached_property
    def recognizer(self) -> Recognizer:
        recognizer = Recognizer.load(self.model, device=self.run.device or "auto")
        logger.info("recogniser: %s, on %s", self.model, recognizer.device)
        return recognizer

    @cached_property
    def origin(self) -> Origin:
        return self.recognizer.origin

    @property
    def device(self) -> str:
        return self.recognizer.device

    def read(self, batch: Sequence[Item], advance: Callable[[float], None] | None = None) -> list[Document]:
        return media.read_documents(self.recognizer.backend, batch, advance)

    def batches(self) -> Iterator[list[Document]]:
        return map(self.read, media.media_batches(self.items, self.run.batch_size))


class Saved(Source):
    """Emissions in files."""

    def __init__(
        self, inputs: Sequence[Path], options: EmissionsOptions, run: RunOptions, decoding: DecodingOptions
    ) -> None:
        super().__init__(run)
        self.options, self.has_decoder = options, decoding.decoder is not None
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
    def origin(self) -> Origin:
        saved = saved_origin(self.items)
        if self.options.labels is not None:
            given = read_labels(self.options.labels)
            return saved if saved and saved.labels == given.labels else Origin(given.labels, given.blank)
        if saved is None and not self.has_decoder:
            raise InputError("saved emissions need their labels; pass --labels FILE or --decoder DIR")
        return saved or Origin([])

    @property
    def device(self) -> str:
        if self.run.device != "auto":
            return self.run.device or "cpu"
        try:
            from lmdecode.training.hardware import choose_device
        except ModuleNotFoundError:
            return "cpu"
        return choose_device("auto")

    def documents(self) -> Iterator[Document]:
        return read_saved(self.items, self.options.frame_rate)

    def batches(self) -> Iterator[list[Document]]:
        return saved_batches(self.documents(), self.run.batch_size)


def _is_saved(path: Path) -> bool:
    return is_shard_folder(path) or path.suffix.lower() in EMISSIONS_SUFFIXES


def open_source(
    inputs: Sequence[Path],
    model: ModelOptions,
    emissions: EmissionsOptions,
    run: RunOptions,
    decoding: DecodingOptions,
) -> Source:
    """For the commands that take either kind of input."""
    if emissions.labels is not None or _holds_saved(inputs):
        if model.model is not None:
            raise InputError("saved emissions need no --model; to take its labels, pass it as --labels")
        return Saved(inputs, emissions, run, decoding)
    return Media(inputs, model, run)


def _holds_saved(inputs: Sequence[Path]) -> bool:
    if any(map(_is_saved, inputs)):
        return True
    try:
        return any(_is_saved(item.file) for item in find_inputs(inputs, EMISSIONS_SUFFIXES))
    except InputError:
        return False


def labelled_documents(source: Source, references: Path | None, *, required: bool = True) -> list[Document]:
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
    ids = [utterance.id for document in documents for utterance in document.utterances]
    if references and ids:
        texts = match_ids(ids, read_texts(references, set(ids)), references)
        for document in documents:
            document.utterances = [replace(line, text=texts.get(line.id)) for line in document.utterances]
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
