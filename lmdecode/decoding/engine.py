"""Running the core's search for a decoder, with or without delayed LMs."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lmdecode import _core
from lmdecode.decoding.confidence import Calibration
from lmdecode.decoding.hotword_writer import HotwordWriter
from lmdecode.decoding.hotwords import HotwordCompiler, Hotwords
from lmdecode.decoding.lexicon import Lexicon
from lmdecode.decoding.lms import fusion
from lmdecode.decoding.lms.assembly import build_scorer
from lmdecode.decoding.lms.delayed import DelayedLM, Scores
from lmdecode.decoding.lms.fallback import scorers
from lmdecode.decoding.lms.fusion import Fusion, RunningSearch
from lmdecode.decoding.lms.native import NativeLM, code_points, utf32
from lmdecode.decoding.lms.weighted import WeightedLM
from lmdecode.decoding.options import Options
from lmdecode.decoding.rendering import Renderer, Token
from lmdecode.decoding.word_breaks import label_edges, open_edges
from lmdecode.emissions.checking import Emissions
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.direction import spelled_in_frame_order
from lmdecode.text.orthography import running_context
from lmdecode.text.scripts import mostly_unspaced
from lmdecode.text.sentences import SENTENCE_END
from lmdecode.text.transcript import Transcript

HORIZON = 512
"""Text that is more frames old than this is committed."""
# A lexicon may allow none of a frame's likely labels, so it gets to try less likely ones.
_LEXICON_MARGIN = 10.0
_CONTEXT_CHARACTERS = 400
# Comparing every reading of an n-best list with every other would take quadratic time.
_RIVALS = 32


class Job(NamedTuple):
    request: _core.Request
    context: str
    confidence: bool
    writer: HotwordWriter | None = None


class Scored(NamedTuple):
    """A reading and, if there are delayed LMs, their scores of it."""

    reading: _core.Reading
    delayed: Scores | None = None
    writer: HotwordWriter | None = None
    """For the hotwords that it was searched with."""


class SearchSpace:
    """What depends on the alphabet and the lexicon alone, and so outlives a change of options."""

    def __init__(self, alphabet: Alphabet, lexicon: Lexicon | None) -> None:
        self.alphabet = alphabet
        self.lexicon = lexicon
        self.native = self._native(
            alphabet.spells_bytes and lexicon is not None and mostly_unspaced("".join(lexicon.words))
        )
        self.constraint = None
        if lexicon:
            self.constraint = build_scorer(
                alphabet,
                lambda texts: _core.lexicon_scorer(
                    utf32(lexicon.words), [code_points(lexicon.key(t)) for t in texts]
                ),
                lexicon.words,
            )

    def native_for(self, lms: Iterable[NativeLM]) -> _core.Alphabet:
        """The core's alphabet. Where bytes do not show their script, a word LM does."""
        unspaced = self.alphabet.spells_bytes and any(lm.unspaced for lm in lms)
        return self._unspaced if unspaced else self.native

    @cached_property
    def _unspaced(self) -> _core.Alphabet:
        return self._native(True)

    def _native(self, unspaced_bytes: bool) -> _core.Alphabet:
        if self.lexicon and self.lexicon.parts_words:
            edges = open_edges(self.alphabet)
        else:
            edges = label_edges(self.alphabet, unspaced_bytes)
        return _core.Alphabet(self.alphabet.encoded_pieces(), edges)


class Engine:
    def __init__(
        self,
        foundation: SearchSpace,
        members: Sequence[WeightedLM],
        options: Options,
        calibration: Calibration,
    ) -> None:
        self.alphabet, self._lexicon = foundation.alphabet, foundation.lexicon
        right_to_left = options.direction == "rtl"
        self.to_frame_order: Callable[[str], str] = (
            partial(spelled_in_frame_order, can_write=self.alphabet.can_write) if right_to_left else str
        )
        self._sentences = options.sentence_boundaries
        native = [(m.name, m.weight, m.adapter) for m in members if isinstance(m.adapter, NativeLM)]
        labels = foundation.native_for(adapter for _, weight, adapter in native if weight)
        self.renderer = Renderer(self.alphabet, labels, self._lexicon, right_to_left, calibration)
        # A delayed LM of weight 0 is never called.
        delayed = [
            (m.name, m.weight, m.adapter) for m in members if isinstance(m.adapter, DelayedLM) and m.weight
        ]
        neural_weight = sum(max(weight, 0) for _, weight, _ in delayed)
        self._hotwords = HotwordCompiler(self.alphabet, self.to_frame_order, neural_weight)
        self._native = [adapter for _, _, adapter in native]
        self._names = ["acoustic", *(name for name, _, _ in native + delayed)]  # type: ignore[operator]
        self.fusion = None
        if delayed:
            _, weights, lms = zip(*delayed, strict=True)
            self.fusion = Fusion(
                lms,
                weights,
                self.alphabet,
                ends_sentence=options.sentence_boundaries,
                steered=any(weight for _, weight, _ in native),
            )
        self.settings = _core.Settings(
            alphabet=labels,
            models=scorers(members, self.alphabet, options.fallback),
            weights=[weight for _, weight, _ in native],
            lexicon=foundation.constraint,
            fusion=self.fusion.native(options.beam_threshold) if self.fusion else None,
            word_bonus=options.word_bonus,
            token_bonus=options.token_bonus,
            sentence_boundaries=options.sentence_boundaries,
            scores_labels=bool(delayed) or any(lm.unit == "token" and weight for _, weight, lm in native),
            beam_size=options.beam_size,
            beam_threshold=options.beam_threshold,
            label_threshold=options.label_threshold + (_LEXICON_MARGIN if self._lexicon else 0),
            horizon=HORIZON,
            best_path=options.paths == "best",
            label_floor=options.label_floor,
            adaptive_pruning=options.adaptive_pruning,
        )
        self._plain = Job(_core.Request([], None, 1, False), "", False)

    def job(self, hotwords: Hotwords | None, context: str | None, confidence: bool, readings: int = 1) -> Job:
        if hotwords is None and context is None and not confidence and readings == 1:
            return self._plain
        if not isinstance(context, str | None):
            raise InputError(f"context is a string, not {context!r:.60}")
        context = context or ""
        symbols = []
        # An n-gram looks back no further than the start of a sentence.
        afresh = self._sentences and context.endswith(SENTENCE_END)
        context = context.replace(SENTENCE_END, "\n")
        if not afresh and (running := running_context(self.to_frame_order(context[-_CONTEXT_CHARACTERS:]))):
            symbols = [lm.symbols(running) for lm in self._native]
            symbols += [code_points(self._lexicon.key(running))] if self._lexicon else []
        automaton, writer = self._hotwords(hotwords)
        request = _core.Request(symbols, automaton, readings, bool(confidence))
        return Job(request, self.to_frame_order(context), bool(confidence), writer)

    def search(
        self, matrices: Sequence[Emissions], jobs: Sequence[Job], threads: int | None, numbered: bool
    ) -> list[list[Scored]]:
        """The readings of each matrix, best first."""
        if self.fusion is None:
            requests = [job.request for job in jobs]
            found = self.settings.decode(
                matrices, requests, threads or available_threads(), 0 if numbered else -1
            )
            return _undelayed(found, jobs)
        results: list[list[Scored]] = [[] for _ in matrices]
        places: dict[RunningSearch, int] = {}

        def begin(i: int) -> tuple[RunningSearch, Emissions]:
            places[running := self.track(jobs[i], i if numbered else None)] = i
            return running, matrices[i]

        for ended in self.fusion.advance(map(begin, range(len(matrices))), final=True):
            group = [places.pop(running) for running in ended]
            for i, scored in zip(group, self.conclude(ended, [jobs[i] for i in group]), strict=True):
                results[i] = scored
        return results

    def track(self, job: Job, item: int | None = None) -> RunningSearch:
        start = self.fusion.start(job.context) if self.fusion else fusion.Prefix((), np.zeros(0))
        return RunningSearch(_core.Search(self.settings, job.request), start, item)

    def conclude(self, tracks: Sequence[RunningSearch], jobs: Sequence[Job]) -> list[list[Scored]]:
        """The readings of finished searches."""
        found = [track.search.readings() for track in tracks]
        if self.fusion is None:
            return _undelayed(found, jobs)
        # The LMs never saw the end of a reading that left the beam for the lattice, or was far behind.
        unseen = [
            (t, r)
            for t, readings in zip(tracks, found, strict=True)
            for r in readings
            if r.handle not in t.prefixes
        ]
        late = iter(self.fusion.score_whole([t.start for t, _ in unseen], [_labels(r) for _, r in unseen]))
        results = []
        for track, job, readings in zip(tracks, jobs, found, strict=True):
            seen = track.prefixes
            scored = [
                Scored(r, seen[r.handle].scores if r.handle in seen else next(late), job.writer)
                for r in readings
            ]
            results.append(self.ranked(scored, job))
        return results

    def rescored(self, lists: Sequence[Sequence[Scored]], jobs: Sequence[Job]) -> list[list[Scored]]:
        """Readings found with the native LMs alone, scored in full and ranked."""
        if self.fusion is None:
            return [list(scored) for scored in lists]
        results = []
        for first in range(0, len(lists), fusion.GROUP // 4):
            group = range(first, min(first + fusion.GROUP // 4, len(lists)))
            starts = {i: self.fusion.start(jobs[i].context) for i in group}
            pairs = [(starts[i], _labels(scored.reading)) for i in group for scored in lists[i]]
            late = iter(self.fusion.score_whole(*zip(*pairs, strict=True)))
            results += [
                self.ranked([s._replace(delayed=next(late)) for s in lists[i]], jobs[i]) for i in group
            ]
        return results

    def ranked(self, scored: list[Scored], job: Job) -> list[Scored]:
        scored.sort(key=lambda entry: -self.total(entry))
        if job.confidence and len(scored) > 1:
            self.compare(scored, 0)
        return scored

    def compare(self, scored: Sequence[Scored], index: int) -> None:
        """Give one reading the posteriors that it and the best of the list imply."""
        rivals = [*scored[:_RIVALS], *scored[max(index, _RIVALS) : index + 1]]
        readings, totals = [s.reading for s in rivals], [self.total(s) for s in rivals]
        self.renderer.native.compare(readings, totals, min(index, _RIVALS))

    def account(self, tokens: Sequence[Token], acoustic: float, job: Job) -> Scored:
        """All the scores of a path that was not found by searching."""
        scored = Scored(self.settings.account(job.request, tokens, acoustic))
        return self.rescored([[scored]], [job])[0][0]

    def total(self, scored: Scored) -> float:
        delayed = (
            0.0 if self.fusion is None or scored.delayed is None else scored.delayed @ self.fusion.weights
        )
        return scored.reading.summary[1] + float(delayed)

    def transcript(self, scored: Scored, renderer: Renderer | None = None) -> Transcript:
        text, score, parts = scored.reading.summary
        if scored.delayed is not None:
            score, parts = self.total(scored), parts + scored.delayed.tolist()
        return (renderer or self.renderer).transcript(
            scored.reading, text, score, dict(zip(self._names, parts, strict=False)), scored.writer
        )


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _undelayed(found: Sequence[Sequence[_core.Reading]], jobs: Sequence[Job]) -> list[list[Scored]]:
    return [
        [Scored(reading, None, job.writer) for reading in readings]
        for readings, job in zip(found, jobs, strict=True)
    ]


def _labels(reading: _core.Reading) -> list[int]:
    return [token[0] for token in reading.tokens]
