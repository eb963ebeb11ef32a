"""Punctuation and capitals across the cuts of a long recording.

A recogniser that punctuates takes whatever it is given for whole sentences. So an utterance that closely
follows another is read together with the other's last words, and what the network writes between the two
replaces the full stop that it gave the first.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from lmdecode.datasets.excerpts import Excerpt
from lmdecode.recognizers.backend import Backend
from lmdecode.records import Matrix, Signal
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.sentences import ends_clause, ends_sentence

CONTEXT_SECONDS = 2.0
"""How much of the utterance before is heard again."""
LONGEST_GAP_SECONDS = 1.5
"""With more than this left out between two utterances, the first is taken to end its sentence."""
_PAUSE_SECONDS = (0.16, 0.4)
"""The least and most silence put between the two. Without any, a word could slip over the seam."""
_NEVER = -30.0


class Seams:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @cached_property
    def _texts(self) -> list[str]:
        return [piece.text for piece in Alphabet(self._backend.labels, self._backend.blank).pieces]

    @cached_property
    def _marks(self) -> np.ndarray:
        """For each label, whether it is punctuation that closes a clause or a sentence."""
        return np.array([not any(map(str.isalnum, text)) and ends_clause(text) for text in self._texts])

    @cached_property
    def _spoken(self) -> np.ndarray:
        return np.array([bool(text) for text in self._texts]) & ~self._marks

    def read(self, excerpts: Iterable[Excerpt]) -> Iterator[tuple[Excerpt, Matrix | None]]:
        """The excerpts of one input, each with its emissions if it needed to be read here."""
        held: deque[tuple[Excerpt, Matrix]] = deque()  # those whose ends may yet change
        for excerpt in excerpts:
            signal, place = excerpt.signal, excerpt.place
            is_cut = self._backend.modality == "audio" and place.part is not None
            if not (is_cut and isinstance(signal, np.ndarray) and self._marks.any()):
                yield excerpt, None
                continue
            own = [pair for pair in held if pair[0].place.channel == place.channel]
            if own and (gap := place.start - _end(own[-1][0])) <= LONGEST_GAP_SECONDS:
                matrix = self._continue(*own[-1], gap, signal)
            else:
                [matrix] = self._backend.emissions([signal])
            while held and place.start - _end(held[0][0]) > LONGEST_GAP_SECONDS:
                yield held.popleft()
            held.append((excerpt, matrix))
        yield from held

    def _continue(self, before: Excerpt, earlier: Matrix, gap: float, signal: Signal) -> Matrix:
        """The emissions of `signal`. The end of `earlier` is mended in place."""
        rate, stride = self._backend.resolution, self._backend.stride
        context = np.asarray(before.signal)[-round(CONTEXT_SECONDS * rate) :]
        seam = -(-round(len(context) + np.clip(gap, *_PAUSE_SECONDS) * rate) // stride)
        context = np.pad(context, (0, seam * stride - len(context)))
        [both] = self._backend.emissions([np.concatenate([context, signal])])
        best = both.argmax(axis=1)
        spoken = np.flatnonzero(self._spoken[best])
        if not (spoken < seam).any() or not (spoken >= seam).any():
            return both[seam:].copy()
        last, first = spoken[spoken < seam][-1], spoken[spoken >= seam][0]
        marks = last + np.flatnonzero(self._marks[best[last:first]])
        if not any(ends_sentence(self._texts[label]) for label in best[marks]):
            self._replace_closing(earlier, both[marks[0]] if len(marks) else None)
        self._silence(both[seam:first])
        return both[seam:].copy()

    def _replace_closing(self, matrix: Matrix, frame: Matrix | None) -> None:
        """Take out the punctuation after the last word, and put in that of `frame`."""
        best = matrix.argmax(axis=1)
        spoken = np.flatnonzero(self._spoken[best])
        if len(spoken) and len(ending := matrix[spoken[-1] + 1 :]):
            self._silence(ending)
            if frame is not None:
                ending[-1] = frame

    def _silence(self, frames: Matrix) -> None:
        """Give the probability of punctuation to the blank."""
        marks, blank = np.flatnonzero(self._marks[: frames.shape[1]]), self._backend.blank
        frames[:, blank] = np.logaddexp.reduce(frames[:, [blank, *marks]], axis=1)
        frames[:, marks] = _NEVER


def _end(excerpt: Excerpt) -> float:
    return excerpt.place.start + len(np.asarray(excerpt.signal)) * excerpt.scale
