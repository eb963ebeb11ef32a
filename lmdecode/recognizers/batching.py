"""Grouping work so that it is efficient, and bounded in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from lmdecode.errors import InputError

T = TypeVar("T")

BATCH_SIZE = 32
MAX_BATCH_SIZE = 65_536


def batches(items: Iterable[T], size: int, share: Callable[[T], float]) -> Iterator[list[T]]:
    """Consecutive groups of at most `size` items. A group also ends once its items' shares add up to 1."""
    if not 1 <= size <= MAX_BATCH_SIZE:
        raise InputError(f"the batch size is from 1 to {MAX_BATCH_SIZE:,}, not {size}")
    batch: list[T] = []
    load = 0.0
    for item in items:
        batch.append(item)
        load += share(item)
        if len(batch) == size or load >= 1:
            yield batch
            batch, load = [], 0.0
    if batch:
        yield batch


def batch_by_length(lengths: Sequence[int], capacity: int) -> Iterator[list[int]]:
    """Indices of the non-empty items, in groups that hold at most `capacity` once padded, or one item."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > capacity:
            yield batch
            batch = []
        if lengths[index]:
            batch.append(index)
    if batch:
        yield batch


def one_ahead(items: Iterable[T]) -> Iterator[T]:
    """The same items, each made on another thread while the caller works on the one before."""
    remaining, context = iter(items), copy_context()

    def make() -> list[T]:
        return context.run(lambda: list(islice(remaining, 1)))

    with ThreadPoolExecutor(1) as pool:
        made = make()
        while made:
            following = pool.submit(make)
            yield made[0]
            made = following.result()
