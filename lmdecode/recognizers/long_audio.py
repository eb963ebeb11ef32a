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
_DRIFT_FRAMES = 4
"""How far apart two runs may place one token."""
_NEVER = -30.0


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


def continuation(final: Matrix, window: Matrix, blank: int) -> Matrix:
    """The frames of `window` that follow `final`. The two begin at the same moment.

    Two runs of a network may place a token some frames apart, so a plain cut could double or drop one. This
    cuts after the window's own reading of the last token in `final`, and keeps time with blanks.
    """
    seam, best = len(final), window.argmax(axis=1)
    labels = final.argmax(axis=1)
    written = np.flatnonzero(labels != blank)
    if not len(written) or seam >= len(window):
        return window[seam:]
    last = written[-1]
    if (best[last:seam] == labels[last:]).all():
        return window[seam:]
    ends = np.flatnonzero((best == labels[last]) & (best != np.append(best[1:], blank)))
    ends = ends[np.abs(ends - last) <= _DRIFT_FRAMES]
    if not len(ends):
        return window[seam:]
    start = ends[np.abs(ends - last).argmin()] + 1
    if start > seam:
        silence = np.full((start - seam, window.shape[1]), _NEVER, window.dtype)
        silence[:, blank] = 0
        return np.concatenate([silence, window[start:]])
    start = max(start, seam - _DRIFT_FRAMES)
    if (best[start:seam] == blank).all():
        return window[seam:]
    # A blank beside another can go without joining two tokens.
    spare = start + np.flatnonzero((best[start:-1] == blank) & (best[start + 1 :] == blank))
    if len(spare) < seam - start:
        return window[seam:]
    return np.delete(window, [*range(start), *spare[: seam - start]], axis=0)
