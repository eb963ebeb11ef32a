"""The thread on which models run. Jobs take turns on it step by step, so a long one holds up no other."""

import asyncio
import logging
import threading
import warnings
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from lmdecode.errors import Cancelled

Result = TypeVar("Result")

_MOST_NOTICES = 20

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """The work of one request or one upload."""

    cancel: threading.Event = field(default_factory=threading.Event)
    notices: list[str] = field(default_factory=list)
    """What the library warned of in its steps."""
    done: float = 0.0
    """In inputs: pages, or the share of a recording."""

    def advance(self, inputs: float = 0.0) -> None:
        if self.cancel.is_set():
            raise Cancelled
        self.done += inputs


_in_hand: ContextVar[Job | None] = ContextVar("job", default=None)


@contextmanager
def working_for(job: Job | None) -> Iterator[None]:
    """The notices of the block are the job's. With None they are for the server's log alone."""
    before = _in_hand.set(job)
    try:
        yield
    finally:
        _in_hand.reset(before)


class _JobNotices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        job, message = _in_hand.get(), record.getMessage()
        if job and len(job.notices) < _MOST_NOTICES and message not in job.notices:
            job.notices.append(message)


@contextmanager
def notices_to_jobs() -> Iterator[None]:
    """While it lasts, each of the library's warnings goes to the log and to the job that caused it."""
    library, handler = logging.getLogger("lmdecode"), _JobNotices(logging.WARNING)
    library.addHandler(handler)
    try:
        with warnings.catch_warnings():
            # By default Python shows a warning once, and remembers every one for ever to that end.
            warnings.filterwarnings("always", category=UserWarning, module="lmdecode")
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            yield
    finally:
        library.removeHandler(handler)


class Worker:
    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def run(self, job: Job, step: Callable[[], Result]) -> Result:
        """If the caller is cancelled, a step that waits is dropped, and one that runs is told to end."""

        def in_turn() -> Result:
            job.advance()
            with working_for(job):
                return step()

        try:
            return await asyncio.wrap_future(self._thread.submit(in_turn))
        except asyncio.CancelledError:
            job.cancel.set()
            raise

    async def steps(self, job: Job, work: Generator[Result, None, None]) -> AsyncGenerator[Result, None]:
        """Run a generator, which gives up its turn at each value. None of its values may be None."""
        try:
            while (value := await self.run(job, lambda: next(work, None))) is not None:
                yield value
        finally:
            self._thread.submit(work.close)

    def close(self) -> None:
        """Wait for the step in hand."""
        self._thread.shutdown()
