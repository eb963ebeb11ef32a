"""Finding the inputs of a run, and loading what reads them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from lmdecode import pretrained
from lmdecode.collection.store import Collection, is_collection
from lmdecode.datasets.finding import Sources, as_sources, find_inputs, is_single_file
from lmdecode.datasets.media import common_modality, find_media, item_modality
from lmdecode.datasets.scans import is_scan, is_whole_page
from lmdecode.datasets.shards import is_shard_folder
from lmdecode.emissions.files import EMISSIONS_SUFFIXES
from lmdecode.errors import InputError
from lmdecode.recognizers.backends import model_modality
from lmdecode.recognizers.loading import listed
from lmdecode.records import Document, Item, Modality, RecognizerInfo
from lmdecode.storage.files import StrPath
from lmdecode.storage.paddle import exported_folder
from lmdecode.transcription.default_models import default_models
from lmdecode.transcription.network import unread
from lmdecode.transcription.options import Options, loading
from lmdecode.transcription.recognizer import Recognizer
from lmdecode.transcription.saved import (
    SavedEmissions,
    check_frame_rate,
    count_saved,
    find_saved,
    is_saved,
    read_saved,
    saved_recognizers,
)
from lmdecode.transcription.transcriber import Reader, Transcriber

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """What a run has found. No model is loaded for it."""

    items: list[Item]
    options: Options
    """For recordings and images, with the default `model` if none was named."""
    modality: Modality | None
    """None for saved emissions."""
    single: bool
    """Whether there is one input, named outright."""
    total: int | None
    """The number of documents, if it is known."""
    pages: bool = False
    """Whether all are pages."""
    default_model: bool = False

    def documents(self) -> Iterator[Document]:
        """They have no segments yet, unless their emissions were saved."""
        return unread(self.items) if self.modality else read_saved(self.items, self.options.get("frame_rate"))

    def sources(self) -> list[Item]:
        """The items, with a collection's recordings and scans in its place."""
        found = []
        for item in self.items:
            if is_collection(item.path):
                with Collection(item.file) as collection:
                    found += collection.sources()
            else:
                found.append(item)
        return found

    def names_labels(self) -> bool:
        """False for bare matrices that came without their labels."""
        ours = (is_collection(item.path) or is_shard_folder(item.file) for item in self.items)
        return self.modality is not None or "labels" in self.options or any(ours)

    def readers(self) -> list[Reader]:
        """The main one first. Only saved emissions can have several."""
        device, model = self.options.get("device"), self.options.get("model")
        if model is None:
            device = _any_device() if device == "auto" else device or "cpu"
            return [self._saved(info, device) for info in saved_recognizers(self.items, self.options)]
        if not isinstance(model, Recognizer):
            threads = self.options.get("threads")
            given = {name: value for name, value in loading(self.options).items() if value is not None}
            model = Recognizer.load(model, device=device or "auto", threads=threads, **given)
            commits = " + ".join(revision[:7] for revision in (model.info.revision or "").split(" + "))
            commit = commits and f" (commit {commits})"
            precision = getattr(model.backend, "precision", "float32")
            rounded = "" if precision == "float32" else f", in {precision}"
            name = model.name if model.info.members else self.options["model"]
            logger.info("recogniser: %s%s, on %s%s", name, commit, model.device, rounded)
        return [model.network]

    def _saved(self, info: RecognizerInfo, device: str) -> SavedEmissions:
        return SavedEmissions(
            replace(info, frame_rate=self.options.get("frame_rate", info.frame_rate)), device
        )

    def transcriber(self) -> Transcriber:
        """That of the main reader."""
        return Transcriber.from_options(self.readers()[0], self.options)

    def by_transcriber(
        self, documents: Iterator[Document]
    ) -> Iterator[tuple[Transcriber, Iterator[Document]]]:
        """Runs of the documents that one recogniser read. Models are loaded once there is work for them."""
        loaded: list[tuple[RecognizerInfo | None, Transcriber]] = []
        several = self.modality is None and "labels" not in self.options
        device = self.readers()[0].device if several else ""
        for info, group in groupby(documents, lambda document: document.recognizer if several else None):
            if not (found := [transcriber for own, transcriber in loaded if own == info]):
                reader = info and self._saved(info, device)
                found = [Transcriber.from_options(reader, self.options) if reader else self.transcriber()]
                loaded.append((info, found[0]))
            yield found[0], group


def media_inputs(inputs: Sources, options: Options, skip: StrPath | None = None) -> Inputs:
    """Audio, line images or pages. `skip` is a folder of results."""
    sources, model = as_sources(inputs), options.get("model")
    if saved := next(filter(is_saved, sources), None):
        cure = "use `lmdecode decode`" + (" or `lmdecode export`" if is_collection(saved) else "")
        raise InputError(f"{saved}: holds emissions, not audio or images; {cure}")
    if isinstance(model, Recognizer):
        modality, segmented = model.modality, model.segmented
    else:
        segmented = "segmenter" in options
        modality = model_modality(listed(model)[0]) if model else "image" if segmented else None  # type: ignore[assignment]
    find = partial(find_media, sources, skip=skip, channel=options.get("channel"))
    items = find(modality, segmented=modality != "audio")
    if modality is None and "audio" in map(item_modality, items):
        items = find()  # without the PDFs that lie among recordings
    _check_any_exists(items)
    modality = modality or common_modality(items)
    images = items if modality == "image" else []
    whole = [segmented or is_whole_page(item) for item in images]
    pages = segmented or (bool(images) and all(whole))
    if pages and not (segmented or isinstance(model, Recognizer)) and all(map(is_scan, images)):
        exported_folder(pretrained.DETECTOR)  # without it, nothing could be read
    options = options | {"model": model or default_models(modality, options, pages=any(whole))}
    return Inputs(
        items, options, modality, is_single_file(sources), len(items), pages, default_model=not model
    )


def saved_inputs(inputs: Sources, options: Options) -> Inputs:
    """Emissions in files, folders of shards and collections."""
    sources = as_sources(inputs)
    check_frame_rate(options.get("frame_rate"))
    items = find_saved(sources)
    _check_any_exists(items)
    if len(items) == 1 and not is_saved(path := items[0].file):
        raise InputError(
            f"{path}: not a collection, nor a .npy, .npz or .ark file of emissions; "
            "for audio and images use `lmdecode transcribe`"
        )
    counts = [count_saved(item.file) for item in items]
    total = None if None in counts else sum(filter(None, counts))
    found = Inputs(items, options, None, is_single_file(sources) and total == 1, total)
    if not all(is_collection(item.path) for item in items):
        return found
    with Collection(items[0].file) as collection:
        return replace(
            found, pages=collection.has_only_pages(), single=len(items) == 1 and collection.is_single()
        )


def any_inputs(inputs: Sources, options: Options) -> Inputs:
    """Anything that `transcribe` or `decode` takes."""
    sources = as_sources(inputs)
    if "labels" not in options and not _holds_saved(sources):
        return media_inputs(sources, options)
    if "model" in options:
        raise InputError("saved emissions need no --model; to take its labels, pass it as --labels")
    return saved_inputs(sources, options)


def _holds_saved(sources: Sequence[object]) -> bool:
    if any(map(is_saved, sources)):
        return True
    try:
        return any(is_saved(item.path) for item in find_inputs(sources, EMISSIONS_SUFFIXES))
    except InputError:
        return False


def _check_any_exists(items: Sequence[Item]) -> None:
    """Models take seconds to load, so a mistyped name is refused first."""
    if not any(item.path is None or item.path.exists() for item in items):
        more = f", nor any of the {len(items) - 1} other inputs" if len(items) > 1 else ""
        raise InputError(f"{items[0].file}: no such file or folder{more}")


def _any_device() -> str:
    try:
        from lmdecode.recognizers.devices import choose_device
    except ModuleNotFoundError:
        return "cpu"
    return choose_device("auto")
