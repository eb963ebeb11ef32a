"""What every destination of results does, and the two that cannot be read back."""

import filecmp
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from lmdecode.collection.formats.table import Format
from lmdecode.datasets.fingerprints import fingerprint
from lmdecode.records import Document


class Output:
    """Standard output, and the base of the other destinations."""

    def __init__(self, form: Format) -> None:
        self.format = form
        self._header = form.header
        self.files: list[Path] = []
        """Those that have been written."""
        self.failures: list[str] = []
        """Why some inputs that were read could not be written."""

    def pending(self, document: Document) -> Document | None:
        """An unread document as it is to be read. None if it is done; with an error if its id is taken."""
        return document

    def write(self, documents: Sequence[Document]) -> None:
        sys.stdout.write(self._text(documents))
        sys.stdout.flush()

    def finish(self, failed: Sequence[str] = ()) -> None:
        """Called after the last result, with the ids that have none, and not when a run breaks off."""

    def close(self) -> None:
        """Called in any case."""

    def _text(self, documents: Sequence[Document]) -> str:
        header, self._header = self._header, ""
        return header + "".join(map(self.format.render, documents))


class Device(Output):
    """A pipe or a device, which can neither be renamed nor read back."""

    def __init__(self, form: Format, path: Path) -> None:
        super().__init__(form)
        self._file = path.open("w", encoding="utf-8")

    def write(self, documents: Sequence[Document]) -> None:
        self._file.write(self._text(documents))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def fingerprinted(document: Document) -> Document:
    return replace(document, fingerprint=document.fingerprint or fingerprint(document))


def keep_copy(old: Path, new: Path | None) -> Path | None:
    """Copy a file that `new` is about to replace to the first free NAME.bak, unless the two are the same."""
    if not old.is_file() or (new and filecmp.cmp(old, new, shallow=False)):
        return None
    names = (old.with_name(f"{old.name}.bak{number or ''}") for number in count())
    return Path(shutil.copy2(old, next(name for name in names if not name.exists())))
