"""The run of `transcribe -`: sound from standard input, with each utterance written as it ends."""

import secrets
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from types import FrameType
from typing import IO, Any

from lmdecode.audio.reading import stream_pipe
from lmdecode.audio.subtitles import WEBVTT_HEADER, srt
from lmdecode.collection.formats.table import Format
from lmdecode.collection.formats.timed import timed_words
from lmdecode.collection.outputs.destinations import Destination
from lmdecode.collection.outputs.streams import Output
from lmdecode.datasets.fingerprints import option_values
from lmdecode.datasets.recordings import as_channel
from lmdecode.errors import InputError
from lmdecode.records import Document, Item, Place, Segment
from lmdecode.storage.files import paths_among
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span
from lmdecode.transcription.inputs import media_inputs
from lmdecode.transcription.live import NAME, STEP_SECONDS, LiveStream
from lmdecode.transcription.network import Network
from lmdecode.transcription.options import Options, deciding
from lmdecode.transcription.transcriber import Transcriber

_SOURCE = "standard input"
_READ_BYTES = 1 << 14
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def listen(
    file: IO[bytes], sample_rate: int | None, output: str | None, format: str | None, options: Options
) -> None:
    """`file` gives a container, or 16-bit mono samples at `sample_rate`.

    Its end, Ctrl-C or SIGTERM ends the run. An output file is written then, even if the stream broke off.
    """
    if (channel := as_channel(options.get("channel"))) == "each":
        raise InputError("a stream is heard on one channel; give --channel a number, or save it to a file")
    if file.isatty():
        raise InputError("- reads sound from standard input; pipe some in, or name a file")
    inputs = media_inputs([Item(NAME, data=([], 16_000))], options)
    if inputs.modality != "audio":
        raise InputError(f"{_SOURCE} is read as sound, and this model reads images; name their files")
    destination, values = Destination.named(output, format), deciding(inputs.options)
    if destination.format.layout:
        raise InputError(
            f"the format {destination.format.name} is for pages; for sound use text, jsonl or srt"
        )
    read = paths_among(option_values(values))
    with destination.open(inputs.items, single=True, inputs=read, options=values) as out:
        transcriber = inputs.transcriber()
        # Words in progress cost several passes of the network, so only someone who watches gets them.
        watched = sys.stderr.isatty() and not (transcriber.greedy or file.seekable())
        stream, chunks = _opened(file, sample_rate, channel, transcriber, watched)
        printer = _Printer(out.format if destination.path is None else None, watched)
        with _until_stopped(chunks) as chunks:
            heard = False
            try:
                for chunk in chunks:
                    heard = heard or len(chunk) > 0
                    words = stream.push(chunk)
                    printer.update(stream.segments, *words)
            except InputError:
                if stream.finish().text:
                    _conclude(stream, printer, transcriber, out if destination.path else None)
                raise
            if not heard:
                raise InputError(
                    f"{_SOURCE}: ended before any sound came; check the program that writes to it"
                )
            _conclude(stream, printer, transcriber, out if destination.path else None)


def _opened(
    file: IO[bytes], sample_rate: int | None, channel: int | None, transcriber: Transcriber, watched: bool
) -> tuple[LiveStream, Iterator[Any]]:
    """The stream, and the sound to push to it."""
    network, step = transcriber.reader, STEP_SECONDS if watched else None
    assert isinstance(network, Network)
    if sample_rate is not None:
        chunks = iter(partial(getattr(file, "read1", file.read), _READ_BYTES), b"")
        return LiveStream(network, transcriber, sample_rate, step, channel), chunks
    rate = network.backend.resolution
    decoded = _hinting(stream_pipe(file, rate, channel=channel, name=_SOURCE))
    return LiveStream(network, transcriber, rate, step), decoded


@contextmanager
def _until_stopped(chunks: Iterator[Any]) -> Iterator[Iterator[Any]]:
    """The chunks until a signal comes. It interrupts only the wait for sound, so that no work is torn."""
    stopped = waiting = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal stopped
        again, stopped = stopped, True
        if waiting or (again and number == signal.SIGINT):
            raise KeyboardInterrupt

    def heard() -> Iterator[Any]:
        nonlocal waiting
        with suppress(KeyboardInterrupt, StopIteration):
            while not stopped:
                try:
                    waiting = True
                    chunk = next(chunks)
                finally:
                    waiting = False
                yield chunk

    # One that is ignored, as under nohup, stays so.
    numbers = [number for number in _STOPPING if signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield heard()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _hinting(chunks: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from chunks
    except InputError as error:
        if "cannot read it as audio" not in str(error):
            raise
        raise InputError(f"{error}; bare samples need --sample-rate") from error


def _conclude(stream: LiveStream, printer: "_Printer", transcriber: Transcriber, file: Output | None) -> None:
    stream.finish()
    printer.update(stream.segments, [], [])
    if file:
        segments = stream.segments or [Segment(Place(NAME), unit="seconds")]
        document = Document(NAME, segments, recognizer=transcriber.reader.info)
        # No later stream is the same input as this one.
        named = file.pending(replace(document, fingerprint=secrets.token_hex(8)))
        file.write([replace(named, provenance=transcriber.provenance())] if named else [])
        file.finish()


class _Printer:
    """Utterances go to standard output, if they have a format. Words in progress go to the terminal."""

    def __init__(self, form: Format | None, watched: bool) -> None:
        self._format, self._watched = form, watched
        self._count = self._cues = 0
        self._settled: list[Span] = []

    def update(self, segments: list[Segment], settled: list[Span], tentative: list[Span]) -> None:
        self._settled = [] if segments[self._count :] else self._settled + settled
        self._show("")
        for segment in segments[self._count :]:
            if form := self._format:
                header = "" if self._count else form.header
                print(header + self._text(Document(NAME, [segment]), form), end="", flush=True)
            self._count += 1
        self._show(join_words(word.text for word in self._settled + tentative))

    def _text(self, document: Document, form: Format) -> str:
        """Subtitles go on from those before."""
        if form.name == "srt":
            text = srt(timed_words(document), self._cues + 1)
            self._cues += text.count("\n\n")
            return text
        text = form.render(document)
        return text.removeprefix(WEBVTT_HEADER) if form.name == "vtt" and self._count else text

    def _show(self, text: str) -> None:
        if self._watched:
            room = shutil.get_terminal_size().columns // (1 if text.isascii() else 2) - 1
            print(f"\r\x1b[K\x1b[2m{text[-room:]}\x1b[0m", end="", file=sys.stderr, flush=True)
