"""Decoding the sound in a file: by libsndfile where that reads all of it, and else by FFmpeg."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, NamedTuple, Protocol

from lmdecode.audio.memory import Samples, as_floats, checked_rate
from lmdecode.audio.ogg import ogg_links
from lmdecode.errors import InputError, needs_extra

BLOCK = 1 << 18
"""Values read at a time, over all channels."""
_SLACK_SECONDS = 0.25
"""How far a codec's padding can put the end of the sound from where a header says."""
_GAP_SECONDS = 0.1
_UNKNOWN_SIZE = 0x7FFF0000
"""A program that writes to a pipe puts this size in the header, or a larger one."""
_MISSING_DATA = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_MP3 = re.compile(rb"ID3|\xff[\xe0-\xff]")
# For other formats FFmpeg guesses the length from the bit rate.
_STATED_LENGTH = {"mov", "matroska", "flac", "wv", "ape", "tta", "flv", "nistsphere"}


class Block(NamedTuple):
    samples: Samples
    """(length, channels)"""
    rate: int
    start: float
    """In seconds."""


class Track(Protocol):
    channels: int
    stated_seconds: float | None
    """The length, where a header gives it."""

    def seconds(self) -> float: ...

    def blocks(self, offset: float) -> Iterator[Block]:
        """From `offset` seconds or earlier. Raises InputError at the end of a file that is cut short."""


@contextmanager
def open_tracks(file: IO[bytes], name: object) -> Iterator[Iterator[Track]]:
    """The parts of a file that play one after another. Only a chained Ogg file has several."""

    def tracks() -> Generator[Track, None, None]:
        for part, whole in ogg_links(file):
            if (sound := _open_sound(part)) is not None:
                with sound:
                    yield _Sound(sound, name, whole)
            else:
                with open_container(part, name, whole=whole) as track:
                    yield track

    with closing(tracks()) as opened:
        yield opened


def _open_sound(file: IO[bytes]) -> Any:
    """None for a file that libsndfile cannot read, or would not read to its end."""
    with needs_extra("models", "reading audio"):
        import soundfile

    is_mp3 = _MP3.match(file.read(3))  # it guesses an MP3's length, and stops there
    file.seek(0)
    with suppress(soundfile.LibsndfileError):
        if not is_mp3:
            sound = soundfile.SoundFile(_Nameless(file))
            if 0 < sound.frames < 1 << 62:  # else the header was never filled in
                return sound
            sound.close()
    file.seek(0)
    return None


class _Nameless:
    """Hides a file's name, so that its format is told from its content alone."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file
        self.seekable = file.seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged header; the decoder says what is wrong
            return -1


def _cut_short(name: object, end: float, stated: float | None = None) -> InputError:
    of = f" of {stated:.1f} s" if stated else ""
    return InputError(
        f"{name}: cut short or damaged: the sound ends after {end:.1f} s{of}; "
        "copy it again, or give the duration of the good part in a manifest"
    )


class _Sound:
    def __init__(self, file: Any, name: object, whole: bool) -> None:
        self._file, self._name, self._whole = file, name, whole
        self._rate = checked_rate(file.samplerate, name)
        self.channels = int(file.channels)
        self.stated_seconds: float | None = self.seconds()

    def seconds(self) -> float:
        return float(self._file.frames / self._rate)

    def blocks(self, offset: float) -> Iterator[Block]:
        import soundfile

        file, rate = self._file, self._rate
        position = min(int(offset * rate), file.frames) if file.seekable() else 0
        whole, size = self._whole, min(rate, BLOCK // self.channels)
        try:
            if position:
                file.seek(position)
            while len(block := file.read(size, dtype="float32", always_2d=True)):
                yield Block(block, rate, position / rate)
                position += len(block)
        except soundfile.LibsndfileError:
            whole = False
        stated = self.seconds()
        if (sizes := _MISSING_DATA.search(file.extra_info)) and int(sizes[1]) < _UNKNOWN_SIZE:
            stated *= int(sizes[1]) / max(1, int(sizes[2]))
        if position / rate < stated - _GAP_SECONDS:
            raise _cut_short(self._name, position / rate, stated)
        if not whole:
            raise _cut_short(self._name, position / rate)


@contextmanager
def open_container(file: IO[bytes], name: object, *, whole: bool = True) -> Iterator["_Container"]:
    """Any format of FFmpeg's. A file that cannot seek, such as a pipe, is decoded as it arrives."""
    with needs_extra("models", "reading audio"):
        import av

    # A playlist names other files and addresses, and with no protocol allowed FFmpeg opens none of them.
    options = {"protocol_whitelist": "none"}
    source: Any = _Nameless(file)
    size = None
    if file.seekable():
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
    else:
        options |= {"probesize": "4096", "analyzeduration": "1"}
        source.read = getattr(file, "read1", file.read)
    try:
        container = av.open(source, "r", container_options=options, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{name}: cannot read it as audio ({cause}); it is cut short, damaged, or not a recording"
        ) from error
    with container:
        yield _Container(container, name, whole, size)


class _Container:
    def __init__(self, container: Any, name: object, whole: bool, size: int | None) -> None:
        if not container.streams.audio:
            raise InputError(f"{name}: has no sound track, so there is no audio to transcribe")
        self._container, self._name, self._whole = container, name, whole
        self._stream = container.streams.best("audio") or container.streams.audio[0]
        if self._stream.codec_context is None:
            raise InputError(f"{name}: its sound track has a codec that FFmpeg cannot decode")
        self._origin = (container.start_time or 0) / 1e6
        self._format = container.format.name.split(",")[0]
        self.channels = max(1, int(self._stream.codec_context.channels))
        self._reach = 0.0
        self.stated_seconds: float | None = None
        if size is not None and (seconds := (container.duration or 0) / 1e6):
            # An MP3's length is a guess from its size, unless that is too small for it.
            bit_rate = self._format == "mp3" and self._stream.bit_rate
            if self._format in _STATED_LENGTH or (bit_rate and 8 * size < 0.95 * bit_rate * seconds):
                self.stated_seconds = seconds

    def seconds(self) -> float:
        if self.stated_seconds:
            return self.stated_seconds
        ticks = sum(packet.duration or 0 for packet in self._packets() if packet.stream is self._stream)
        counted, told = float(ticks * self._stream.time_base), (self._container.duration or 0) / 1e6
        # A header that agrees with the count is the more exact, since it leaves out the encoder's padding.
        return told if 0 <= counted - told < _SLACK_SECONDS else counted

    def _packets(self) -> Iterator[Any]:
        import av

        try:
            yield from self._container.demux()
        except av.FFmpegError:
            self._whole = False

    def _frames(self) -> Iterator[Any]:
        """Notes how far any track reaches, since a picture may outlast its sound."""
        import av

        for packet in self._packets():
            if packet.pts is not None and packet.time_base:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._reach = max(self._reach, end)
            if packet.stream is self._stream:
                try:
                    yield from packet.decode()
                except av.FFmpegError:  # such as the tag between two joined MP3s; players skip it too
                    continue

    def blocks(self, offset: float) -> Iterator[Block]:
        import av

        # A second early, for the decoder to settle.
        if sought := offset > 2 and self._format != "ogg":
            try:
                self._container.seek(int((self._origin + offset - 1) * 1e6))
            except av.FFmpegError:
                sought = False
        steady = not self._container.format.flags & av.format.Flags.ts_discont.value
        position, first = 0.0, True
        for frame in self._frames():
            rate = checked_rate(frame.sample_rate, self._name)
            stamp = position if frame.time is None else frame.time - self._origin
            if (first and sought) or ((first or steady) and stamp > position + _GAP_SECONDS):
                position = stamp
            array = frame.to_ndarray()
            array = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
            yield Block(as_floats(array), rate, position)
            position, first = position + frame.samples / rate, False
        stated = self.stated_seconds
        if (
            stated
            and max(position, self._reach) < stated - _SLACK_SECONDS
            and not (first and offset > stated)
        ):
            raise _cut_short(self._name, position, stated)
        if not self._whole or (first and self._reach and not sought):
            raise _cut_short(self._name, position)
