"""Decoding an input as it arrives."""

import threading
from typing import Any

from lmdecode.decoding.engine import Engine, Job
from lmdecode.decoding.hotword_writer import RunningWriter
from lmdecode.emissions.checking import Emissions, EmissionsLike, as_logits, as_matrix, logarithm
from lmdecode.emissions.sparse import SparseEmissions, holds_probabilities
from lmdecode.errors import InputError
from lmdecode.text.transcript import Span, Transcript


class Stream:
    """Made by `Decoder.stream`. However the input is cut, the result is that of `Decoder.decode`."""

    def __init__(self, engine: Engine, job: Job) -> None:
        self._engine = engine
        self._job = job
        self._running = engine.track(job)
        self._hotwords = RunningWriter(job.writer) if job.writer else None
        self._lock = threading.Lock()
        self._probabilities = False
        self._result: Transcript | None = None

    def push(self, chunk: EmissionsLike) -> tuple[list[Span], list[Span]]:
        """Decode more frames. Returns the words that have just become final, and the tentative rest."""
        with self._lock:
            if self._result is not None:
                raise InputError("this stream is finished; start another with decoder.stream()")
            matrix = self._logits(chunk)
            if self._engine.fusion:
                self._engine.fusion.run([self._running], [matrix], final=False)
            elif len(matrix):
                self._running.push(matrix)
            return self._progress()

    def _logits(self, chunk: Any) -> Emissions:
        if isinstance(chunk, SparseEmissions):
            return as_logits(chunk, self._engine.alphabet)
        matrix = as_matrix(chunk, self._engine.alphabet)
        if not self._running.frames:
            self._probabilities = holds_probabilities(matrix)
        return logarithm(matrix) if self._probabilities else matrix

    def _progress(self) -> tuple[list[Span], list[Span]]:
        renderer = self._engine.renderer
        final, tentative = map(renderer.bare_spans, self._running.search.progress())
        if self._hotwords:
            final, tentative = self._hotwords.push(final, tentative)
        return renderer.turned(final), renderer.turned(tentative)

    def finish(self) -> Transcript:
        """The whole transcript."""
        with self._lock:
            if self._result is None:
                if self._engine.fusion:
                    self._engine.fusion.step([], [self._running])
                self._running.search.finish()
                self._result = self._engine.transcript(
                    self._engine.conclude([self._running], [self._job])[0][0]
                )
            return self._result
