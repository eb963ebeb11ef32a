"""Notices and progress bars, which go to stderr so that stdout holds only results."""

import io
import logging
import sys


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A notice is logged as a warning only so that Python's default settings show it.
        alarming = record.levelno >= logging.WARNING and not getattr(record, "notice", False)
        prefix = f"{record.levelname.lower()}: " if alarming else ""
        # sys.stderr is looked up each time, because a live progress bar replaces it.
        print(prefix + record.getMessage(), file=sys.stderr)


def show_notices() -> None:
    """Print what the library logs. Results are UTF-8, like our files, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logger = logging.getLogger("lmdecode")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
