"""Transcribing sound as it arrives."""

import math
import threading
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from lmdecode.audio.memory import as_columns, as_floats, checked_rate
from lmdecode.audio.mixing import Mixer
from lmdecode.audio.pauses import LOOK_BACK_SECONDS, MAX_SECONDS, PAUSE_SECONDS, Cutter, Stretch
from lmdecode.audio.reading import Resampler
from lmdecode.emissions.checking import Tensor
from lmdecode.errors import InputError
from lmdecode.recognizers.backend import Backend
from lmdecode.recognizers.long_audio import continuation
from lmdecode.records import Document, Emissions, Matrix, Place, Segment, Signal
from lmdecode.text.transcript import Span, Transcript
from lmdecode.transcription.network import Network
from lmdecode.transcription.transcriber import Transcriber

STEP_SECONDS = 4.0
"""A pass hears the step, and the context and the lookahead again. So this costs under twice a file."""
LOOKAHEAD_SECONDS = PAUSE_SECONDS + 0.3
"""A frame is final once the network has heard this much after it, so no later cut falls before it."""
_LATE_LOOKAHEAD_SECONDS = LOOK_BACK_SECONDS + 0.25
"""The same in an utterance that is about to be cut for its length."""
CONTEXT_SECONDS = 2.0
"""What the network hears again, before the first frame that is not final."""
_TICK_SECONDS = 0.128
_SEAM_SECONDS = 0.4
_TELLING_UTTERANCES = 5
NAME = "stream"


class _Speech:
    """An utterance in progress, run in overlapping windows and searched as its frames become final."""

    def __init__(self, backend: Backend, transcriber: Transcriber, context: str) -> None:
        self._backend, self._decoder = backend, transcriber.decoder
        self._search = self._decoder.stream(
            hotwords=transcriber.hotwords, context=context, confidence=transcriber.confidence
        )
        self._final: Matrix = np.zeros((0, len(backend.labels)), np.float32)
        self.emissions = self._final
        """All of them, once it is finished."""
        self.heard = 0
        """Samples."""
        self.settled: list[Span] = []
        self.tentative: list[Span] = []

    def _frames(self, seconds: float) -> int:
        return math.ceil(seconds * self._backend.resolution / self._backend.stride)

    def _rest(self, samples: Signal) -> Matrix:
        """The frames after the final ones."""
        first = max(0, len(self._final) - self._frames(CONTEXT_SECONDS))
        [matrix] = self._backend.emissions([samples[first * self._backend.stride :]])
        return continuation(self._final[first:], matrix, self._backend.blank)

    def advance(self, samples: Signal) -> None:
        self.heard, rest = len(samples), self._rest(samples)
        late = len(samples) / self._backend.resolution > MAX_SECONDS - LOOK_BACK_SECONDS
        count = max(0, len(rest) - self._frames(_LATE_LOOKAHEAD_SECONDS if late else LOOKAHEAD_SECONDS))
        if count:
            # Two windows may place a letter a frame apart, so they meet between the two surest blanks.
            blank, first = rest[:, self._backend.blank], max(1, count - self._frames(_SEAM_SECONDS))
            count = first + int((blank[first - 1 : count] + blank[first : count + 1]).argmax())
        settled, searched = self._search.push(rest[:count])
        self.settled += settled
        # The search's last word may go on in the frames that it has not been given.
        known = searched[:-1] or self.settled
        start = known[-1].end if known else 0
        guessed = self._decoder.greedy(np.concatenate([self._final, rest])[start:]).words
        self.tentative = searched[:-1] + _shifted(guessed, start)
        self._final = np.concatenate([self._final, rest[:count]])

    def finish(self, samples: Signal) -> Transcript:
        rest = self._rest(samples)
        self._search.push(rest)
        self.emissions = np.concatenate([self._final, rest])
        return self._search.finish()


def _shifted(words: list[Span], frames: int) -> list[Span]:
    return [replace(word, start=word.start + frames, end=word.end + frames) for word in words]


class LiveStream:
    """Made by `Recognizer.stream`. The result does not depend on the size of the chunks."""

    def __init__(
        self,
        network: Network,
        transcriber: Transcriber,
        sample_rate: int,
        step: float | None = STEP_SECONDS,
        channel: int | None = None,
    ) -> None:
        if step is not None and not step > 0:
            raise InputError(f"the step is a number of seconds above 0, or None; not {step!r}")
        backend, self._holds_words = network.backend, network.cutting.holds_words
        self._backend, self._transcriber = backend, transcriber
        self._automatic = transcriber.decoder if transcriber.decoder.automatic else None
        self._recent: deque[Emissions] = deque(maxlen=_TELLING_UTTERANCES)
        self._follow_language()
        self._step = math.inf if step is None else step * backend.resolution
        self._channel, self._mix = channel, Mixer(channel, "the stream")
        self._resample = Resampler(checked_rate(sample_rate, "the stream"), backend.resolution)
        self._cutter = Cutter(backend.resolution)
        self._lock = threading.Lock()
        self._held, self._odd_byte = np.zeros(0, np.float32), b""
        self._columns: int | None = None
        self._speech: _Speech | None = None
        self._tentative: list[Span] = []
        self._before: str | None = None
        self._result: Transcript | None = None
        self.segments: list[Segment] = []
        """The utterances that have ended."""

    def push(self, samples: npt.ArrayLike | Tensor | bytes) -> tuple[list[Span], list[Span]]:
        """Hear more: an array, a tensor, or the bytes of 16-bit samples.

        Returns the words that have just become final, and the tentative rest. Their frames count from the
        start of the stream.
        """
        with self._lock:
            if self._result is not None:
                raise InputError("this stream is finished; start another with recognizer.stream()")
            held = np.concatenate([self._held, self._resample(self._mono(samples))])
            tick = round(_TICK_SECONDS * self._backend.resolution)
            whole = len(held) - len(held) % tick
            self._held = held[whole:].copy()
            settled = [
                word for start in range(0, whole, tick) for word in self._hear(held[start : start + tick])
            ]
            return settled, list(self._tentative)

    def finish(self) -> Transcript:
        """The whole transcript."""
        with self._lock:
            if self._result is None:
                rest = np.concatenate([self._held, self._resample(self._held[:0], last=True)])
                for stretch in self._cutter.push(rest, last=True):
                    self._end(stretch)
                self._result = next(iter(Document(NAME, self.segments).transcripts), Transcript(""))
            return self._result

    def _mono(self, samples: Any) -> Signal:
        if isinstance(samples, bytes | bytearray | memoryview):
            content = self._odd_byte + bytes(samples)
            even = len(content) - len(content) % 2
            samples, self._odd_byte = content[:even], content[even:]
        array = as_columns(samples, "the stream")
        # In a chunk that is shorter than it is wide, the shape alone does not tell the channels.
        if array.shape[1] != self._columns == array.shape[0] and np.ndim(samples) == 2:
            array = array.T
        if not len(array):
            return self._held[:0]
        self._columns = array.shape[1]
        return self._mix(as_floats(array))

    def _hear(self, samples: Signal) -> list[Span]:
        settled = [word for stretch in self._cutter.push(samples) for word in self._end(stretch)]
        stretch = self._cutter.unfinished
        heard = self._speech.heard if self._speech else 0
        if stretch and stretch.is_speech and len(stretch.samples) - heard >= self._step:
            speech = self._speech = self._speech or _Speech(self._backend, self._transcriber, self._context())
            given, frame = len(speech.settled), round(stretch.start / self._backend.stride)
            speech.advance(stretch.samples)
            settled += _shifted(speech.settled[given:], frame)
            self._tentative = _shifted(speech.tentative, frame)
        return settled

    def _follow_language(self, *heard: Emissions) -> None:
        """With "auto", the last few utterances choose the LMs for what is searched next."""
        if self._automatic:
            self._recent.extend(heard)
            decoder = self._automatic.for_document(self._recent)
            self._transcriber = replace(self._transcriber, decoder=decoder)

    def _context(self) -> str:
        return self._transcriber.context_after_speech(self._before)

    def _end(self, stretch: Stretch) -> list[Span]:
        """The words of an utterance that are still to be given."""
        speech, self._speech, self._tentative = self._speech, None, []
        backend, transcriber = self._backend, self._transcriber
        if speech:
            transcript = speech.finish(stretch.samples)
            self._follow_language(speech.emissions)
        elif stretch.is_speech or (self._holds_words and self._holds_words(stretch.samples)):
            [emissions] = backend.emissions([stretch.samples])
            self._follow_language(emissions)
            transcript = self._transcriber.decode(emissions, self._context())
        else:
            return []
        if not transcript.text:
            return []
        self._before = transcript.text
        start, end = (at / backend.resolution for at in (stretch.start, stretch.start + len(stretch.samples)))
        place = Place(NAME, str(len(self.segments) + 1), start=start, end=end, channel=self._channel)
        size = backend.stride / backend.resolution
        ended = Document(NAME, [Segment(place, transcript, "seconds", size)])
        self.segments += transcriber.polished(ended).segments
        words = transcript.words[len(speech.settled) if speech else 0 :]
        return _shifted(words, round(stretch.start / backend.stride))
