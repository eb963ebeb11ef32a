"""The errors that lmdecode raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line: the file or value, the likely cause, and the fix."""


class Cancelled(Exception):
    """The work was given up, as its caller asked."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install command."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the first import of optional packages, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("lmdecode"):
            raise
        raise MissingExtraError(
            f"{purpose} needs the package {error.name}; "
            f'in the lmdecode source folder, run: pip install ".[{extra}]"'
        ) from error
