"""Decoding an input as it arrives."""

import threading
from typing import Any

from lmdecode.decoding.emissions import as_matrix, holds_probabilities, logarithm
from lmdecode.decoding.engine import Engine, Job
from lmdecode.decoding.rendering import Token
from lmdecode.errors import InputError
from lmdecode.text.transcript import Span, Transcript


class Stream:
    """Made by `Decoder.stream`. However the input is cut, the result is that of `Decoder.decode`."""

    def __init__(self, engine: Engine, job: Job) -> None:
        self._engine = engine
        self._job = job
        self._running = engine.track(job)
        self._lock = threading.Lock()
        self._probabilities = False
        self._unfinished: list[Token] = []  # settled, but their word may go on
        self._result: Transcript | None = None

    def push(self, chunk: Any) -> tuple[list[Span], list[Span]]:
        """Decode more frames. Returns the words that have just become final, and the tentative rest."""
        with self._lock:
            if self._result is not None:
                raise InputError("this stream is finished; start another with decoder.stream()")
            matrix = as_matrix(chunk, self._engine.alphabet)
            if not self._running.frames:
                self._probabilities = holds_probabilities(matrix)
            if self._probabilities:
                matrix = logarithm(matrix)
            if self._engine.fusion:
                self._engine.fusion.run([self._running], [matrix], final=False)
            elif len(matrix):
                self._running.push(matrix)
            return self._progress()

    def _progress(self) -> tuple[list[Span], list[Span]]:
        renderer, pieces = self._engine.renderer, self._engine.alphabet.pieces
        settled, tentative, boundary = self._running.search.progress()
        tokens = self._unfinished + settled
        cut = len(tokens)
        while cut and not boundary and not pieces[tokens[cut - 1][0]].closes:
            cut -= 1
            boundary = pieces[tokens[cut][0]].opens
        self._unfinished = tokens[cut:]
        final, rest = renderer.words(tokens[:cut]), renderer.words(self._unfinished + tentative)
        return renderer.written(final), renderer.written(rest)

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
