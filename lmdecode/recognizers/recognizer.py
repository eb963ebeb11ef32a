"""A network that turns audio or images of text into emissions, and those into text."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lmdecode import pretrained
from lmdecode.errors import InputError, needs_extra
from lmdecode.inputs.emissions import Document, Matrix, Origin
from lmdecode.outputs.results import Result
from lmdecode.recognizers import bilstm
from lmdecode.recognizers.backend import Backend, Modality
from lmdecode.recognizers.batching import BATCH_SIZE
from lmdecode.recognizers.defaults import build_decoder, model_source
from lmdecode.recognizers.media import find_media, media_batches, read_documents
from lmdecode.recognizers.transcription import Hotwords, Transcriber
from lmdecode.storage.files import StrPath, read_json
from lmdecode.storage.hub import is_hub_name, model_files
from lmdecode.text.transcript import Transcript

if TYPE_CHECKING:
    from lmdecode.decoding.decoder import Decoder

Paths = StrPath | Iterable[StrPath]


class Recognizer:
    """A CTC model with the readers of its inputs. Open one with `Recognizer.load`.

    Its methods take `paths`: a file, folder or manifest, or a list of those.
    """

    def __init__(self, backend: Backend, *, name: str = "", device: str = "cpu") -> None:
        self.backend = backend
        self.device = device
        self._default_decoder: Decoder | None = None
        self.name = name
        self.labels = list(backend.labels)
        self.blank = backend.blank
        self.modality = backend.modality
        self.frame_rate = backend.resolution / backend.stride if self.modality == "audio" else None
        """Frames a second; None for images."""

    @classmethod
    def load(cls, model: StrPath = pretrained.SPEECH, *, device: str = "cpu") -> "Recognizer":
        """A Hugging Face CTC model or one from `lmdecode train`, by folder or hub name; or "handwriting"."""
        with needs_extra("models", "A recogniser"):
            from lmdecode.training.hardware import choose_device
        device = choose_device(device)
        source = model_source(model)
        folder, config = _description(source)
        backend: Backend
        if "format" in config:
            backend = bilstm.load_backend(source, device)
        else:
            with needs_extra("models", "A Hugging Face model"):
                from lmdecode.recognizers.huggingface import HuggingFaceModel
            backend = HuggingFaceModel(source, folder, device)
        portable = is_hub_name(source) or source != str(model)
        return cls(backend, name=str(model) if portable else str(folder.absolute()), device=device)

    def __repr__(self) -> str:
        return f"Recognizer({self.name!r})"

    def decoder(self, lm: Any = None, **options: Any) -> "Decoder":
        """A `Decoder` for this model. It has the model's default LMs, unless `lm` replaces them all."""
        return build_decoder(self.origin, lm, **({"device": self.device} | options))

    def emissions(self, paths: Paths, *, batch_size: int = BATCH_SIZE) -> list[Matrix]:
        """A (frames, labels) matrix of log-probabilities for each recording or line, a page's lines too."""
        matrices = []
        for documents in self._batches(paths, batch_size, repeats=True):
            for document in documents:
                _check(document.error)
                matrices += [np.asarray(utterance.emissions) for utterance in document.utterances]
        return matrices

    def transcribe(self, paths: Paths, decoder: "Decoder | None" = None, **options: Any) -> list[Transcript]:
        """A transcript for each recording or line. The options are those of `results`.

        Raises InputError at the first input that cannot be read.
        """
        transcripts = []
        for result in self._results(paths, decoder, True, **options):
            _check(result.error)
            transcripts += [segment.transcript for segment in result.segments]
        return transcripts

    def results(self, paths: Paths, decoder: "Decoder | None" = None, **options: Any) -> Iterator[Result]:
        """Yield, as they are done, the `id`, `text`, `segments` and `error` of each input.

        An input that cannot be read has an `error`, and the others go on. Without a decoder, the model's
        default is used. The options are `greedy`, `hotwords`, `context`, `confidence`, `batch_size` and
        `threads`.
        """
        return self._results(paths, decoder, False, **options)

    def _results(
        self,
        paths: Paths,
        decoder: "Decoder | None",
        repeats: bool,
        *,
        greedy: bool = False,
        hotwords: Hotwords | None = None,
        context: str | None = None,
        confidence: bool = False,
        batch_size: int = BATCH_SIZE,
        threads: int | None = None,
    ) -> Iterator[Result]:
        if decoder is None and greedy:
            decoder = self.decoder([])
        elif decoder is None:
            decoder = self._default_decoder = self._default_decoder or self.decoder()
        transcriber = Transcriber(decoder, greedy, hotwords, context, confidence, threads)
        for documents in self._batches(paths, batch_size, repeats=repeats):
            yield from transcriber(documents)

    @property
    def origin(self) -> Origin:
        """What a decoder, and a folder of saved emissions, need to know of the model."""
        return Origin(self.labels, self.blank, self.frame_rate, self.name, self.modality == "image")

    def _batches(self, paths: Paths, size: int, *, repeats: bool) -> Iterator[list[Document]]:
        """With `repeats`, each path counts on its own, so that results line up with a list of files."""
        sources = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if odd := [source for source in sources if not isinstance(source, str | os.PathLike)]:
            raise InputError(f"a recogniser reads files: give paths, not a {type(odd[0]).__name__}")
        groups = [[Path(source)] for source in sources] if repeats or not sources else [sources]
        items = [item for group in groups for item in find_media(group, self.modality)]
        for batch in media_batches(items, size):
            yield read_documents(self.backend, batch)


def _description(source: str) -> tuple[Path, dict[str, Any]]:
    """A folder with at least the small files of a model, and its config."""
    folder = model_files(source)
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else None
    if not isinstance(config, dict):
        raise InputError(f"{source}: has no config.json of a model, so it is not the folder of a recogniser")
    return folder, config


def model_modality(model: StrPath) -> Modality:
    """What a model reads, found without loading it."""
    architecture = _description(model_source(model))[1].get("architecture")
    return "image" if isinstance(architecture, dict) and architecture.get("modality") == "image" else "audio"


def _check(error: str | None) -> None:
    if error is not None:
        raise InputError(error)
