"""Telling a program written for a peer that something is not done as it asked."""

import sys
import warnings
from types import FrameType


def warn(message: str) -> None:
    """The warning points at the caller's own line, however deep in the adapters it is raised."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("lmdecode."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def warn_unused(reason: str, **given: bool) -> None:
    """Name those of the arguments that were given, and so have no effect."""
    if names := [name for name, is_given in given.items() if is_given]:
        warn(f"{', '.join(names)}: no effect, because {reason}")
