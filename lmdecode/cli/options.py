"""The flags that several commands share. Each is the library's keyword of the same name."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

Flags = Mapping[str, Any]
"""Each keyword's type and option, as typer takes them. Unless it is given, a flag is None or False."""


def _flag(kind: object, help: str, metavar: str | None = None, **limits: int) -> Any:
    return Annotated[kind | None, Option(help=help, metavar=metavar, **limits)]  # type: ignore


def _switch(name: str, help: str) -> Any:
    return Annotated[bool, Option(name, help=help)]


MODEL: Flags = {
    "model": _flag(
        list[str],
        "A recogniser's folder, hub name or .onnx file; handwriting; or rapidocr. Several read together.  "
        "[default: Granite TurboCTC for audio, handwriting for lines, and with PP-OCRv6 for pages]",
        "MODEL",
    ),
    "language": _flag(
        str, "The spoken or written language, by code or English name: de, German.", "LANGUAGE"
    ),
    "precision": _flag(
        str, "auto, float32, bfloat16 or int8.  [default: auto, the fastest that the device has]"
    ),
    "channel": _flag(
        str, "One channel of the audio, counted from 0; or each on its own.  [default: all, mixed]", "N|each"
    ),
    "segmenter": _flag(
        str,
        "Take every image for a page, and find its lines with this: rapidocr, kraken, or a PaddleOCR text "
        "detector's hub name or .onnx file.  [default: PP-OCRv6 from the hub, for pages only]",
        "SEGMENTER",
    ),
    "layout": _flag(
        str,
        "Read a doubtful page straight across, or column by column.  [default: auto]",
        "auto|rows|columns",
    ),
    "dictionary": _flag(str, "The characters of an ONNX recogniser that does not list them itself.", "FILE"),
}
EMISSIONS: Flags = {
    "labels": _flag(str, "The labels of saved emissions: JSON, a line each, syms.txt, or a model.", "FILE"),
    "frame_rate": _flag(float, "Frames per second, to give times in seconds."),
}
DECODING: Flags = {
    "lm": _flag(
        list[str],
        "A language (de, German), auto for each document's own, an n-gram file, a model folder or a hub "
        "name; or none. Repeat for more. Replaces all the default LMs.",
        "LM[=WEIGHT]",
    ),
    "decoder": _flag(Path, "A decoder folder, as `tune` writes.", "DIR"),
    "greedy": _switch("--greedy", "Take each frame's best label: no search, no LM."),
    "context": _flag(str, "Text that the LMs read first, such as a description of the domain."),
    "hotword": _flag(list[str], "A word or phrase to favour. Repeat for more.", "TEXT[=WEIGHT]"),
    "hotwords": _flag(Path, "A file of hotwords, one on each line.", "FILE"),
    "confidence": _switch("--confidence", "Give each word a confidence and its alternatives."),
    "lexicon": _flag(Path, "Allow only the words of this file.", "FILE"),
    "direction": _flag(str, "The direction of the script: ltr or rtl."),
    "beam_size": _flag(int, "The most hypotheses kept."),
    "beam_threshold": _flag(float, "Drop hypotheses whose log-probability is this far below the best."),
    "label_threshold": _flag(float, "Skip labels whose log-probability is this far below a frame's best."),
    "word_bonus": _flag(float, "The insertion bonus for each word.  [default: automatic]"),
    "token_bonus": _flag(float, "The insertion bonus for each label.  [default: automatic]"),
    "sentence_boundaries": _flag(bool, "Score each input as a whole sentence.  [default: not for images]"),
    "blank": _flag(int, "The blank's column, if the labels leave it in doubt."),
    "boundary": _flag(str, "The mark between words, if the labels leave it in doubt."),
    "sentence_case": _switch("--sentence-case", "Write the text of a one-case model in sentence case."),
    "drop_fillers": _switch("--drop-fillers", 'Leave out "uh", "um" and their like, as subtitles do.'),
}
RUN: Flags = {
    "device": _flag(str, "auto, cpu, cuda, cuda:N or mps.  [default: auto; cpu for saved emissions]"),
    "threads": _flag(int, "CPU threads.  [default: all]", min=1, max=1024),
    "batch_size": _flag(int, "The most inputs to work on at once.  [default: 32]", min=1, max=65_536),
}

OutputFlag = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        help="A file, NAME.collection, or a folder that mirrors the inputs.  [default: stdout]",
    ),
]
FormatFlag = Annotated[
    str | None,
    Option(
        help="text, jsonl, tsv, ctm, srt, vtt, xml, alto, page or pdf.  [default: by the output's suffix]"
    ),
]
ResumeFlag = Annotated[bool, Option("--resume", help="Skip the inputs that the output already has.")]

Command = Callable[..., None]


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Offer these flags in the place of a command's `**options`, which gets those that are given."""
    flags = {name: kind for group in groups for name, kind in group.items()}
    unset = {name: False if get_args(kind)[0] is bool else None for name, kind in flags.items()}

    def offer(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: object) -> None:
            command(**{name: value for name, value in values.items() if value is not unset.get(name, ...)})

        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        own += [
            inspect.Parameter(name, keyword, default=unset[name], annotation=flags[name]) for name in flags
        ]
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {part.name: part.annotation for part in own}
        return run

    return offer
