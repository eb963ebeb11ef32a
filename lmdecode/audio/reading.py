"""Recordings, on disk or in memory, as mono samples at the rate that a network takes."""

import io
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import IO, Any

import numpy as np

from lmdecode.audio.files import open_pipe, open_tracks
from lmdecode.audio.memory import Samples, Waveform, as_audio, as_floats
from lmdecode.audio.mixing import Mixer
from lmdecode.audio.track import BLOCK, Block, Track
from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import reading

AUDIO_SUFFIXES = {
    ".wav", ".wave", ".w64", ".rf64", ".flac", ".ogg", ".oga", ".opus", ".spx", ".mp3", ".mp2", ".mpga",
    ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".m4a", ".m4b", ".aac", ".ac3", ".eac3", ".amr", ".awb",
    ".wma", ".wv", ".ape", ".mka", ".weba", ".3ga", ".dss",
    ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv",
    ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".vob", ".mxf",
}  # fmt: skip
MAX_SECONDS = 24 * 3600
_IN_MEMORY = "the audio in memory"


class Resampler:
    """Changes the rate of consecutive blocks, with the result of doing it in one piece."""

    def __init__(self, source: int, target: int) -> None:
        self._stream = None
        if source != target:
            with needs_extra("speech", "resampling audio"):
                import soxr
            self._stream = soxr.ResampleStream(source, target, 1, dtype="float32")

    def __call__(self, samples: Samples, *, last: bool = False) -> Samples:
        if self._stream is None:
            return samples
        return self._stream.resample_chunk(np.ascontiguousarray(samples), last=last)


class _Array:
    def __init__(self, waveform: Waveform) -> None:
        self._waveform = waveform
        self.channels = int(waveform.samples.shape[1])
        self.stated_seconds: float | None = self.seconds()

    def seconds(self) -> float:
        return len(self._waveform.samples) / self._waveform.rate

    def blocks(self, offset: float) -> Iterator[Block]:
        samples, rate, step = self._waveform.samples, self._waveform.rate, BLOCK // self.channels
        for start in range(int(offset * rate), len(samples), step):
            yield Block(as_floats(samples[start : start + step]) * self._waveform.gain, rate, start / rate)


def _name(source: Any, name: object) -> object:
    return name or (source if isinstance(source, str | os.PathLike) else _IN_MEMORY)


@contextmanager
def _opened(source: Any, name: object, *, announce: bool = False) -> Iterator[Iterable[Track]]:
    audio = as_audio(source, name)
    if isinstance(audio, Waveform):
        yield [_Array(audio)]
        return
    with reading(str(name)), io.BytesIO(audio) if isinstance(audio, bytes) else audio.open("rb") as file:
        if not file.read(1):
            raise InputError(f"{name}: is empty, so it cannot be read as audio")
        with open_tracks(file, name, announce=announce) as tracks:
            yield tracks


def audio_seconds(path: Any, *, name: object = None) -> float:
    """The duration, found without decoding."""
    with _opened(path, _name(path, name)) as tracks:
        return sum(track.seconds() for track in tracks)


def audio_channels(path: Any, *, name: object = None) -> int:
    with _opened(path, _name(path, name)) as tracks:
        return max(track.channels for track in tracks)


def read_audio(path: Any, rate: int, **options: Any) -> Samples:
    """A file or a sound in memory, as mono float32 samples at `rate` hertz.

    The options are `offset` and `duration`, in seconds, and `channel`, counted from 0.
    """
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, rate, **options)])


def stream_audio(
    path: Any,
    rate: int,
    *,
    offset: float = 0.0,
    duration: float | None = None,
    channel: int | None = None,
    name: object = None,
) -> Iterator[Samples]:
    """Mono samples at `rate` hertz in consecutive blocks, so that memory does not grow with the recording.

    `path` is anything that `as_audio` takes, and errors call it `name`. `offset` and `duration` are in
    seconds. Channels count from 0, and without a choice they are mixed.
    """
    name = _name(path, name)
    if not (0 <= offset < math.inf and (duration is None or duration >= 0)):
        raise InputError(
            f"{name}: the offset {offset} and the duration {duration} must be seconds, from 0 up"
        )
    end = math.inf if duration is None else offset + duration
    with _opened(path, name, announce=not offset) as tracks:
        yield from _mono(_stretch(_chained(tracks, offset, name), offset, end, name), rate, channel, name)


def stream_pipe(file: IO[bytes], rate: int, *, channel: int | None = None, name: str) -> Iterator[Samples]:
    """The same for a container that is still being written, with each block as soon as it has arrived."""
    with open_pipe(file, name) as track:
        yield from _mono(track.blocks(0), rate, channel, name)


def _chained(tracks: Iterable[Track], offset: float, name: object) -> Iterator[Block]:
    before = 0.0
    for track in tracks:
        if before + (track.stated_seconds or 0) > MAX_SECONDS:
            raise _too_long(name)
        end = None
        for block in track.blocks(max(0.0, offset - before)):
            end = block.end
            if before + end > MAX_SECONDS:
                raise _too_long(name)
            yield block._replace(start=before + block.start)
        before += (track.stated_seconds or 0) if end is None else end


def _too_long(name: object) -> InputError:
    return InputError(f"{name}: longer than the limit of {MAX_SECONDS // 3600} hours; split it")


def _stretch(blocks: Iterable[Block], start: float, end: float, name: object) -> Iterator[Block]:
    """The part from `start` to `end` seconds, with silence wherever the track has a gap."""
    position = start
    for samples, rate, time in blocks:
        for gap in range(round((min(time, end) - position) * rate), 1, -rate):
            yield Block(np.zeros((min(gap, rate), samples.shape[1]), np.float32), rate, position)
        first, last = (round(min(max(0, (edge - time) * rate), len(samples))) for edge in (start, end))
        if first < last:
            yield Block(samples[first:last], rate, time)
        position = max(position, time + len(samples) / rate)
        if position >= end:
            return
    if 0 < start == position:
        raise InputError(f"{name}: the offset of {start:g} s is past the end of the recording")


def _mono(blocks: Iterable[Block], rate: int, channel: int | None, name: object) -> Iterator[Samples]:
    mix = Mixer(channel, name)
    for source_rate, run in groupby(blocks, lambda block: block.rate):
        resample = Resampler(source_rate, rate)
        for block in run:
            yield resample(mix(block.samples))
        yield resample(np.zeros(0, np.float32), last=True)
