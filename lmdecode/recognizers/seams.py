"""Punctuation and capitals across the cuts of a long recording.

A recogniser that punctuates takes whatever it is given for whole sentences. So where an utterance closely
follows another, the sound around the cut is read once more, and what the network writes there replaces the
full stop and the capital that it gave the two. The words stay as they were read: an input that begins in the
middle of a sentence can make the network write all the rest in lower case.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmdecode.datasets.excerpts import Excerpt
from lmdecode.recognizers.backend import Backend
from lmdecode.records import Matrix, Signal
from lmdecode.text.alphabet import Alphabet, Piece
from lmdecode.text.sentences import ends_clause, ends_sentence

BEFORE_SECONDS, AFTER_SECONDS = 2.0, 1.5
"""How much is heard again on each side of a cut."""
LONGEST_GAP_SECONDS = 1.5
"""With more than this left out between two utterances, the first is taken to end its sentence."""
_PAUSE_SECONDS = (0.16, 0.4)
"""The least and most silence put between the two. Without any, a word could slip over the seam."""
_NEVER = -30.0


class _Heard(NamedTuple):
    excerpt: Excerpt
    signal: Signal
    matrix: Matrix

    @property
    def end(self) -> float:
        return self.excerpt.place.start + len(self.signal) * self.excerpt.scale


class Seams:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @cached_property
    def _pieces(self) -> list[Piece]:
        return Alphabet(self._backend.labels, self._backend.blank).pieces

    @cached_property
    def _marks(self) -> np.ndarray:
        """For each label, whether it is punctuation that closes a clause or a sentence."""
        return np.array([not any(map(str.isalnum, text)) and ends_clause(text) for text, *_ in self._pieces])

    @cached_property
    def _spoken(self) -> np.ndarray:
        return np.array([any(map(str.isalnum, piece.text)) for piece in self._pieces])

    def read(self, excerpts: Iterable[Excerpt]) -> Iterator[tuple[Excerpt, Matrix | None]]:
        """The excerpts of one input, each with its emissions if it needed to be read here."""
        held: deque[_Heard] = deque()  # those whose ends may yet change
        for excerpt in excerpts:
            signal, place = excerpt.signal, excerpt.place
            is_cut = self._backend.modality == "audio" and place.part is not None
            if not (is_cut and isinstance(signal, np.ndarray) and self._marks.any()):
                yield excerpt, None
                continue
            while held and place.start - held[0].end > LONGEST_GAP_SECONDS:
                done = held.popleft()
                yield done.excerpt, done.matrix
            heard = _Heard(excerpt, signal, self._backend.emissions([signal])[0])
            earlier = [other for other in held if other.excerpt.place.channel == place.channel]
            if earlier and place.start - earlier[-1].end <= LONGEST_GAP_SECONDS:
                self._mend(earlier[-1], heard)
            held.append(heard)
        yield from ((done.excerpt, done.matrix) for done in held)

    def _mend(self, before: _Heard, after: _Heard) -> None:
        """Change the two matrices in place, unless a sentence does end between them."""
        bridge, seam = self._bridge(before, after)
        best, spoken = bridge.argmax(axis=1), self._spoken_frames(bridge)
        if not (spoken < seam).any() or not (spoken >= seam).any():
            return
        last, first = spoken[spoken < seam][-1], spoken[spoken >= seam][0]
        marks = last + np.flatnonzero(self._marks[best[last:first]])
        if any(ends_sentence(self._pieces[label].text) for label in best[marks]):
            return
        self._replace_closing(before.matrix, bridge[marks[0]] if len(marks) else None)
        if self._pieces[best[first]].text.islower():
            self._lower_opening(after.matrix)

    def _bridge(self, before: _Heard, after: _Heard) -> tuple[Matrix, int]:
        """The emissions around a cut, and the frame at which the second utterance begins."""
        rate, stride = self._backend.resolution, self._backend.stride
        tail = before.signal[-round(BEFORE_SECONDS * rate) :]
        pause = np.clip(after.excerpt.place.start - before.end, *_PAUSE_SECONDS)
        seam = -(-round(len(tail) + pause * rate) // stride)
        tail, head = np.pad(tail, (0, seam * stride - len(tail))), after.signal[: round(AFTER_SECONDS * rate)]
        return self._backend.emissions([np.concatenate([tail, head])])[0], seam

    def _spoken_frames(self, matrix: Matrix) -> np.ndarray:
        return np.flatnonzero(self._spoken[matrix.argmax(axis=1)])

    def _replace_closing(self, matrix: Matrix, frame: Matrix | None) -> None:
        """Take out the punctuation after the last word, and put in that of `frame`."""
        spoken = self._spoken_frames(matrix)
        if len(spoken) and len(ending := matrix[spoken[-1] + 1 :]):
            _transfer(ending, np.flatnonzero(self._marks[: matrix.shape[1]]), self._backend.blank)
            if frame is not None:
                ending[-1] = frame

    def _lower_opening(self, matrix: Matrix) -> None:
        """Take the capital from the first word, unless it is "I" or has other capitals."""
        best, spoken = matrix.argmax(axis=1), self._spoken_frames(matrix)
        if not len(spoken):
            return
        label = best[spoken[0]]
        others = spoken[best[spoken] != label]
        piece, following = self._pieces[label], self._pieces[best[others[0]]] if len(others) else Piece("")
        is_acronym = not following.opens and following.text.isupper()
        lower = piece._replace(text=piece.text.lower())
        if piece.text.istitle() and piece.text != "I" and not is_acronym and lower in self._pieces:
            _transfer(matrix[: others[0] if len(others) else None], [label], self._pieces.index(lower))


def _transfer(frames: Matrix, labels: Iterable[int], target: int) -> None:
    """Give the probability of some labels to another."""
    labels = list(labels)
    frames[:, target] = np.logaddexp.reduce(frames[:, [target, *labels]], axis=1)
    frames[:, labels] = _NEVER
