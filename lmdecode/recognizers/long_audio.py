"""Running a network over a long recording in overlapping windows."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lmdecode.recognizers.backend import Backend
from lmdecode.records import Matrix, Signal

WHOLE_SECONDS = 36.0
"""A recording up to this long is run in one piece. The longest in LibriSpeech has 35 s."""
WINDOW_SECONDS = 24.0
OVERLAP_SECONDS = 4.0
_PAUSE_FRAMES = 5


def windows(blocks: Iterable[Signal], backend: Backend) -> Iterator[Signal]:
    """Consecutive windows of a stream of samples. Each starts `_step` frames after the last."""
    length = round(WINDOW_SECONDS * backend.resolution)
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > WHOLE_SECONDS * backend.resolution:
            yield held[:length]
            held = held[_step(backend) * backend.stride :]
    yield held


def _step(backend: Backend) -> int:
    return round((WINDOW_SECONDS - OVERLAP_SECONDS) * backend.resolution / backend.stride)


def stitch(matrices: Iterable[Matrix], backend: Backend) -> Matrix:
    """The emissions of a recording from those of its windows."""
    step = _step(backend)
    parts: list[Matrix] = []
    remaining = iter(matrices)
    last, start = next(remaining), 0
    for matrix in remaining:
        cut = _seam(last[step:, backend.blank], matrix[:, backend.blank])
        parts.append(last[start : step + cut])
        last, start = matrix, cut
    return np.concatenate([*parts, last[start:]])


def _seam(ending: Matrix, beginning: Matrix) -> int:
    """The frame, in the middle half of an overlap, around which both windows are surest of a blank.

    Two windows may place a letter a frame apart, so a cut beside a letter could double or drop it.
    """
    size = min(len(ending), len(beginning))
    if size < 4 * _PAUSE_FRAMES:
        return size // 2
    blank = np.exp(np.minimum(ending[:size], beginning[:size]))
    quiet = np.convolve(blank, np.hanning(_PAUSE_FRAMES + 2), "same")
    return size // 4 + int(quiet[size // 4 : size - size // 4].argmax())


def long_emissions(
    blocks: Iterable[Signal], backend: Backend, on_window: Callable[[float], None] = lambda seconds: None
) -> Matrix:
    """Emissions of a stream of samples, of which about a minute is in memory at a time."""

    def matrices() -> Iterator[Matrix]:
        for window in windows(blocks, backend):
            yield backend.emissions([window])[0]
            on_window(WINDOW_SECONDS - OVERLAP_SECONDS)

    return stitch(matrices(), backend)
