"""The transcribers of a server. They come from its command line alone, and never from a request."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

from lmdecode import pretrained
from lmdecode.datasets.media import find_media
from lmdecode.datasets.recordings import as_channel, seconds
from lmdecode.datasets.scans import is_scan, is_whole_page
from lmdecode.errors import InputError, MissingExtraError
from lmdecode.pages.scans import page_numbers
from lmdecode.recognizers.languages import checked_code
from lmdecode.records import Document, Item, Modality
from lmdecode.server import limits
from lmdecode.server.refusals import Refusal
from lmdecode.server.worker import Job, working_for
from lmdecode.storage.paddle import exported_folder
from lmdecode.transcription.default_models import default_models
from lmdecode.transcription.inputs import Inputs
from lmdecode.transcription.network import Network
from lmdecode.transcription.options import Options, hotwords_of
from lmdecode.transcription.recognizer import Recognizer
from lmdecode.transcription.transcriber import Transcriber

_NOT_FOR = {"audio": ("segmenter", "layout", "dictionary"), "image": ("channel", "precision")}
"""The options that a default model is not given, since they are meant for the other one."""
_KINDS = {"audio": "recordings", "image": "scans"}
_LANGUAGES_KEPT = 6

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hints:
    """All that a client may say about how its file is read."""

    keywords: Sequence[str] = ()
    prompt: str = ""
    language: str | None = None
    """A code."""

    @classmethod
    def checked(cls, keywords: Iterable[str], prompt: str, language: str | None) -> "Hints":
        phrases = [phrase for phrase in map(str.strip, keywords) if phrase]
        if len(phrases) > limits.KEYWORDS:
            raise Refusal(413, f"there are over {limits.KEYWORDS:,} keywords; send fewer", "keywords")
        if any(len(phrase) > limits.KEYWORD_CHARACTERS for phrase in phrases):
            message = f"a keyword has over {limits.KEYWORD_CHARACTERS} characters; send each on its own"
            raise Refusal(413, message, "keywords")
        if len(prompt) > limits.PROMPT_CHARACTERS:
            message = f"the prompt has over {limits.PROMPT_CHARACTERS:,} characters; send its end"
            raise Refusal(413, message, "prompt")
        try:
            code = checked_code(language) if language and language.lower() != "auto" else None
        except InputError as error:
            raise Refusal(400, str(error), "language") from None
        return cls(phrases, prompt.strip(), code)


class Models:
    """A model that is named is loaded at once, and a default one when it is first needed.

    Only one thread may use it.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self._loaded: dict[str, Transcriber] = {}
        self._in_language = lru_cache(_LANGUAGES_KEPT)(self._for_language)
        self._default = cache(partial(default_models, options=options))
        self._has_detector = "segmenter" in options or isinstance(options.get("model"), Recognizer)
        self._only: Modality | None = None
        # Faults in these would otherwise show only with the first request.
        hotwords_of(options)
        as_channel(options.get("channel"))
        self.names = [pretrained.SPEECH, pretrained.HANDWRITING]
        """What clients may be told of the models."""
        if "model" in options:
            named = self._loaded[str(options["model"])] = _load(Inputs([], options, None, True, 0))
            self._only = "image" if named.reader.info.images else "audio"
            self.names = list(named.provenance().models[:1]) or ["lmdecode"]

    def reads(self, modality: Modality) -> bool:
        return self._only in (None, modality)

    def check_reads(self, modality: Modality) -> None:
        if self._only not in (None, modality):
            message = f"this server was started with a --model for {_KINDS[self._only]}"
            raise Refusal(400, f"{message}, so it cannot read {_KINDS[modality]}", "file")

    def inputs(self, name: str, path: Path, modality: Modality) -> Inputs:
        """The recording, or the pages of the scan. The file is never taken for a list of other files."""
        self.check_reads(modality)
        channel = self._options.get("channel") if modality == "audio" else None
        items = find_media([Item(name, path)], modality, channel=channel, segmented=modality == "image")
        # No model is fetched for a file that is not what its name says.
        if modality == "audio":
            seconds(items[0])
        else:
            page_numbers(path)
        with _loading():
            if not self._has_detector and modality == "image" and any(map(is_scan, items)):
                # A recogniser that has once failed to fetch it never tries again, and a server lasts.
                exported_folder(pretrained.DETECTOR)
                self._has_detector = True
            return Inputs(items, self._options_for(modality, items), modality, single=True, total=len(items))

    def _options_for(self, modality: Modality, items: Sequence[Item]) -> Options:
        if self._only:
            return self._options
        pages = modality == "image" and ("segmenter" in self._options or any(map(is_whole_page, items)))
        options = self._options | {"model": self._default(modality, pages=pages)}
        for name in _NOT_FOR[modality]:
            options.pop(name, None)  # type: ignore[misc]
        return options

    def transcriber(self, inputs: Inputs, hints: Hints) -> Transcriber:
        """The hints come on top of the server's own hotwords and context."""
        model = str(inputs.options["model"])
        with _loading():
            if model not in self._loaded:
                self._loaded[model] = _load(inputs)
            found = self._in_language(model, hints.language) if hints.language else self._loaded[model]
        hotwords = dict.fromkeys(hints.keywords) | dict(found.hotwords or {})  # type: ignore[arg-type]
        context = "\n".join(filter(None, (found.context, hints.prompt)))
        return replace(found, hotwords=hotwords or None, context=context or None)

    def for_speech(self, hints: Hints) -> Transcriber:
        self.check_reads("audio")
        return self.transcriber(Inputs([], self._options_for("audio", []), "audio", True, 0), hints)

    def _for_language(self, model: str, language: str) -> Transcriber:
        """The same network, with the LMs that `--language` would give it."""
        plain = self._loaded[model]
        assert isinstance(plain.reader, Network)
        reader = replace(plain.reader, info=replace(plain.reader.info, language=language))
        if not plain.decoder.automatic:
            return replace(plain, reader=reader)
        return Transcriber.from_options(reader, self._options)


def _load(inputs: Inputs) -> Transcriber:
    """An hour of music must give up its turn as often as an hour of speech."""
    [reader] = inputs.readers()
    assert isinstance(reader, Network)
    pausing = replace(reader, cutting=replace(reader.cutting, marks_gaps=True))
    return Transcriber.from_options(pausing, inputs.options)


@contextmanager
def _loading() -> Iterator[None]:
    """What goes wrong with a model is the server's fault, and its notices are for the log alone."""
    try:
        with working_for(None):
            yield
    except (InputError, MissingExtraError, OSError) as error:
        logger.error("%s", error)
        raise Refusal(503, f"the server cannot load its model: {error}") from error


def growing(transcriber: Transcriber, unread: Document, job: Job) -> Generator[Document, None, None]:
    """A page at once, or a recording as far as it is read after each minute of speech. Not yet polished."""
    for [document] in transcriber.rounds([unread], job.advance):
        yield document
