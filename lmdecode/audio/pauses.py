"""Cutting a recording at its pauses, as it arrives."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lmdecode.audio.memory import Samples
from lmdecode.audio.voice import HOP_SECONDS, VoiceDetector

MAX_SECONDS = 30.0
PAUSE_SECONDS = 0.7
"""A pause this long ends an utterance. After `_PATIENCE_SECONDS`, ever shorter ones do."""
LOOK_BACK_SECONDS = 1.5
"""An utterance that reaches `MAX_SECONDS` ends at the quietest moment of this last part."""
_PATIENCE_SECONDS = 12.0

# The rest is in the detector's hops of 32 ms, and in dB.
_BEFORE, _AFTER, _MARGIN = 4, 2, 11
"""Kept around speech, for its soft first and last sounds: always, and at most while it is quiet there."""
_LEAD = 30
"""Other sound that rises from a pause into speech is taken for its beginning, up to this length."""
_SHORTEST = 6
_RECENT = 64
_SPEECH, _CLEAR_SPEECH = 0.5, 0.85
_ENOUGH_SPEECH, _CLEAR_COUNTS = 16, 5
"""A stretch is speech once it has so many hops of it. A clear one counts for several."""
_SILENT, _LOUD = -60.0, -30.0
_STEADY, _STEADY_BLOCKS = 2.0, 4
_CONTRAST = 12.0
"""How far sound stands above the quietest recent hop, unless it is loud; and quiet below the speech."""


class Stretch(NamedTuple):
    start: int
    """In samples from the beginning."""
    samples: Samples
    is_speech: bool
    """If not, it is a sound that the detector does not know for speech: noise, music, song or a whisper."""


def _steady(samples: Samples, block: int) -> int:
    """How many samples at the start are an even noise, as loud and as bright throughout.

    Networks normalise what they are given, so a little hiss beside the speech changes how all of it is read.
    """
    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    if len(blocks) < _STEADY_BLOCKS:
        return 0
    levels = 10 * np.log10(
        np.stack([np.square(x).mean(axis=1) for x in (blocks, np.diff(blocks))], 1) + 1e-12
    )
    differs = (np.abs(levels - np.median(levels[:_STEADY_BLOCKS], axis=0)) > _STEADY).any(axis=1)
    count = int(differs.argmax()) if differs.any() else len(blocks)
    # The block that differs is still part noise.
    return min(count + 1, len(blocks)) * block if count >= _STEADY_BLOCKS else 0


class Cutter:
    """Finds the stretches that are not silent. They do not depend on the size of the blocks."""

    def __init__(self, rate: int) -> None:
        self._hop = HOP_SECONDS * rate
        self._detector = VoiceDetector(rate)
        self._levels: deque[float] = deque(maxlen=_RECENT)
        self._speech_level: float | None = None
        self._probability = 0.0
        self._held, self._dropped = np.zeros(0, np.float32), 0
        # In hops: the present, the end of the last stretch, and the open one's first speech and last sound.
        self._now = self._end = self._onset = self._heard = 0
        self._start: int | None = None
        self._speech = self._sound = 0  # how much of each the open stretch has

    def push(self, samples: Samples, *, last: bool = False) -> list[Stretch]:
        """The stretches that have ended."""
        self._held = np.concatenate([self._held, samples])
        stretches = [stretch for hop in self._detector(samples, last=last) for stretch in self._step(*hop)]
        if last and self._start is not None:
            stretches += self._close(self._widened(self._heard + _AFTER, self._heard + _MARGIN))
        keep = self._sample(max(0, self._now - _MARGIN) if self._start is None else self._start)
        self._held, self._dropped = self._held[keep - self._dropped :], keep
        return stretches

    @property
    def unfinished(self) -> Stretch | None:
        """The stretch that is going on. Once it is speech its start stays, but it may end a look-back ago."""
        return None if self._start is None else self._stretch(self._start, self._now, ended=False)

    def _sample(self, hop: int) -> int:
        return round(hop * self._hop)

    def _stretch(self, start: int, end: int, *, ended: bool) -> Stretch:
        first, last = self._sample(start), self._sample(end)
        samples, block = self._held[first - self._dropped : last - self._dropped], round(self._hop / 2)
        if self._speech and self._onset > start:
            lead = _steady(samples[: self._sample(self._onset) - first], block)
            first, samples = first + lead, samples[lead:]
        if self._speech and ended and end >= self._heard + _AFTER:
            samples = samples[: len(samples) - _steady(samples[: len(samples) // 4 : -1], block)]
        return Stretch(first, samples.copy(), self._speech >= _ENOUGH_SPEECH)

    def _step(self, probability: float, level: float) -> Iterator[Stretch]:
        self._levels.append(level)
        self._now += 1
        # Two hops in a row, since music can pass for speech in one.
        speech, self._probability = min(probability, self._probability) >= _SPEECH, probability
        if speech:
            known = level if self._speech_level is None else self._speech_level
            self._speech_level = known + (level - known) / _RECENT
        if speech and not self._speech:
            yield from self._begin_speech()
        if speech:
            self._speech += _CLEAR_COUNTS if probability >= _CLEAR_SPEECH else 1
            self._heard = self._now
        elif not self._speech and level > min(max(_SILENT, min(self._levels) + _CONTRAST), _LOUD):
            self._start = max(self._end, self._now - _MARGIN) if self._start is None else self._start
            self._heard, self._sound = self._now, self._sound + 1
        if self._start is not None:
            yield from self._look_for_end((self._now - self._start) * HOP_SECONDS)

    def _begin_speech(self) -> Iterator[Stretch]:
        onset = self._onset = self._now - 1
        start = max(self._end, self._widened(onset - _BEFORE, onset - _MARGIN))
        if self._start is not None:
            if self._end < self._start >= onset - _LEAD:
                return
            yield from self._close(start)
        self._start = start

    def _look_for_end(self, seconds: float) -> Iterator[Stretch]:
        pause = self._now - self._heard
        if pause * HOP_SECONDS > np.interp(seconds, [_PATIENCE_SECONDS, MAX_SECONDS], [PAUSE_SECONDS, 0]):
            room = min(_MARGIN, (pause + 1) // 2)
            least = min(_AFTER, room) if self._speech else room
            yield from self._close(self._widened(self._heard + least, self._heard + room))
        elif seconds >= MAX_SECONDS:
            recent = list(self._levels)[-int(LOOK_BACK_SECONDS / HOP_SECONDS) :]
            loudness, counts = np.convolve(recent, np.ones(3), "valid"), (self._speech, self._sound)
            yield from self._close(self._now - len(loudness) + int(loudness.argmin()))
            self._start, (self._speech, self._sound) = self._end, counts

    def _widened(self, edge: int, limit: int) -> int:
        """An edge of speech, moved towards `limit` over quiet. Noise there would be read as words."""
        step, quiet = (1 if limit > edge else -1), (self._speech_level or 0) - _CONTRAST
        while edge != limit:
            age = self._now - min(edge, edge + step)
            if not (0 < age <= len(self._levels) and self._levels[-age] < quiet):
                break
            edge += step
        return edge

    def _close(self, end: int) -> list[Stretch]:
        assert self._start is not None
        worth = end > self._start and (self._speech or self._sound >= _SHORTEST)
        stretches = [self._stretch(self._start, end, ended=True)] if worth else []
        self._start, self._end, self._speech, self._sound = None, end, 0, 0
        return stretches


def cut_at_pauses(blocks: Iterable[Samples], rate: int, *, ticks: bool = False) -> Iterator[Stretch]:
    """With `ticks`, an empty stretch follows each block, so that the caller has its turn during silence."""
    cutter, heard = Cutter(rate), 0
    for block in blocks:
        yield from cutter.push(block)
        heard += len(block)
        if ticks:
            yield Stretch(heard, block[:0], False)
    yield from cutter.push(np.zeros(0, np.float32), last=True)
