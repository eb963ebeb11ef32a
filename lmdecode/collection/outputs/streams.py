"""What every destination of results does, and the two that cannot be read back."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.journal import Provenance


class Rendered(NamedTuple):
    """An input's result in the output format, or the reason why there is none."""

    id: str
    content: str = ""
    error: str | None = None
    provenance: Provenance = Provenance()


class Output:
    """Standard output, and the base of the other destinations."""

    journaled = False
    """Whether it has a use for the provenance of results."""

    def __init__(self, form: Format) -> None:
        self.format = form
        self._header = form.header
        self.failures = 0
        """How many inputs were read, but could not be written. Each has been logged."""

    def is_done(self, key: str, *, page: bool = False) -> bool:
        """Whether the run that this one resumes wrote a result under this id."""
        return False

    def conflict(self, key: str, provenance: Provenance) -> str | None:
        """For an id that `is_done`: the complaint, if its result is known to be of another input."""
        return None

    def write(self, results: Sequence[Rendered]) -> None:
        sys.stdout.write(self._text(results))
        sys.stdout.flush()

    def finish(self) -> None:
        """Called after the last result, and not when a run breaks off."""

    def _text(self, results: Sequence[Rendered]) -> str:
        header, self._header = self._header, ""
        return header + "".join(result.content for result in results)


class Device(Output):
    """A pipe or a device, which can neither be renamed nor read back."""

    def __init__(self, form: Format, path: Path) -> None:
        super().__init__(form)
        self._file = path.open("w", encoding="utf-8")

    def write(self, results: Sequence[Rendered]) -> None:
        self._file.write(self._text(results))
        self._file.flush()

    def finish(self) -> None:
        self._file.close()
