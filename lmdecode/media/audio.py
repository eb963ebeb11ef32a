"""Audio files as mono samples at the rate that a network takes."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath, reading

Samples = npt.NDArray[np.float32]

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".sph"}
MAX_SECONDS = 24 * 3600
MIN_RATE, MAX_RATE = 1_000, 768_000
_BLOCK = 1 << 20  # values read at a time, over all channels


@contextmanager
def _opened(path: StrPath) -> Iterator[Any]:
    with needs_extra("models", "reading audio"):
        import soundfile

    # Opened here, because libsndfile calls every failure to open a file a "system error".
    with reading(path), Path(path).open("rb") as raw:
        try:
            with soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                if not MIN_RATE <= file.samplerate <= MAX_RATE:
                    raise InputError(
                        f"{path}: a sample rate of {file.samplerate} Hz is outside {MIN_RATE} to {MAX_RATE}; "
                        "is the file damaged?"
                    )
                yield file
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{path}: cannot read it as audio ({error.error_string.rstrip('.')}); "
                "give a whole WAV, FLAC, Ogg, Opus or MP3 file"
            ) from error


def audio_seconds(path: StrPath) -> float:
    """The duration that the file's header gives."""
    with _opened(path) as file:
        return float(file.frames / file.samplerate)


def read_audio(path: StrPath, rate: int) -> Samples:
    """All of a file, as mono samples at `rate` hertz."""
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, rate)])


def stream_audio(path: StrPath, rate: int) -> Iterator[Samples]:
    """The samples of `read_audio` in consecutive blocks, so that memory does not grow with the file."""
    with _opened(path) as file:
        blocks = _mono_blocks(file, path)
        yield from blocks if file.samplerate == rate else _resampled(blocks, file.samplerate, rate)


def _mono_blocks(file: Any, path: StrPath) -> Iterator[Samples]:
    limit = MAX_SECONDS * file.samplerate
    # A stream that was cut off or never finalised claims the largest length there is, so count too.
    claimed, count = file.frames if file.frames < 1 << 62 else 0, 0
    while len(block := file.read(_BLOCK // file.channels, dtype="float32", always_2d=True)):
        count += len(block)
        if max(claimed, count) > limit:
            raise InputError(f"{path}: longer than the limit of {MAX_SECONDS // 3600} hours; split it")
        if not np.isfinite(block).all():
            raise InputError(f"{path}: holds samples that are not numbers; export the audio again")
        yield block.mean(axis=1)


def _resampled(blocks: Iterable[Samples], source: int, target: int) -> Iterator[Samples]:
    """Polyphase resampling, block by block, with the result of doing it in one piece."""
    from scipy.signal import resample_poly

    common = math.gcd(source, target)
    up, down = target // common, source // common
    # Cuts fall on multiples of `down`, where the two sample grids meet; the margin covers half the filter.
    margin = down * math.ceil((10 * max(up, down) / up + 1) / down)
    held, done = np.zeros(0, np.float32), 0  # held[:done] is context that has been given out already
    for block in blocks:
        held = np.concatenate([held, block])
        end = (len(held) - margin) // down * down
        if end >= done + margin:
            yield resample_poly(held, up, down)[done * up // down : end * up // down].astype(np.float32)
            held, done = held[end - margin :], margin
    if len(held):
        yield resample_poly(held, up, down)[done * up // down :].astype(np.float32)
