"""Cutting a recording at its pauses, as it arrives."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lmdecode.media.audio_memory import Samples
from lmdecode.media.voice import HOP_SECONDS, VoiceDetector

WHOLE_SECONDS = 36.0
"""A recording up to this long is one utterance. The longest in LibriSpeech has 35 s."""
MAX_SECONDS = 30.0
PAUSE_SECONDS = 0.7
"""A pause this long ends an utterance. After `_PATIENCE_SECONDS`, ever shorter ones do."""
LOOK_BACK_SECONDS = 1.5
"""An utterance that reaches `MAX_SECONDS` ends at the quietest moment of this last part."""
_PATIENCE_SECONDS = 12.0
_MARGIN_SECONDS = 0.35
"""Kept before and after speech, since a detector misses soft first and last sounds."""
_LEAD_SECONDS = 1.0
"""Other sound that runs into speech is taken for its beginning, if it is no longer than this."""
_SHORTEST_SECONDS = 0.2

_SPEECH_STARTS, _SPEECH_LASTS = 0.5, 0.35
# In dB. Between the first two, a sound counts only if it stands out from the last seconds' quietest.
_SILENT, _LOUD, _STANDS_OUT = -60.0, -30.0, 12.0
_FLOOR_SECONDS = 2.0


class Stretch(NamedTuple):
    start: int
    """In samples from the beginning."""
    samples: Samples
    is_speech: bool
    """If not, it is a sound that the detector does not know for speech: noise, music, song or a whisper."""


def _hops(seconds: float) -> int:
    return round(seconds / HOP_SECONDS)


class Cutter:
    """Finds the stretches that are not silent. They do not depend on the size of the blocks."""

    def __init__(self, rate: int) -> None:
        self._hop = HOP_SECONDS * rate
        self._detector = VoiceDetector(rate)
        self._levels: deque[float] = deque(maxlen=_hops(_FLOOR_SECONDS))
        self._held, self._dropped = np.zeros(0, np.float32), 0
        # In hops: the present, the end of the last stretch, and the open one's start and last sound.
        self._now = self._end = self._heard = 0
        self._start: int | None = None
        self._speech = self._sound = 0  # how many hops of each the open stretch has

    def push(self, samples: Samples, *, last: bool = False) -> list[Stretch]:
        """The stretches that have ended."""
        self._held = np.concatenate([self._held, samples])
        stretches = [stretch for hop in self._detector(samples, last=last) for stretch in self._step(*hop)]
        if last and self._start is not None:
            stretches += self._close(self._heard + _hops(_MARGIN_SECONDS))
        keep = self._sample(
            max(0, self._now - _hops(_MARGIN_SECONDS)) if self._start is None else self._start
        )
        self._held, self._dropped = self._held[keep - self._dropped :], keep
        return stretches

    @property
    def unfinished(self) -> Stretch | None:
        """The stretch that is going on. Its start stays, and its end may move back by the look-back."""
        return None if self._start is None else self._stretch(self._start, self._now)

    def _sample(self, hop: int) -> int:
        return round(hop * self._hop)

    def _stretch(self, start: int, end: int) -> Stretch:
        first, last = self._sample(start), self._sample(end)
        samples = self._held[first - self._dropped : last - self._dropped].copy()
        return Stretch(first, samples, self._speech >= _hops(_SHORTEST_SECONDS))

    def _step(self, probability: float, level: float) -> Iterator[Stretch]:
        self._levels.append(level)
        margin = _hops(_MARGIN_SECONDS)
        speech = probability >= (_SPEECH_LASTS if self._speech else _SPEECH_STARTS)
        sound = not self._speech and level > min(max(_SILENT, min(self._levels) + _STANDS_OUT), _LOUD)
        if speech and not self._speech and self._length() > _LEAD_SECONDS + _MARGIN_SECONDS:
            yield from self._close(self._now - margin)
        if self._start is None and (speech or sound):
            self._start = max(self._end, self._now - margin)
        self._now += 1
        if speech or sound:
            self._heard, self._speech, self._sound = self._now, self._speech + speech, self._sound + 1
        if self._start is None:
            return
        pause = self._now - self._heard
        if pause > np.interp(self._length(), [_PATIENCE_SECONDS, MAX_SECONDS], [_hops(PAUSE_SECONDS), 0]):
            yield from self._close(self._heard + min(margin, (pause + 1) // 2))
        elif self._length() >= MAX_SECONDS:
            recent = np.convolve(list(self._levels)[-_hops(LOOK_BACK_SECONDS) :], np.ones(3), "valid")
            counts = min(self._speech, margin), margin
            yield from self._close(self._now - len(recent) + int(recent.argmin()))
            self._start, (self._speech, self._sound) = self._end, counts

    def _length(self) -> float:
        return 0.0 if self._start is None else (self._now - self._start) * HOP_SECONDS

    def _close(self, end: int) -> list[Stretch]:
        assert self._start is not None
        worth = self._speech or self._sound >= _hops(_SHORTEST_SECONDS)
        stretches = [self._stretch(self._start, end)] if worth else []
        self._start, self._end, self._speech, self._sound = None, end, 0, 0
        return stretches


def cut_at_pauses(blocks: Iterable[Samples], rate: int) -> Iterator[Stretch]:
    cutter = Cutter(rate)
    for block in blocks:
        yield from cutter.push(block)
    yield from cutter.push(np.zeros(0, np.float32), last=True)
