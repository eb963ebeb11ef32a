"""The run of `transcribe -`: sound from standard input, with each utterance written as it ends."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

from lmdecode.audio.reading import stream_pipe
from lmdecode.audio.subtitles import WEBVTT_HEADER, srt
from lmdecode.collection.formats.table import Format
from lmdecode.collection.formats.timed import timed_words
from lmdecode.collection.outputs.destinations import open_output, reserved
from lmdecode.collection.outputs.streams import Output, Rendered
from lmdecode.collection.results import Result, Segment
from lmdecode.datasets.recordings import as_channel
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import paths_among
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span, Transcript
from lmdecode.transcription.live import NAME, STEP_SECONDS, LiveStream
from lmdecode.transcription.options import DecodingOptions, ModelOptions, OutputOptions, RunOptions
from lmdecode.transcription.sources import Media
from lmdecode.transcription.writing import render

_SOURCE = "standard input"
_READ_BYTES = 1 << 14


def listen(
    file: IO[bytes],
    sample_rate: int | None,
    model: ModelOptions,
    options: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
) -> None:
    """`file` gives a container, or 16-bit mono samples at `sample_rate`. Its end or Ctrl-C ends the run.

    An output file is written then, even if the stream broke off.
    """
    if (channel := as_channel(model.channel)) == "each":
        raise InputError("a stream is heard on one channel; give --channel a number, or save it to a file")
    if file.isatty():
        raise InputError("- reads sound from standard input; pipe some in, or name a file")
    source = Media([Item(NAME, data=([], 16_000))], model, run)
    if source.modality != "audio":
        raise InputError(f"{_SOURCE} is read as sound, and this model reads images; name their files")
    read = paths_among([decoding.hotwords, decoding.lexicon, decoding.lms()])
    with reserved(options.output, only=NAME):
        output = open_output(options.output, options.format, single=True, inputs=read, items=source.items)
        _hear(file, sample_rate, channel, source, decoding, output, to_stdout=options.output in (None, "-"))


def _hear(
    file: IO[bytes],
    sample_rate: int | None,
    channel: int | None,
    source: Media,
    decoding: DecodingOptions,
    output: Output,
    *,
    to_stdout: bool,
) -> None:
    recognizer, transcriber = source.recognizer, source.transcriber(decoding)
    rate = recognizer.backend.resolution
    # Words in progress cost several passes of the network, so only someone who watches gets them.
    watched = sys.stderr.isatty() and not (decoding.greedy or file.seekable())
    chunks: Iterator[Any] = stream_pipe(file, rate, channel=channel, name=_SOURCE)
    if sample_rate is None:
        chunks = _hinting(chunks)
    else:
        chunks = iter(partial(getattr(file, "read1", file.read), _READ_BYTES), b"")
    stream = LiveStream(
        recognizer.backend,
        recognizer.cutting,
        transcriber,
        rate if sample_rate is None else sample_rate,
        STEP_SECONDS if watched else None,
        None if sample_rate is None else channel,
    )
    printer = _Printer(output if to_stdout else None, watched)
    heard = False
    try:
        with suppress(KeyboardInterrupt):
            for chunk in chunks:
                heard = heard or len(chunk) > 0
                words = stream.push(chunk)
                printer.update(stream.segments, *words)
    except InputError:
        if stream.finish().text:
            _conclude(stream, printer, None if to_stdout else output)
        raise
    if not heard:
        raise InputError(f"{_SOURCE}: ended before any sound came; check the program that writes to it")
    _conclude(stream, printer, None if to_stdout else output)


def _hinting(chunks: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from chunks
    except InputError as error:
        if "cannot read it as audio" not in str(error):
            raise
        raise InputError(f"{error}; bare samples need --sample-rate") from error


def _conclude(stream: LiveStream, printer: "_Printer", file: Output | None) -> None:
    stream.finish()
    printer.update(stream.segments, [], [])
    if file:
        segments = stream.segments or [Segment(NAME, Transcript(""), "seconds")]
        file.write(render([Result(NAME, segments)], file.format))
        file.finish()


class _Printer:
    """Utterances go to the output, if there is one. Words in progress go to the terminal."""

    def __init__(self, output: Output | None, watched: bool) -> None:
        self._output, self._watched = output, watched
        self._count = self._cues = 0
        self._settled: list[Span] = []

    def update(self, segments: list[Segment], settled: list[Span], tentative: list[Span]) -> None:
        self._settled = [] if segments[self._count :] else self._settled + settled
        self._show("")
        for segment in segments[self._count :]:
            if self._output:
                self._output.write([Rendered(NAME, self._text(Result(NAME, [segment]), self._output.format))])
            self._count += 1
        self._show(join_words(word.text for word in self._settled + tentative))

    def _text(self, result: Result, form: Format) -> str:
        """Subtitles go on from those before."""
        if form.name == "srt":
            text = srt(timed_words(result), self._cues + 1)
            self._cues += text.count("\n\n")
            return text
        text = form.render(result)
        return text.removeprefix(WEBVTT_HEADER) if form.name == "vtt" and self._count else text

    def _show(self, text: str) -> None:
        if self._watched:
            room = shutil.get_terminal_size().columns // (1 if text.isascii() else 2) - 1
            print(f"\r\x1b[K\x1b[2m{text[-room:]}\x1b[0m", end="", file=sys.stderr, flush=True)
