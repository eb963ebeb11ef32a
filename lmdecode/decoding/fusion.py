"""Delayed fusion: LMs that live in Python score the survivors' new text, every so many frames, in batches."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lmdecode import _core
from lmdecode.decoding.delayed_lm import DelayedLM, Scores, Stretch
from lmdecode.decoding.emissions import Matrix
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet

# For neural LMs, whose every call and token is dear: the frames between calls, the inputs that share a call,
# and the shares of the beam threshold within which a hypothesis, or one that ends like a better one, is kept.
INTERVAL = 25
GROUP = 48
THRESHOLD_SHARE = 0.8
RECOMBINATION_SHARE = 0.1


class Prefix(NamedTuple):
    """A text that the LMs have scored."""

    states: tuple[Any, ...]
    scores: Scores
    gap: bool = False  # whether a space is due
    begun: bool = False


class Track:
    """One input's search, and the prefixes that its hypotheses' handles name."""

    def __init__(self, search: Any, start: Prefix, item: int | None = None) -> None:
        self.search = search
        self.start = start
        self.item = item
        self.prefixes = {0: start}
        self.last_handle = 0

    def push(self, matrix: Matrix) -> None:
        try:
            self.search.push(matrix)
        except InputError as error:
            if self.item is None:
                raise
            raise InputError(f"item {self.item}: {error}") from None


class Fusion:
    def __init__(
        self,
        lms: Sequence[DelayedLM],
        weights: Sequence[float],
        alphabet: Alphabet,
        *,
        ends_sentence: bool,
        steered: bool,
    ) -> None:
        """`steered` says that an n-gram guides the search between the calls."""
        self._lms = lms
        self.weights = np.array(weights, np.float64)
        self._alphabet = alphabet
        self._ends_sentence = ends_sentence
        self._neural = any(lm.cost == "high" for lm in lms)
        # With no n-gram, a character LM must steer. Word LMs do worse when they are called more often.
        must_steer = not steered and all(lm.unit == "char" for lm in lms)
        self.interval = INTERVAL if self._neural and not must_steer else 1

    def native(self, beam_threshold: float) -> Any:
        return _core.Fusion(
            weight=float(self.weights.sum()),
            whole_words=any(lm.needs_words for lm in self._lms),
            threshold=beam_threshold * (THRESHOLD_SHARE if self._neural else 1),
            recombination_margin=beam_threshold * RECOMBINATION_SHARE if self._neural else math.inf,
        )

    def start(self, context: str) -> Prefix:
        return Prefix(tuple(lm.start(context) for lm in self._lms), np.zeros(len(self._lms)))

    def run(self, tracks: Sequence[Track], matrices: Sequence[Matrix]) -> None:
        """Search whole inputs in step, so that they share the LMs' batches."""
        for start in range(0, max(map(len, matrices)) + 1, self.interval):
            going: list[Track] = []
            ending: list[Track] = []
            for track, matrix in zip(tracks, matrices, strict=True):
                if start <= len(matrix):
                    track.push(matrix[start : start + self.interval])
                    (going if start + self.interval <= len(matrix) else ending).append(track)
            self.step(going, ending)

    def step(self, going: Sequence[Track], ending: Sequence[Track]) -> None:
        """One round of fusion. It is the last for the tracks in `ending`."""
        for track in ending:
            track.search.finish()
        tracks = [*going, *ending]
        asked = [[(handle, tuple(labels)) for handle, labels in track.search.unscored()] for track in tracks]
        fresh = [(i, question) for i, questions in enumerate(asked) for question in dict.fromkeys(questions)]
        prefixes = self._extend(
            [tracks[i].prefixes[handle] for i, (handle, _) in fresh],
            [labels for _, (_, labels) in fresh],
            first_ending=sum(i < len(going) for i, _ in fresh),
        )
        for track in tracks:
            track.prefixes = {}
        answers = {}
        for (i, question), prefix in zip(fresh, prefixes, strict=True):
            track = tracks[i]
            handle = track.last_handle = (track.last_handle + 1) % 2**32
            track.prefixes[handle] = prefix if i < len(going) else prefix._replace(states=())
            answers[i, question] = handle, float(prefix.scores @ self.weights)
        for i, (track, questions) in enumerate(zip(tracks, asked, strict=True)):
            track.search.fuse(*zip(*(answers[i, question] for question in questions), strict=True))

    def score_whole(self, starts: Sequence[Prefix], labels: Sequence[Sequence[int]]) -> list[Scores]:
        return [prefix.scores for prefix in self._extend(list(starts), labels, first_ending=0)]

    def _extend(
        self, prefixes: list[Prefix], labels: Sequence[Sequence[int]], first_ending: int
    ) -> list[Prefix]:
        rows = [row for row, sequence in enumerate(labels) if sequence]
        if rows:
            written = [self._alphabet.write(labels[row], prefixes[row].gap) for row in rows]
            stretches = [
                Stretch(labels[row], text if prefixes[row].begun else text.removeprefix(" "))
                for row, (text, _) in zip(rows, written, strict=True)
            ]
            results = [
                lm.extend([prefixes[row].states[k] for row in rows], stretches)
                for k, lm in enumerate(self._lms)
            ]
            gains = np.stack([scores for scores, _ in results], 1)
            for i, row in enumerate(rows):
                states = tuple(following[i] for _, following in results)
                prefixes[row] = Prefix(states, prefixes[row].scores + gains[i], written[i][1], True)
        if self._ends_sentence and (ending := prefixes[first_ending:]):
            gains = np.stack([lm.finish([p.states[k] for p in ending]) for k, lm in enumerate(self._lms)], 1)
            prefixes[first_ending:] = [
                p._replace(scores=p.scores + gain) for p, gain in zip(ending, gains, strict=True)
            ]
        return prefixes
