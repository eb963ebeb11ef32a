"""The options that `transcribe`, `decode`, `tune` and `explain` share."""

import functools
import inspect
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lmdecode.errors import InputError

if TYPE_CHECKING:
    from lmdecode.decoding.decoder import Decoder
    from lmdecode.inputs.emissions import Origin
    from lmdecode.recognizers.transcription import Transcriber

logger = logging.getLogger(__name__)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of a command's dataclass parameters as options of its own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: part.annotation for name, part in parameters.items() if is_dataclass(part.annotation)
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field: values.pop(field) for field in inspect.signature(group).parameters}
            )
        command(**values)

    flat = [
        part.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, given in parameters.items()
        for part in (inspect.signature(groups[name]).parameters.values() if name in groups else [given])
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {part.name: part.annotation for part in flat}
    return run


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        Option(
            help="A recogniser's folder or hub name.  "
            "[default: facebook/wav2vec2-base-960h for audio, handwriting for images]",
            metavar="MODEL",
        ),
    ] = None


@dataclass(frozen=True)
class EmissionsOptions:
    labels: Annotated[
        str | None,
        Option(
            help="The labels of saved emissions: JSON, a line each, syms.txt, or a model.", metavar="FILE"
        ),
    ] = None
    frame_rate: Annotated[float | None, Option(help="Frames a second, to give times in seconds.")] = None


@dataclass(frozen=True)
class RunOptions:
    device: Annotated[
        str | None, Option(help="auto, cpu, cuda, cuda:N or mps.  [default: auto; cpu for saved emissions]")
    ] = None
    threads: Annotated[int | None, Option(min=1, max=1024, help="CPU threads.  [default: all]")] = None
    batch_size: Annotated[int, Option(min=1, max=65_536, help="The most inputs to work on at once.")] = 32


@dataclass(frozen=True)
class OutputOptions:
    output: Annotated[
        str | None,
        Option("--output", "-o", help="A file, or a folder that mirrors the inputs.  [default: stdout]"),
    ] = None
    format: Annotated[
        str | None,
        Option(help="text, jsonl, tsv, ctm, srt, vtt or xml.  [default: by the output's suffix, or text]"),
    ] = None
    resume: Annotated[bool, Option("--resume", help="Skip the inputs that the output already has.")] = False


@dataclass(frozen=True)
class DecodingOptions:
    lm: Annotated[
        list[str] | None,
        Option(
            help="An n-gram file, a model folder or a hub name; or none. Repeat for more. "
            "Replaces all the default LMs.",
            metavar="LM[=WEIGHT]",
        ),
    ] = None
    decoder: Annotated[Path | None, Option(help="A decoder folder, as `tune` writes.", metavar="DIR")] = None
    greedy: Annotated[bool, Option("--greedy", help="Take each frame's best label: no search, no LM.")] = (
        False
    )
    context: Annotated[
        str | None, Option(help="Text that the LMs read first, such as a description of the domain.")
    ] = None
    hotword: Annotated[
        list[str] | None, Option(help="A word or phrase to favour. Repeat for more.", metavar="TEXT[=WEIGHT]")
    ] = None
    hotwords: Annotated[Path | None, Option(help="A file of those, one a line.", metavar="FILE")] = None
    confidence: Annotated[
        bool, Option("--confidence", help="Give each word a confidence and its alternatives.")
    ] = False
    lexicon: Annotated[Path | None, Option(help="Allow only the words of this file.", metavar="FILE")] = None
    direction: Annotated[str | None, Option(help="The direction of the script: ltr or rtl.")] = None
    beam_size: Annotated[int | None, Option(help="The most hypotheses kept.")] = None
    beam_threshold: Annotated[float | None, Option(help="Drop hypotheses this many nats below the best.")] = (
        None
    )
    label_threshold: Annotated[
        float | None, Option(help="Skip labels this many nats below a frame's best.")
    ] = None
    word_bonus: Annotated[float | None, Option(help="Added to the score for each word.")] = None
    token_bonus: Annotated[float | None, Option(help="Added to the score for each label.")] = None
    sentence_boundaries: Annotated[
        bool | None, Option(help="Score each input as a whole sentence.  [default: not for images]")
    ] = None
    blank: Annotated[int | None, Option(help="The blank's column, if the labels leave it in doubt.")] = None
    boundary: Annotated[
        str | None, Option(help="The mark between words, if the labels leave it in doubt.")
    ] = None

    def __post_init__(self) -> None:
        searching = ("lm", "context", "hotword", "hotwords", "confidence", "lexicon")
        used = [name for name in searching if getattr(self, name)]
        if self.greedy and used:
            raise InputError(
                f"--greedy runs no search, so --{used[0]} would do nothing; leave one of them out"
            )

    def transcriber(
        self, origin: "Origin", *, device: str = "cpu", threads: int | None = None
    ) -> "Transcriber":
        """The decoder that these options describe, with the options of its calls. Names its LMs on stderr."""
        from lmdecode.inputs.hotwords import read_hotwords
        from lmdecode.recognizers.defaults import build_decoder
        from lmdecode.recognizers.transcription import Transcriber

        hotwords = read_hotwords(self.hotwords) if self.hotwords else {}
        hotwords.update(map(_weighted, self.hotword or ()))
        names = "lexicon direction beam_size beam_threshold label_threshold word_bonus token_bonus"
        names += " sentence_boundaries blank boundary"
        options = {name: value for name in names.split() if (value := getattr(self, name)) is not None}
        decoder = build_decoder(origin, self._lms(), saved=self.decoder, device=device, **options)
        logger.info("%s", "greedy decoding, with no language model" if self.greedy else describe(decoder))
        return Transcriber(decoder, self.greedy, hotwords or None, self.context, self.confidence, threads)

    def _lms(self) -> dict[str, float | None] | None:
        if self.greedy and not self.decoder:
            return {}
        if not self.lm:
            return None
        pairs = [_weighted(text) for text in self.lm if text.lower() != "none" or Path(text).exists()]
        if len(dict(pairs)) < len(pairs):
            raise InputError("--lm names one language model twice; give each once")
        for source, _ in pairs:
            if "=" in source and not Path(source).exists() and Path(source.rpartition("=")[0]).exists():
                raise InputError(f"--lm {source}: the weight after = must be a number, such as 0.5")
        return dict(pairs)


def _weighted(text: str) -> tuple[str, float | None]:
    """Split "name=0.5". A name that holds "=" itself stays whole."""
    name, mark, number = text.rpartition("=")
    try:
        weight = float(number.replace(",", "."))
    except ValueError:
        return text, None
    return (name.strip(), weight) if mark and name and math.isfinite(weight) else (text, None)


def describe(decoder: "Decoder") -> str:
    named = ", ".join(f"{name} (weight {weight:.3g})" for name, weight in decoder.weights.items())
    return f"language models: {named}" if named else "no language model; add one with --lm"
