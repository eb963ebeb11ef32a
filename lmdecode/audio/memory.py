"""Sound that is handed over in memory: arrays, the bytes of a file, and rows of Hugging Face datasets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError

Samples = npt.NDArray[np.float32]

MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_CHANNELS = 64
_FULL_SCALE = 1 << 15
_LOUDEST_FLOAT = 64.0
"""Floats beyond this are 16-bit values that were never scaled, as Kaldi keeps them."""


@dataclass(frozen=True, eq=False)
class Waveform:
    samples: npt.NDArray[Any] = field(repr=False)
    """(length, channels), in the caller's own type, so that nothing is copied."""
    rate: int
    gain: float = 1.0


Audio = Path | bytes | Waveform


def as_audio(source: Any, name: object = "the audio") -> Audio:
    """A path, bytes, an open file, (samples, rate) or a dataset's audio, in a form that can be pickled."""
    if isinstance(source, Waveform):
        return source
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, tuple | list) and len(source) == 2:
        samples, rate = source[::-1] if isinstance(source[0], Real) else source  # Gradio puts the rate first
        return _waveform(samples, rate, name)
    if isinstance(source, Mapping):
        return _row(source, name)
    if hasattr(source, "get_all_samples"):  # torchcodec's decoder, which datasets 4 gives
        decoded = source.get_all_samples()
        return _waveform(decoded.data, decoded.sample_rate, name)
    if hasattr(source, "read"):
        if not isinstance(source.read(0), bytes):
            raise InputError(f"{name}: the file is open as text; open it with the mode 'rb'")
        return bytes(source.read())
    if hasattr(source, "shape"):
        raise InputError(f"{name}: samples need their rate in hertz; give (samples, rate)")
    raise InputError(
        f"{name}: a {type(source).__name__} is not audio; give a path, bytes, an open file or (samples, rate)"
    )


def _row(row: Mapping[str, Any], name: object) -> Audio:
    for key in ("array", "raw"):
        if row.get(key) is not None:
            return _waveform(row[key], row.get("sampling_rate"), name)
    for key in ("audio", "bytes", "path"):
        if row.get(key) is not None:
            return as_audio(row[key], name)
    raise InputError(f"{name}: has no audio; give the keys array and sampling_rate, or bytes, or path")


def _waveform(samples: Any, rate: Any, name: object) -> Waveform:
    array = as_columns(samples, name)
    unscaled = array.dtype.kind == "f" and array.max(initial=0) > _LOUDEST_FLOAT
    return Waveform(array, checked_rate(rate, name), 1 / _FULL_SCALE if unscaled else 1.0)


def checked_rate(rate: Any, name: object) -> int:
    rate = rate.item() if getattr(rate, "ndim", None) == 0 else rate
    if not (isinstance(rate, Real) and MIN_RATE <= float(rate) <= MAX_RATE):
        raise InputError(f"{name}: the sample rate is {rate!r:.40}, not from {MIN_RATE} to {MAX_RATE} Hz")
    return round(float(rate))


def as_columns(samples: Any, name: object) -> npt.NDArray[Any]:
    """An array, tensor or list as (length, channels). The shorter of two axes is taken for the channels."""
    if hasattr(samples, "detach"):
        samples = samples.detach().cpu()
        samples = samples.float() if samples.is_floating_point() else samples
    if isinstance(samples, bytes | bytearray):
        if len(samples) % 2:
            raise InputError(f"{name}: {len(samples)} bytes are not a whole number of 16-bit samples")
        samples = np.frombuffer(samples, "<i2")
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise InputError(f"{name}: the channels differ in length") from error
    if array.ndim == 1 or not array.size:
        array = array.reshape(-1, 1)
    if array.dtype.kind not in "fiu" or array.ndim != 2 or min(array.shape) > MAX_CHANNELS:
        raise InputError(
            f"{name}: samples are integers or floats, in one row or in up to {MAX_CHANNELS} channels, "
            f"not {array.dtype} with the shape {array.shape}"
        )
    return array.T if 0 < array.shape[0] < array.shape[1] else array


def as_floats(array: npt.NDArray[Any]) -> Samples:
    """Integers are scaled by their type's range. Python's own, which NumPy makes 64-bit, count as 16-bit."""
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    scale = _FULL_SCALE if array.itemsize == 8 else 1 << (8 * array.itemsize - 1)
    floats = array.astype(np.float32) / np.float32(scale)
    return floats - np.float32(1) if array.dtype.kind == "u" else floats
