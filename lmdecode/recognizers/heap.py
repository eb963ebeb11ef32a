"""Giving freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """oneDNN keeps a kernel for each length of audio. These lie between freed activations, which glibc's
    allocator then holds on to, so that a long recording would grow the process by gigabytes.
    """
    if _trim:
        _trim(0)
