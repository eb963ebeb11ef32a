"""Keeping a loaded model usable in a forked process, such as a worker of `multiprocessing.Pool`."""

import os
import threading
import weakref

import torch

_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_registry = threading.RLock()
_held: "list[threading.RLock]" = []


def guarded_lock() -> "threading.RLock":
    """A lock that a fork waits for, so that the child never has what it guards half changed."""
    lock = threading.RLock()
    with _registry:
        _locks.add(lock)
    return lock


def _acquire() -> None:
    _registry.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


def _start_child() -> None:
    # OpenMP's threads do not survive a fork, and its next parallel region would wait for them for ever.
    torch.set_num_threads(1)
    _release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_start_child)
