"""Running the network on another thread, a round ahead of the decoder."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Event

from lmdecode.decoding.engine import available_threads
from lmdecode.errors import Cancelled
from lmdecode.records import Document
from lmdecode.transcription.network import Advance

Rounds = Iterator[list[Document]]


def leaves_a_core(device: str, threads: int | None) -> bool:
    """Whether the network leaves one to the decoder. Sharing them all is slower than taking turns."""
    torch = sys.modules.get("torch")
    taken = torch.get_num_threads() if torch and device == "cpu" else 1
    return taken < (threads or available_threads())


def read_ahead(
    read: Callable[[Iterable[Document], Advance], Rounds], batches: Iterator[list[Document]], advance: Advance
) -> Generator[Rounds, None, None]:
    """The rounds of each batch. Closing it stops the reading.

    The batches are drawn on the caller's thread, since they may come from a database.
    """
    pool, context, closed = ThreadPoolExecutor(1), copy_context(), Event()
    rounds: Rounds = iter(())
    coming: Future[list[Document]] | None = None

    def advance_while_open(inputs: float) -> None:
        if closed.is_set():
            raise Cancelled
        advance(inputs)

    def begin_round() -> Future[list[Document]]:
        return pool.submit(context.run, next, rounds)

    def begin_batch() -> Future[list[Document]] | None:
        nonlocal rounds
        if (batch := next(batches, None)) is None:
            return None
        rounds = read(batch, advance_while_open)
        return begin_round()

    def rounds_of_batch() -> Rounds:
        nonlocal coming
        goes_on = True
        while goes_on and coming:
            advance(0)
            documents = coming.result()
            goes_on = documents[-1].unfinished
            coming = begin_round() if goes_on else begin_batch()
            yield documents

    try:
        coming = begin_batch()
        while coming:
            yield rounds_of_batch()
    finally:
        closed.set()
        pool.shutdown()
