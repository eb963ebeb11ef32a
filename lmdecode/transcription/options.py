"""The options of a run. A field is a keyword in Python, and a flag of the same name on the command line."""

import functools
import inspect
import logging
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from lmdecode.errors import InputError

if TYPE_CHECKING:
    from lmdecode.decoding.decoder import Decoder
    from lmdecode.records import RecognizerInfo
    from lmdecode.transcription.transcriber import Transcriber

T = TypeVar("T")

SEARCH_OPTIONS = (
    "direction",
    "beam_size",
    "beam_threshold",
    "label_threshold",
    "word_bonus",
    "token_bonus",
    "sentence_boundaries",
)
"""The fields of `DecodingOptions` that a `Decoder` has as attributes."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Flag:
    """How the command line offers a field."""

    help: str
    metavar: str | None = None
    names: tuple[str, ...] = ()
    parsed: Any = None
    """The type that the command line reads, where Python may also pass objects."""
    min: int | None = None
    max: int | None = None


def with_keywords(function: Callable[..., T]) -> Callable[..., T]:
    """Let a function whose parameters are groups of options take their fields as keywords instead."""
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: part.annotation for name, part in parameters.items() if is_dataclass(part.annotation)
    }

    @functools.wraps(function)
    def call(*arguments: Any, **values: Any) -> T:
        values |= inspect.Signature(list(parameters.values())).bind_partial(*arguments).arguments
        for name, group in groups.items():
            if not isinstance(values.get(name), group):
                given = {
                    field.name: values.pop(field.name) for field in fields(group) if field.name in values
                }
                if name in values:
                    raise TypeError(f"{function.__name__}() got an unexpected argument {name!r}")
                values[name] = group(**given)
        return function(**values)

    first, *rest = (
        part
        for name, given in parameters.items()
        for part in (inspect.signature(groups[name]).parameters.values() if name in groups else [given])
    )
    flat = [first, *(part.replace(kind=inspect.Parameter.KEYWORD_ONLY) for part in rest)]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return call


@dataclass(frozen=True)
class ModelOptions:
    """The recogniser, and how its inputs are cut."""

    model: Annotated[
        Any,
        Flag(
            "A recogniser's folder or hub name, or a PaddleOCR recogniser's .onnx file.  "
            "[default: facebook/wav2vec2-base-960h for audio, handwriting for images]",
            "MODEL",
            parsed=str | None,
        ),
    ] = None
    """Or a `Recognizer`."""
    language: Annotated[
        str | None, Flag("The language, for a model with an adapter for each, such as MMS: fra, swh.", "CODE")
    ] = None
    channel: Annotated[
        Any,
        Flag(
            "One channel of the audio, counted from 0; or each on its own.  [default: all, mixed]",
            "N|each",
            parsed=str | None,
        ),
    ] = None
    segmenter: Annotated[
        str | os.PathLike[str] | None,
        Flag(
            "Find the lines of scans and PDFs: a PaddleOCR text detector's .onnx file, or kraken.",
            "DET.onnx|kraken",
            parsed=str | None,
        ),
    ] = None
    dictionary: Annotated[
        str | os.PathLike[str] | None,
        Flag(
            "The characters of an ONNX recogniser that does not list them itself.", "FILE", parsed=str | None
        ),
    ] = None

    def loading(self) -> dict[str, Any]:
        """The keywords for `Recognizer.load`."""
        return {name: value for name, value in vars(self).items() if name not in ("model", "channel")}


@dataclass(frozen=True)
class EmissionsOptions:
    labels: Annotated[
        Any,
        Flag(
            "The labels of saved emissions: JSON, a line each, syms.txt, or a model.",
            "FILE",
            parsed=str | None,
        ),
    ] = None
    """Or a list."""
    frame_rate: Annotated[float | None, Flag("Frames a second, to give times in seconds.")] = None


@dataclass(frozen=True)
class RunOptions:
    device: Annotated[
        str | None, Flag("auto, cpu, cuda, cuda:N or mps.  [default: auto; cpu for saved emissions]")
    ] = None
    threads: Annotated[int | None, Flag("CPU threads.  [default: all]", min=1, max=1024)] = None
    batch_size: Annotated[int, Flag("The most inputs to work on at once.", min=1, max=65_536)] = 32


@dataclass(frozen=True)
class OutputOptions:
    output: Annotated[
        str | os.PathLike[str] | None,
        Flag(
            "A file, or a folder that mirrors the inputs.  [default: stdout]",
            names=("--output", "-o"),
            parsed=str | None,
        ),
    ] = None
    format: Annotated[
        str | None,
        Flag(
            "text, jsonl, tsv, ctm, srt, vtt, xml, alto, page or pdf.  "
            "[default: by the output's suffix, or text]"
        ),
    ] = None
    resume: Annotated[bool, Flag("Skip the inputs that the output already has.", names=("--resume",))] = False


@dataclass(frozen=True)
class DecodingOptions:
    lm: Annotated[
        Any,
        Flag(
            "english, french, an n-gram file, a model folder or a hub name; or none. Repeat for more. "
            "Replaces all the default LMs.",
            "LM[=WEIGHT]",
            parsed=list[str] | None,
        ),
    ] = None
    """Or whatever `Decoder` takes."""
    decoder: Annotated[Any, Flag("A decoder folder, as `tune` writes.", "DIR", parsed=Path | None)] = None
    """Or a `Decoder`."""
    greedy: Annotated[bool, Flag("Take each frame's best label: no search, no LM.", names=("--greedy",))] = (
        False
    )
    context: Annotated[
        str | None, Flag("Text that the LMs read first, such as a description of the domain.")
    ] = None
    hotword: Annotated[
        list[str] | None, Flag("A word or phrase to favour. Repeat for more.", "TEXT[=WEIGHT]")
    ] = None
    hotwords: Annotated[Any, Flag("A file of those, one a line.", "FILE", parsed=Path | None)] = None
    """Or a list of phrases, or a mapping to weights."""
    confidence: Annotated[
        bool, Flag("Give each word a confidence and its alternatives.", names=("--confidence",))
    ] = False
    lexicon: Annotated[Any, Flag("Allow only the words of this file.", "FILE", parsed=Path | None)] = None
    direction: Annotated[str | None, Flag("The direction of the script: ltr or rtl.")] = None
    beam_size: Annotated[int | None, Flag("The most hypotheses kept.")] = None
    beam_threshold: Annotated[float | None, Flag("Drop hypotheses this many nats below the best.")] = None
    label_threshold: Annotated[float | None, Flag("Skip labels this many nats below a frame's best.")] = None
    word_bonus: Annotated[float | None, Flag("Added to the score for each word.  [default: chosen]")] = None
    token_bonus: Annotated[float | None, Flag("Added to the score for each label.  [default: chosen]")] = None
    sentence_boundaries: Annotated[
        bool | None, Flag("Score each input as a whole sentence.  [default: not for images]")
    ] = None
    blank: Annotated[int | None, Flag("The blank's column, if the labels leave it in doubt.")] = None
    boundary: Annotated[str | None, Flag("The mark between words, if the labels leave it in doubt.")] = None
    sentence_case: Annotated[
        bool, Flag("Write the text of a one-case model in sentence case.", names=("--sentence-case",))
    ] = False

    def __post_init__(self) -> None:
        searching = ("lm", "context", "hotword", "hotwords", "confidence", "lexicon")
        used = [name for name in searching if getattr(self, name)]
        if self.greedy and used:
            raise InputError(
                f"--greedy runs no search, so --{used[0]} would do nothing; leave one of them out"
            )

    def transcriber(
        self, origin: "RecognizerInfo", *, device: str = "cpu", threads: int | None = None
    ) -> "Transcriber":
        """The decoder that these options describe, with the options of its calls. Its LMs are logged."""
        from lmdecode.decoding.decoder import Decoder
        from lmdecode.recognizers.defaults import build_decoder
        from lmdecode.transcription.transcriber import Transcriber

        hotwords = self._hotwords()
        names = (*SEARCH_OPTIONS, "lexicon", "blank", "boundary")
        options = {name: value for name in names if (value := getattr(self, name)) is not None}
        if isinstance(self.decoder, Decoder):
            options |= {} if self.lms() is None else {"lm": self.lms()}
            decoder = self.decoder.replace(**options) if options else self.decoder
        else:
            decoder = build_decoder(origin, self.lms(), saved=self.decoder, device=device, **options)
        # A decoder that chose values has printed them itself.
        if self.greedy or not (decoder.chosen and any(decoder.weights.values())):
            logger.info("%s", "greedy decoding, with no language model" if self.greedy else describe(decoder))
        return Transcriber(
            decoder, self.greedy, hotwords or None, self.context, self.confidence, threads, self.sentence_case
        )

    def lms(self) -> Any:
        """The LMs as `Decoder` takes them; None for the recogniser's own."""
        if self.greedy and not self.decoder:
            return {}
        texts = [self.lm] if isinstance(self.lm, str) else self.lm
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            return self.lm
        pairs = [_weighted(text) for text in texts if text.lower() != "none" or Path(text).exists()]
        if len(dict(pairs)) < len(pairs):
            raise InputError("--lm names one language model twice; give each once")
        for source, _ in pairs:
            if "=" in source and not Path(source).exists() and Path(source.rpartition("=")[0]).exists():
                raise InputError(f"--lm {source}: the weight after = must be a number, such as 0.5")
        return dict(pairs)

    def _hotwords(self) -> dict[str, float | None]:
        from lmdecode.datasets.hotwords import read_hotwords

        given = self.hotwords or {}
        given = read_hotwords(given) if isinstance(given, str | os.PathLike) else given
        phrases = dict(given) if isinstance(given, Mapping) else dict.fromkeys(given)
        typed = [self.hotword] if isinstance(self.hotword, str) else self.hotword or ()
        return phrases | dict(map(_weighted, typed))


def _weighted(text: str) -> tuple[str, float | None]:
    """Split "name=0.5". A name that holds "=" itself stays whole."""
    name, mark, number = text.rpartition("=")
    try:
        weight = float(number.replace(",", "."))
    except ValueError:
        return text, None
    return (name.strip(), weight) if mark and name and math.isfinite(weight) else (text, None)


def describe(decoder: "Decoder") -> str:
    return decoder.describe() + ("" if decoder.lms else "; add one with --lm")
