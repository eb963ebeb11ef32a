"""What a client is told of a fault: the cause, and nothing of the machine that the server runs on."""

import errno
import logging
import re
import sqlite3
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lmdecode.errors import InputError, MissingExtraError

_FOLDERS = re.compile(r"""(?<![^\s'"`(=])(?:[A-Za-z]:|~|\.\.?)?[/\\](?:[^\s'"`/\\]+[/\\])+""")
"""The start of a path, up to its last separator."""

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """A request that is not served. `field` is the one that is at fault."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.field = status, message, field


class Discretion:
    """Words errors and notices for clients. Of a path, only the file's own name is left."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        """`paths` are those that the server was given. Their folders' names may have spaces in them."""
        known = [*paths, Path.cwd() / "_", Path.home() / "_", Path(sys.prefix, "_")]
        known.append(Path(tempfile.gettempdir(), "_"))
        forms = (form for path in known for form in (path, path.absolute(), path.resolve()))
        folders = sorted({str(path.parent) for path in forms if path.parent.name}, key=len, reverse=True)
        self._known = re.compile(rf"(?<![\w/\\])(?:{'|'.join(map(re.escape, folders))})(?=[/\\])")

    def __call__(self, message: object) -> str:
        one_line = " ".join(str(message).splitlines())
        without_folders = _FOLDERS.sub("", self._known.sub("/_", one_line))
        return without_folders.encode(errors="replace").decode()

    def refusal(self, error: Exception) -> Refusal:
        """An error that nobody foresaw is logged, and the client learns only that there was one."""
        if isinstance(error, Refusal):
            return Refusal(error.status, self(error.message), error.field)
        if isinstance(error, InputError):
            # A collection that is locked or full is no fault of the request, which may be tried again.
            return Refusal(503 if isinstance(error.__cause__, sqlite3.Error) else 400, self(error))
        if isinstance(error, MissingExtraError):
            return Refusal(503, self(error))
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Refusal(507, "the server's disk is full; make room there, and try again")
        logger.error("a request failed", exc_info=error)
        return Refusal(500, "the server failed at this; its log says why")
