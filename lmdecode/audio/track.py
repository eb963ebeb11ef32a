"""Decoding a sound track, with every sample at its true time and nothing missing unannounced."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

import numpy as np

from lmdecode.audio.containers import Part, open_container
from lmdecode.audio.headers import ends_in_zeros, outgrows_header, stated_end
from lmdecode.audio.holes import with_lost_bytes
from lmdecode.audio.memory import Samples, as_floats, checked_rate
from lmdecode.errors import InputError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

logger = logging.getLogger(__name__)

BLOCK = 1 << 16
"""Values handed on at a time, over all channels."""
_SLACK_SECONDS = 0.25
"""How far a codec's padding can put the end of the sound from where a header says."""
_GAP_SECONDS = 0.1
"""Time stamps may be this far off without any sound missing."""
_SETTLING_SECONDS = 1.0
"""A stretch is decoded from this much earlier, since a frame builds on those before it."""
_CLOCK_RESET_SECONDS = 10.0
"""In a broadcast, a longer jump with no bytes to show for it is a new clock, as FFmpeg's command takes it."""
_LOWEST_BYTE_RATE = 1000
"""In bytes a second: a hole leaves at least this many."""
_PADDING_SECONDS = 1.0
"""Zeros at the end of a file that would hold less sound than this are a tag editor's padding."""
_JOINED_MP3 = 17 / 16
"""FFmpeg takes an MP3 that is this much larger than its header says for several, and guesses the length."""

# FFmpeg's names of formats. For those that do not state a length, it guesses one from the bit rate.
_STATED_LENGTH = {"mov", "matroska", "flac", "wv", "ape", "tta", "flv", "nistsphere", "au"}
_NO_TIME_STAMPS = {"mp3", "aac", "ac3", "eac3", "wav", "avi"}
_BROADCAST = {"mpegts", "mpeg"}
_UNCOMPRESSED = ("pcm_", "adpcm_")
"""Codecs in which every byte lasts as long as any other, and zeros are silence."""


class Block(NamedTuple):
    samples: Samples
    """(length, channels)"""
    rate: int
    start: float
    """In seconds."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate


class Track(Protocol):
    channels: int
    stated_seconds: float | None
    """The length, where a header gives it."""

    def seconds(self) -> float: ...

    def blocks(self, offset: float) -> Iterator[Block]:
        """From `offset` seconds or earlier. Raises InputError at the end of a file that is cut short."""


@dataclass
class _Checked:
    """How far a file is known to have no hole, so that a manifest's next stretch need not look again."""

    seconds: float = 0.0


@lru_cache(maxsize=1024)
def _checked(identity: tuple[int, ...]) -> _Checked:
    return _Checked()


class FileTrack:
    """The stream `index` of a container. `file` holds the container's bytes, and is None for a pipe."""

    def __init__(
        self, container: "InputContainer", index: int, name: object, file: Part | None, *, whole: bool = True
    ) -> None:
        self._container, self._name, self._file, self._whole = container, name, file, whole
        self._stream = cast("AudioStream", container.streams[index])
        self._format = container.format.name.split(",")[0]
        self._codec = self._stream.codec_context.codec.canonical_name
        self._tick = float(self._stream.time_base or 0)
        self._origin = (container.start_time or 0) / 1e6
        self._told_seconds = (container.duration or 0) / 1e6
        self.channels = max(1, int(self._stream.channels))
        self.stated_seconds: float | None = None
        self._share_present = 1.0
        self._stated_end = None if file is None else stated_end(file)
        if file is not None:
            self._read_header(file)
        self._reach = 0.0
        """How far the other tracks go, since a picture may outlast its sound."""
        self._undecoded_seconds = 0.0
        """Since the last good frame."""
        self._last_byte = 0
        """Where the last good frame is."""
        self._checked = _Checked()
        self._gaps: list[tuple[float, float]] = []

    def _read_header(self, file: Part) -> None:
        end = self._stated_end
        if end is None:
            stated = self._format in _STATED_LENGTH
        elif self._format == "mp3":
            stated = file.size < end * _JOINED_MP3 or ends_in_zeros(file, end)
        else:
            self._share_present = min(1, file.size / end)
            stated = end <= file.size and ends_in_zeros(file, end) and self._format in ("avi", "asf")
        self.stated_seconds = self._told_seconds if stated and self._told_seconds > 0 else None

    def seconds(self) -> float:
        """The length that the track should have, found without decoding."""
        if self.stated_seconds:
            return self.stated_seconds
        if self._format == "ogg" and self._told_seconds:
            opus_header = (self._codec == "opus" and self._stream.codec_context.extradata) or b""
            padding = int.from_bytes(opus_header[10:12], "little") / 48_000  # RFC 7845's pre-skip
            return self._told_seconds - padding
        file, end = self._file, self._stated_end
        header_holds = file is not None and end and end <= file.size and not outgrows_header(file, end)
        if header_holds and self._codec.startswith("pcm_") and self._told_seconds:
            return self._told_seconds
        counted, lost_bytes = self._survey
        counted = (counted + (lost_bytes and lost_bytes * self._seconds_per_lost_byte)) / self._share_present
        # A header that agrees with the count is the more exact, since it leaves out the encoder's padding.
        return self._told_seconds if 0 <= counted - self._told_seconds < _SLACK_SECONDS else counted

    @cached_property
    def _survey(self) -> tuple[float, int]:
        """The seconds in all the track's packets, and the bytes of damage between them."""
        assert self._file is not None
        ticks = lost_bytes = 0
        with open_container(self._file.copy(), self._name) as container:
            for packet, lost in self._packets(container):
                if packet.stream_index == self._stream.index:
                    ticks += packet.duration or 0
                lost_bytes += lost
        return ticks * self._tick, lost_bytes

    @cached_property
    def _seconds_per_lost_byte(self) -> float:
        """Holes share the time that is missing from the header's length, or else go by the mean bit rate."""
        assert self._file is not None
        counted, lost_bytes = self._survey
        size, end = self._file.size, self._stated_end
        if end and end <= size < end * _JOINED_MP3 and not ends_in_zeros(self._file, end):
            return max(0, self._origin + self._told_seconds - counted) / max(1, lost_bytes)
        return counted / max(1, size - lost_bytes)

    def _packets(self, container: "InputContainer") -> Iterator[tuple["Packet", int]]:
        """Those of all streams, each with the bytes lost before it where no time stamp shows that."""
        import av

        try:
            if self._file is not None and self._format in _NO_TIME_STAMPS:
                yield from with_lost_bytes(
                    container.demux(), self._stream.index, self._format, self._codec, self._file
                )
            else:
                yield from ((packet, 0) for packet in container.demux())
        except av.FFmpegError:
            if container is self._container:
                self._whole = False

    def _decoded(self, skip_to: float) -> Iterator[tuple["AudioFrame", float | None, int]]:
        """Each frame, its time if it has one, and the bytes since the frame before it."""
        import av

        shift, tick = -self._origin, self._tick
        for packet, lost_bytes in self._packets(self._container):
            if packet.stream_index != self._stream.index:
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._reach = max(self._reach, end)
                continue
            if lost_bytes:
                shift += lost_bytes * self._seconds_per_lost_byte
            if skip_to and packet.pts is not None and packet.duration:
                end = (packet.pts + packet.duration) * tick + shift
                if end < skip_to:
                    if shift == -self._origin:
                        self._checked.seconds = max(self._checked.seconds, end - _SETTLING_SECONDS)
                    continue
            try:
                frames: list[Any] = packet.decode()
            except av.FFmpegError:  # damage, or the tag between two joined MP3s; players skip it too
                self._undecoded_seconds += (packet.duration or 0) * tick
                continue
            for frame in frames:
                place = packet.pos or self._last_byte
                yield frame, None if frame.pts is None else frame.pts * tick + shift, place - self._last_byte
                self._undecoded_seconds, self._last_byte = 0.0, place

    def _seek(self, seconds: float) -> None:
        """Go to `seconds` or earlier. Without time stamps, FFmpeg's times hold only up to the first hole."""
        import av

        if self._format in _NO_TIME_STAMPS - {"avi"} and not self._codec.startswith(_UNCOMPRESSED):
            # In a WAV it takes them from the place in the file, which is wrong for a varying bit rate.
            if self._file is not None and self._format != "wav" and (identity := self._file.identity()):
                self._checked = _checked(identity)
            seconds = min(seconds, self._checked.seconds)
        if seconds:
            with suppress(av.FFmpegError):
                self._container.seek(int((self._origin + seconds) * 1e6))

    def frames(self, offset: float) -> Iterator[Block]:
        """The codec's frames from `offset` seconds or earlier, without the checks at the end."""
        start = offset - _SETTLING_SECONDS if offset > 2 * _SETTLING_SECONDS else 0.0
        if start:
            self._seek(start)
        position, clock_shift, first = 0.0, 0.0, True
        for frame, stamp, passed_bytes in self._decoded(start):
            jump = 0.0 if stamp is None else stamp + clock_shift - position
            if first and start:
                position += jump
            elif not first and self._is_new_clock(jump, passed_bytes):
                clock_shift -= jump
            elif jump > _GAP_SECONDS:
                is_late_start = first and not self._undecoded_seconds
                if jump > _SLACK_SECONDS and position + jump > offset and not is_late_start:
                    self._gaps.append((position, position + jump))
                position += jump
            array = frame.to_ndarray()
            array = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
            block = Block(as_floats(array), checked_rate(frame.sample_rate, self._name), position)
            yield block
            position, first = block.end, False

    def _is_new_clock(self, jump: float, passed_bytes: int) -> bool:
        if self._format not in _BROADCAST and (self._format != "ogg" or self._file is not None):
            return False
        unexplained = jump > _CLOCK_RESET_SECONDS and passed_bytes < jump * _LOWEST_BYTE_RATE
        return unexplained or jump < -_GAP_SECONDS

    def blocks(self, offset: float) -> Iterator[Block]:
        end = None
        try:
            frames = self.frames(offset)
            for block in frames if self._file is None else _joined(frames):
                end = block.end
                yield block
        finally:
            self._announce_gaps(end or 0.0)
        if end is not None or not offset or offset < (self.stated_seconds or 0):
            self._check_end(end or 0.0)

    def _announce_gaps(self, read_to: float) -> None:
        if gaps := [gap for gap in self._gaps if gap[0] < read_to]:
            more = f", and in {len(gaps) - 1} later places" if len(gaps) > 1 else ""
            logger.warning(
                "%s: no sound from %.1f s to %.1f s%s; unless it was paused there, it is damaged",
                *(self._name, *gaps[0], more),
            )

    def _check_end(self, end: float) -> None:
        stated = self.stated_seconds or 0.0
        if max(end, self._reach) < stated - _SLACK_SECONDS:
            raise _cut_short(self._name, end, stated)
        if end / self._share_present - end > _GAP_SECONDS:
            raise _cut_short(self._name, end, end / self._share_present)
        # Without time stamps, what is not decoded at the end may be a tag.
        if not self._whole or (
            self._undecoded_seconds > _SLACK_SECONDS and self._format not in _NO_TIME_STAMPS
        ):
            raise _cut_short(self._name, end)
        if not end and (self._reach or self._undecoded_seconds or self._share_present < 1):
            raise _cut_short(self._name, end)
        file, compressed = self._file, not self._codec.startswith(_UNCOMPRESSED)
        if file is not None and compressed and not stated and ends_in_zeros(file, file.size):
            zeros = end * (file.size - self._last_byte) / max(1, self._last_byte)
            if zeros > _PADDING_SECONDS:
                logger.warning(
                    "%s: has only zeros after %.1f s; if it should be longer, copy it again", self._name, end
                )


def _joined(frames: Iterable[Block]) -> Iterator[Block]:
    """Frames that follow each other as one block, since a codec's own are a few hundredths of a second."""
    run: list[Block] = []
    values = 0
    for frame in frames:
        if run and (values >= BLOCK or not _follows(frame, run[-1])):
            yield run[0]._replace(samples=np.concatenate([block.samples for block in run]))
            run, values = [], 0
        run.append(frame)
        values += frame.samples.size
    if run:
        yield run[0]._replace(samples=np.concatenate([block.samples for block in run]))


def _follows(block: Block, before: Block) -> bool:
    alike = block.rate == before.rate and block.samples.shape[1] == before.samples.shape[1]
    return alike and block.start == before.end


def _cut_short(name: object, end: float, stated: float | None = None) -> InputError:
    of = f" of {stated:.1f} s" if stated else ""
    return InputError(
        f"{name}: cut short or damaged: the sound ends after {end:.1f} s{of}; "
        "copy it again, or give the duration of the good part in a manifest"
    )
