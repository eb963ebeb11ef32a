"""A network that turns audio or images of text into emissions, and those into text."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack

from lmdecode import pretrained
from lmdecode.datasets.excerpts import Cutting
from lmdecode.datasets.finding import Sources, as_sources
from lmdecode.datasets.media import find_media
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.lm.contract import LMs
from lmdecode.pages.layout.columns import Layout
from lmdecode.recognizers.backend import Backend, PreparesLines
from lmdecode.recognizers.batching import BATCH_SIZE
from lmdecode.recognizers.defaults import build_decoder
from lmdecode.recognizers.ensemble import Ensemble
from lmdecode.recognizers.hearing import WordTest
from lmdecode.recognizers.languages import standard_code
from lmdecode.recognizers.loading import Models, load_models
from lmdecode.records import Channel, Document, Emissions, Item, RecognizerInfo
from lmdecode.storage.files import StrPath
from lmdecode.text.transcript import Transcript
from lmdecode.transcription.live import STEP_SECONDS, LiveStream
from lmdecode.transcription.network import Network, unread
from lmdecode.transcription.options import Hotwords
from lmdecode.transcription.own_decoders import OwnDecoders
from lmdecode.transcription.segmenting import with_segmenter
from lmdecode.transcription.together import Together
from lmdecode.transcription.transcriber import Transcriber, read_whole


class ResultOptions(TypedDict, total=False):
    greedy: bool
    hotwords: Hotwords | None
    context: str | None
    confidence: bool
    channel: Channel | None
    sentence_case: bool
    drop_fillers: bool
    batch_size: int
    threads: int | None


class Recognizer:
    """A CTC model with the readers of its inputs. Open one with `Recognizer.load`.

    Its methods take `paths`: a file, folder, manifest or object in memory, or a list of those.

    >>> recognizer = lmdecode.Recognizer.load("handwriting")
    >>> recognizer.transcribe("examples/line.png")[0].text
    'Le petit village est situé au bord de la rivière'
    """

    def __init__(
        self,
        backend: Backend,
        *,
        name: str = "",
        device: str = "cpu",
        segmenter: StrPath | None = None,
        layout: Layout = "auto",
        threads: int | None = None,
        revision: str | None = None,
        language: str | None = None,
    ) -> None:
        self.backend = backend
        self._revision, self._language = revision, language
        self.device = device
        self._default_decoder: Decoder | None = None
        self.name = name
        self.labels = list(backend.labels)
        self.blank = backend.blank
        self.modality = backend.modality
        self.frame_rate = backend.resolution / backend.stride if self.modality == "audio" else None
        """Frames a second; None for images."""
        prepare = backend.prepare_line if isinstance(backend, PreparesLines) else None
        cutting = Cutting(backend.modality, backend.resolution, prepare, holds_words=WordTest(backend))
        self.segmented = segmenter is not None
        """Whether it takes each image for a page, and finds its lines."""
        cutting = with_segmenter(cutting, backend, segmenter, layout, device, threads)
        parts = cutting, self.info, device
        self.network = (
            Together(backend, *parts) if isinstance(backend, Ensemble) else Network(backend, *parts)
        )

    @classmethod
    def load(
        cls,
        model: Models = pretrained.SPEECH,
        *,
        device: str = "cpu",
        segmenter: StrPath | None = None,
        layout: Layout = "auto",
        threads: int | None = None,
        language: str | None = None,
        precision: str | None = None,
        **options: Any,
    ) -> "Recognizer":
        """A Hugging Face CTC model or one from `lmdecode train`, by folder or hub name; "handwriting";
        or a PaddleOCR recogniser, by its hub name or .onnx file, or "rapidocr" for that package's copy.
        The models of a list read together, as in `Recognizer.load(["handwriting", "rapidocr"])`.

        `segmenter` finds the lines of every image: a PaddleOCR text detector, named likewise, or "kraken".
        Without it, PP-OCRv6's detector is fetched from the hub for the images that look like pages.
        A detector tells tables from columns of prose, unless `layout` is "rows" or "columns".
        `threads` is for the segmenter and an ONNX model. `language` is a code or an English name; a model
        that cannot have it is refused. `precision` is "float32", "bfloat16" or "int8"; by default a model
        takes the fastest that the device has. The other options are those of the model's back end.
        """
        options |= {"threads": threads, "language": language, "precision": precision}
        backend, device, name, revision, language = load_models(model, device, **options)
        return cls(
            backend,
            name=name,
            device=device,
            segmenter=segmenter,
            layout=layout,
            threads=threads,
            revision=revision,
            language=language and standard_code(language),
        )

    def __repr__(self) -> str:
        return f"Recognizer({self.name!r})"

    @property
    def info(self) -> RecognizerInfo:
        """What a decoder, and a folder of saved emissions, need to know of the model."""
        images, direction = self.modality == "image", getattr(self.backend, "direction", "ltr")
        return RecognizerInfo(
            self.labels,
            self.blank,
            self.frame_rate,
            self.name,
            images,
            direction,
            self._revision,
            self._language,
            self.backend.sources if isinstance(self.backend, Ensemble) else [],
        )

    def decoder(self, lm: LMs | None = None, **options: Any) -> Decoder:
        """A `Decoder` for this model. It has the model's default LMs, unless `lm` replaces them all."""
        return build_decoder(self.info, lm, **({"device": self.device} | options))

    def emissions(self, paths: Sources, *, batch_size: int = BATCH_SIZE) -> list[Emissions]:
        """A (frames, labels) matrix of log-probabilities for each recording or line, a page's lines too.

        An ONNX model's are `SparseEmissions`.
        """
        uncut = replace(self.network, cutting=replace(self.network.cutting, whole=True))
        matrices = []
        for document in read_whole(uncut, unread(self._items(paths, repeats=True)), batch_size):
            _check(document.error)
            matrices += [part.emissions for part in document.segments if part.emissions is not None]
        return matrices

    def transcribe(
        self, paths: Sources, decoder: Decoder | None = None, **options: Unpack[ResultOptions]
    ) -> list[Transcript]:
        """A transcript for each recording or line. The options are those of `results`.

        Raises InputError at the first input that cannot be read.
        """
        transcripts = []
        for result in self._results(paths, decoder, True, **options):
            _check(result.error)
            transcripts += result.transcripts
        return transcripts

    def results(
        self, paths: Sources, decoder: Decoder | None = None, **options: Unpack[ResultOptions]
    ) -> Iterator[Document]:
        """Yield, as they are done, the `id`, `text`, `segments` and `error` of each input.

        An input that cannot be read has an `error`, and the others go on. Without a decoder, the model's
        default is used. The options are `greedy`, `hotwords`, `context`, `confidence`, `channel`,
        `sentence_case`, `drop_fillers`, `batch_size` and `threads`.
        """
        return self._results(paths, decoder, False, **options)

    def stream(
        self,
        decoder: Decoder | None = None,
        *,
        sample_rate: int | None = None,
        hotwords: Hotwords | None = None,
        context: str | None = None,
        confidence: bool = False,
        channel: int | None = None,
        step: float | None = STEP_SECONDS,
    ) -> LiveStream:
        """A stream to `push` sound to as it arrives, by default at the model's own rate, and to `finish`.

        During speech the network runs every `step` seconds. With None it runs once for each utterance.
        """
        if self.modality != "audio":
            raise InputError(f"{self.name}: reads images, and only sound can be streamed")
        if channel is not None and not isinstance(channel, int):
            raise InputError(f"a stream is heard on one channel, not {channel!r}; start a stream for each")
        decoder = decoder or self._own_decoder()
        transcriber = Transcriber(decoder, False, hotwords, context, confidence, reader=self.network)
        rate = self.backend.resolution if sample_rate is None else sample_rate
        return LiveStream(self.network, transcriber, rate, step, channel)

    def _own_decoder(self) -> Decoder:
        self._default_decoder = self._default_decoder or self.decoder()
        return self._default_decoder

    @cached_property
    def _members_decoders(self) -> OwnDecoders:
        return OwnDecoders(self.info, self._own_decoder(), partial(build_decoder, device=self.device))

    def _results(
        self,
        paths: Sources,
        decoder: Decoder | None,
        repeats: bool,
        *,
        channel: Channel | None = None,
        **options: Any,
    ) -> Iterator[Document]:
        items = self._items(paths, repeats=repeats, channel=channel)
        if decoder is None and self.info.members and not options.get("greedy"):
            options["own_decoders"] = self._members_decoders
        decoder = decoder or (self.decoder([]) if options.get("greedy") else self._own_decoder())
        for batch in Transcriber(decoder, reader=self.network, **options).batches(unread(items)):
            yield from batch

    def _items(self, paths: Sources, *, repeats: bool, channel: Channel | None = None) -> list[Item]:
        """With `repeats`, each source counts on its own, so that results line up with a list of them."""
        sources = [
            source if isinstance(source, str | os.PathLike | Item) else Item(str(place), data=source)
            for place, source in enumerate(as_sources(paths), 1)
        ]
        groups = [[source] for source in sources] if repeats or not sources else [sources]
        images = self.modality == "image"
        return [
            item
            for group in groups
            for item in find_media(group, self.modality, channel=channel, segmented=images)
        ]


def _check(error: str | None) -> None:
    if error is not None:
        raise InputError(error)
