"""The keywords of `transcribe`, `decode`, `tune_files` and `explain`, and the decoder they describe."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, cast

from lmdecode.datasets.hotwords import read_hotwords
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.lm.contract import LMs
from lmdecode.pages.layout.columns import Layout
from lmdecode.recognizers.defaults import build_decoder
from lmdecode.records import Channel, RecognizerInfo
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from lmdecode.transcription.recognizer import Recognizer

Hotwords = Sequence[str] | Mapping[str, float | None]


class RunOptions(TypedDict, total=False):
    device: str | None
    threads: int | None
    batch_size: int


class ModelOptions(TypedDict, total=False):
    """The recogniser, and how its inputs are cut. All but `model` and `channel` go to `Recognizer.load`."""

    model: "StrPath | Sequence[StrPath] | Recognizer | None"
    channel: Channel | None
    language: str | None
    precision: str | None
    segmenter: StrPath | None
    layout: Layout | None
    dictionary: StrPath | None


class EmissionsOptions(TypedDict, total=False):
    labels: StrPath | Sequence[str] | None
    frame_rate: float | None


class SearchOptions(TypedDict, total=False):
    """Those that a `Decoder` has as attributes."""

    direction: str | None
    beam_size: int | None
    beam_threshold: float | None
    label_threshold: float | None
    word_bonus: float | None
    token_bonus: float | None
    sentence_boundaries: bool | None


class DecodingOptions(SearchOptions, total=False):
    lm: LMs | None
    decoder: StrPath | Decoder | None
    greedy: bool
    context: str | None
    hotword: str | Sequence[str] | None
    hotwords: StrPath | Hotwords | None
    confidence: bool
    lexicon: StrPath | Sequence[str] | None
    blank: int | None
    boundary: str | None
    sentence_case: bool
    drop_fillers: bool


class ReadOptions(ModelOptions, EmissionsOptions, RunOptions, total=False):
    """The keywords of `read_utterances`."""


class TranscribeOptions(ModelOptions, DecodingOptions, RunOptions, total=False):
    """The keywords of `transcribe`. Each is the command's flag of that name."""


class DecodeOptions(EmissionsOptions, DecodingOptions, RunOptions, total=False):
    """The keywords of `decode`."""


class Options(TranscribeOptions, DecodeOptions, total=False):
    """The keywords of `tune_files` and `explain`, which take what either of those two does."""


def checked(options: Mapping[str, object], kind: type) -> Options:
    """The keywords that were given a value. Python itself does not check those of a `**`."""
    if unknown := sorted(options.keys() - kind.__annotations__.keys()):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
    searching = ("lm", "context", "hotword", "hotwords", "confidence", "lexicon")
    if options.get("greedy") and (used := [name for name in searching if options.get(name)]):
        raise InputError(f"--greedy runs no search, so --{used[0]} would do nothing; leave one of them out")
    if isinstance(models := options.get("model"), list | tuple) and len(models) < 2:
        options = {**options, "model": next(iter(models), None)}
    return cast(Options, {name: value for name, value in options.items() if value is not None})


def loading(options: Options) -> dict[str, Any]:
    """The keywords for `Recognizer.load`."""
    return {
        name: options.get(name) for name in ModelOptions.__annotations__ if name not in ("model", "channel")
    }


def deciding(options: Options) -> dict[str, object]:
    """The options that decide a run's results, in a form that can be fingerprinted."""
    values = {name: value for name, value in options.items() if name not in RunOptions.__annotations__}
    values["lm"] = lms_of(options)
    if isinstance(decoder := options.get("decoder"), Decoder):
        values["decoder"] = [decoder, *(getattr(decoder, name) for name in SearchOptions.__annotations__)]
    return {
        name: value
        for name, value in values.items()
        if value is not None and (value is not False or name == "sentence_boundaries")
    }


def decoder_for(info: RecognizerInfo, options: Options, device: str) -> Decoder:
    names = (*SearchOptions.__annotations__, "lexicon", "blank", "boundary")
    changes: dict[str, Any] = {name: value for name, value in options.items() if name in names}
    saved, lms = options.get("decoder"), lms_of(options)
    if not isinstance(saved, Decoder):
        return build_decoder(info, lms, saved=saved, device=device, **changes)
    changes |= {} if lms is None else {"lm": lms}
    return saved.replace(**changes) if changes else saved


def lms_of(options: Options) -> object:
    """The LMs as `Decoder` takes them; None for the recogniser's own."""
    if options.get("greedy") and not options.get("decoder"):
        return {}
    given = options.get("lm")
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return given
    pairs = [_weighted(text) for text in texts if text.lower() != "none" or Path(text).exists()]
    if len(dict(pairs)) < len(pairs):
        raise InputError("--lm names one language model twice; give each once")
    for source, _ in pairs:
        if "=" in source and not Path(source).exists() and Path(source.rpartition("=")[0]).exists():
            raise InputError(f"--lm {source}: the weight after = must be a number, such as 0.5")
    return dict(pairs)


def hotwords_of(options: Options) -> dict[str, float | None]:
    given = options.get("hotwords") or {}
    given = read_hotwords(given) if isinstance(given, str | os.PathLike) else given
    phrases = dict(given) if isinstance(given, Mapping) else dict.fromkeys(given)
    typed = options.get("hotword") or ()
    return phrases | dict(map(_weighted, [typed] if isinstance(typed, str) else typed))


def _weighted(text: str) -> tuple[str, float | None]:
    """Split "name=0.5". A name that holds "=" itself stays whole."""
    name, mark, number = text.rpartition("=")
    try:
        weight = float(number.replace(",", "."))
    except ValueError:
        return text, None
    return (name.strip(), weight) if mark and name and math.isfinite(weight) else (text, None)


def describe(decoder: Decoder) -> str:
    return decoder.describe() + ("" if decoder.lms or decoder.automatic else "; add one with --lm")
