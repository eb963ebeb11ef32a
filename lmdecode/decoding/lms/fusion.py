"""Delayed fusion: LMs that live in Python score the new text of the hypotheses, in batches.

The schedule is the same for batches and streams. Every few frames the core says whether it has questions,
which for a costly LM it has only where the beam is in doubt. A search then waits for others to have some too.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from lmdecode import _core
from lmdecode.decoding.lms.delayed import DelayedLM
from lmdecode.decoding.lms.kinds.base import Scores, Stretch
from lmdecode.emissions.checking import Emissions
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet

GROUP = 48
"""The inputs that share the LMs' calls."""


@dataclass(frozen=True)
class Schedule:
    """When the LMs are asked, and about what. Distances are shares of the beam threshold."""

    interval: int
    """The frames from one look at the beam to the next."""
    doubt: float = math.inf
    """They are asked only if another text is this close to the best."""
    threshold: float = math.inf
    """They then score the hypotheses that are this close,"""
    follower_threshold: float = math.inf
    """or this close, if their new words are those of a better hypothesis."""
    recombination_margin: float = math.inf
    """A hypothesis this far behind one that ends alike is dropped."""
    halving_bytes: float = 5.0
    """The margin is a half where the two end in this much scored text, a third at twice that, and so on."""
    estimate_share: float = 1.0
    """Of the LMs' weight, what the n-gram gets while it stands in for them."""


EVERY_FRAME = Schedule(1)
IN_DOUBT = Schedule(10, doubt=0.5, threshold=0.75, follower_threshold=0.45, recombination_margin=0.7)
UNSTEERED = Schedule(25, doubt=0.8, threshold=0.8, follower_threshold=0.5, recombination_margin=0.7)


class Prefix(NamedTuple):
    """A text that the LMs have scored."""

    states: tuple[Any, ...]
    scores: Scores
    gap: bool = False  # whether a space is due
    begun: bool = False


class RunningSearch:
    """One input's search, and the prefixes that its hypotheses' handles name."""

    def __init__(self, search: _core.Search, start: Prefix, item: int | None = None) -> None:
        self.search = search
        self.start = start
        self.item = item
        self.frames = 0
        self.questions: list[tuple[int, list[int], bool]] = []
        self.prefixes = {0: start}
        self.last_handle = 0

    def push(self, matrix: Emissions) -> None:
        try:
            self.search.push(matrix)
        except InputError as error:
            if self.item is None:
                raise
            raise InputError(f"item {self.item}: {error}") from None
        self.frames += len(matrix)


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
        self.schedule = _choose_schedule(lms, steered)

    @property
    def interval(self) -> int:
        return self.schedule.interval

    def native(self, beam_threshold: float) -> _core.Fusion:
        schedule = self.schedule

        def nats(share: float) -> float:
            return share if math.isinf(share) else share * beam_threshold

        return _core.Fusion(
            weight=float(self.weights.sum()) * schedule.estimate_share,
            whole_words=any(lm.needs_words for lm in self._lms),
            threshold=nats(schedule.threshold),
            recombination_margin=nats(schedule.recombination_margin),
            doubt=nats(schedule.doubt),
            follower_threshold=nats(schedule.follower_threshold),
            halving_bytes=schedule.halving_bytes,
        )

    def start(self, context: str) -> Prefix:
        return Prefix(tuple(lm.start(context) for lm in self._lms), np.zeros(len(self._lms)))

    def advance(
        self, inputs: Iterable[tuple[RunningSearch, Emissions]], *, final: bool
    ) -> Iterator[list[RunningSearch]]:
        """Search more frames of each input and, if they are `final`, yield the searches as they end.

        An input is taken up when another has ended, so that the LMs' batches stay full.
        """
        waiting = ((search, self._until_asked(search, matrix)) for search, matrix in inputs)
        going: list[tuple[RunningSearch, Iterator[bool]]] = []
        ending: list[RunningSearch] = []
        while going := going + list(islice(waiting, GROUP - len(going))):
            stops = [(pair, next(pair[1], False)) for pair in going]
            going = [pair for pair, asks in stops if asks]
            ending += [search for (search, _), asks in stops if final and not asks]
            # Ends take a call of their own, so they are saved up.
            ended, ending = (ending, []) if len(ending) >= GROUP // 3 else ([], ending)
            self.step([search for search, _ in going], ended)
            if ended:
                yield ended
        if ending:
            self.step([], ending)
            yield ending

    def run(
        self, tracks: Sequence[RunningSearch], matrices: Sequence[Emissions], *, final: bool = True
    ) -> None:
        """`advance`, to its end."""
        for _ in self.advance(zip(tracks, matrices, strict=True), final=final):
            pass

    def _until_asked(self, running: RunningSearch, matrix: Emissions) -> Iterator[bool]:
        """Pauses wherever the core has questions. Those frames do not depend on how the input was cut."""
        interval, done = self.interval, 0
        while done < len(matrix):
            end = done + interval - running.frames % interval
            running.push(matrix[done:end])
            done = end
            if running.frames % interval == 0 and (questions := running.search.unscored()):
                running.questions = questions
                yield True

    def step(self, going: Sequence[RunningSearch], ending: Sequence[RunningSearch]) -> None:
        """Answer the questions of searches. They are the last for those in `ending`."""
        for running in ending:
            running.search.finish()
            running.questions = running.search.unscored()
        searches = [*going, *ending]
        asked = [
            (index, running.prefixes[handle], labels)
            for index, running in enumerate(searches)
            for handle, labels, is_asked in running.questions
            if is_asked
        ]
        answers = iter(
            self._extend(
                [prefix for _, prefix, _ in asked],
                [labels for _, _, labels in asked],
                first_ending=sum(index < len(going) for index, _, _ in asked),
            )
        )
        for index, running in enumerate(searches):
            self._deliver(running, answers, last=index >= len(going))

    def _deliver(self, running: RunningSearch, answers: Iterator[Prefix], last: bool) -> None:
        """After the last round, `prefixes` has only the texts that were scored to their end."""
        prefixes, handles, scores = {}, [], []
        for handle, _, is_asked in running.questions:
            score = 0.0
            if is_asked:
                prefix = next(answers)
                handle = running.last_handle = (running.last_handle + 1) % 2**32
                prefixes[handle] = prefix._replace(states=()) if last else prefix
                score = float(prefix.scores @ self.weights)
            elif not last:
                prefixes[handle] = running.prefixes[handle]
            handles.append(handle)
            scores.append(score)
        if handles:
            running.search.fuse(handles, scores)
            running.prefixes, running.questions = prefixes, []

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
        if ending := prefixes[first_ending:]:
            ends = [
                lm.finish([p.states[k] for p in ending], self._ends_sentence)
                for k, lm in enumerate(self._lms)
            ]
            prefixes[first_ending:] = [
                p._replace(scores=p.scores + gain) for p, gain in zip(ending, np.stack(ends, 1), strict=True)
            ]
        return prefixes


def _choose_schedule(lms: Sequence[DelayedLM], steered: bool) -> Schedule:
    if all(lm.cost == "low" for lm in lms):
        return EVERY_FRAME
    if steered:
        return IN_DOUBT
    # With no n-gram, a character LM must steer. Word LMs do worse when they are called more often.
    return replace(UNSTEERED, interval=1) if all(lm.unit == "char" for lm in lms) else UNSTEERED
