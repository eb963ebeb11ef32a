"""One file of many results, which grows by whole batches and can be read back to resume."""

import codecs
import logging
import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import IO

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.journal import Entry, Journal, conflict, measure
from lmdecode.collection.outputs.streams import Output, fingerprinted, keep_copy
from lmdecode.datasets.media import item_modality
from lmdecode.errors import InputError
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.records import Document
from lmdecode.storage.files import inherit, reading

logger = logging.getLogger(__name__)


class GrowingFile(Output):
    """An older file of that name stays until the run is complete.

    A last result that lacks its end was either torn by a kill or edited by the user. It stays as the file's
    `_tail` while its input is done again, and gives way only to a result that begins with it.
    """

    def __init__(self, form: Format, path: Path, journal: Journal, *, resume: bool) -> None:
        super().__init__(form)
        assert form.rows is not None
        self._rows, self._journal = form.rows, journal
        self._path = path = path.resolve() if path.is_symlink() else path
        partial = path.with_name(path.name + ".partial")
        self._growing = partial if partial.exists() or (path.exists() and not resume) else path
        self._entries: dict[str, Entry] = {}
        """The latest of each id, as the format spells it."""
        self._done: set[str] = set()
        """The ids of the rows."""
        self._parted: set[str] = set()
        """The ids of the inputs that those seem to be parts of."""
        self._written: set[str] = set()
        self._size, self._tail, self._tail_key = 0, b"", ""
        if resume and self._growing.exists():
            self._entries = {self._rows.spell_id(entry.name): entry for entry in journal.all()}
            self._read_back()
        self._found_tail = self._tail
        """The tail as the file has it now."""
        self._has_results = bool(self._size or self._tail)
        if self._size:
            self._header = ""
        for key, entry in self._entries.items():
            if (key in self._parted or key == self._tail_key) and journal.changes(entry):
                raise journal.other_options(entry, self._growing)

    def _read_back(self) -> None:
        """Collect the ids in the file, and set apart a last result that may not be whole."""
        header = self.format.header.encode().strip()
        starts: dict[str, int] = {}
        end, line = 0, b"\n"
        with reading(self._growing), self._growing.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if number == 1 and header:
                        bare = line.removeprefix(codecs.BOM_UTF8).strip()
                        if bare != header and (line.endswith(b"\n") or not header.startswith(bare)):
                            raise InputError
                    elif line.strip():
                        starts.setdefault(self._rows.read_id(line.decode("utf-8-sig")), end)
                except ValueError as error:
                    if line.endswith(b"\n") or isinstance(error, InputError):
                        raise InputError(
                            f"{self._growing}: line {number} is not in the format {self.format.name}; "
                            "resume with the options of the first run, or leave out --resume"
                        ) from error
                    logger.warning("%s: ends in half a row, which is dropped: %.60r", self._growing, line)
                    break
                if line.endswith(b"\n") or starts:
                    end += len(line)
            self._size = end
            if starts:
                self._set_apart(file, starts, ended=line.endswith(b"\n"), torn=end < file.tell())
        self._done = {key for key, start in starts.items() if start < self._size}
        self._parted = {self._input_of(key) for key in self._done}

    def _set_apart(self, file: IO[bytes], starts: dict[str, int], *, ended: bool, torn: bool) -> None:
        """Make the last result the tail if its end may be missing. `torn` says that half a row follows it."""
        last = self._input_of(final := next(reversed(starts)))
        rows = (
            [*takewhile(lambda key: self._input_of(key) == last, reversed(starts))]
            if last != final
            else [final]
        )
        start, several = starts[rows[-1]], self._rows.each == "word" or last != final
        entry = self._entries.get(last)
        short = several and (torn or (entry is not None and self._size - start < entry.written[0]))
        if short or not (ended or torn):
            file.seek(start)
            self._size, self._tail, self._tail_key = start, file.read(self._size - start), last

    def _input_of(self, key: str) -> str:
        """The id of the input that a row belongs to."""
        own = self._rows.each != "segment" or key in self._entries or LINE_MARK not in key
        return key if own else key.rpartition(LINE_MARK)[0]

    def pending(self, document: Document) -> Document | None:
        document, key = fingerprinted(document), self._rows.spell_id(document.id)
        # Without a journal, the row "take#2" may be another input than "take".
        in_parts = key in self._entries or _may_have_lines(document)
        if key not in self._done and not (in_parts and key in self._parted):
            return document
        complaint = conflict(self._entries.get(key), document, self._growing)
        return replace(document, error=complaint) if complaint else None

    def write(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        contents = [self.format.render(document).encode() for document in documents]
        settled = list(map(self._settled, documents, contents))
        header, self._header = self._header.encode(), ""
        # Before the journal speaks of this run, so that a resumed one cannot take older results for its own.
        self._begin()
        self._journal.note(zip(documents, map(measure, contents), strict=True))
        self._append(header + b"".join(settled))
        self._written |= {self._rows.spell_id(document.id) for document in documents}

    def _settled(self, document: Document, content: bytes) -> bytes:
        """What to write for a result: itself, or the user's version of it."""
        key = self._rows.spell_id(document.id)
        if not self._tail:
            return content
        if content.startswith(self._tail):
            if self._tail.rstrip() != content.rstrip():
                logger.warning("%s: the last result, %r, was cut short; it is done again", self._growing, key)
        elif key in (self._tail_key, self._rows.read_id(self._tail.splitlines()[0].decode("utf-8-sig"))):
            if complaint := conflict(self._entries.get(key), document, self._growing):
                raise InputError(complaint)
            logger.warning("%s: the last result, %r, has been edited; it is kept", self._growing, key)
            content = self._tail.removesuffix(b"\n") + b"\n"
        else:
            return content
        self._tail = b""
        return content

    def _begin(self) -> None:
        if not self._has_results:
            self._growing.parent.mkdir(parents=True, exist_ok=True)
            if self._growing.is_file() and not self._is_as_written(self._growing):
                self._keep(self._growing, None)
            self._growing.write_bytes(b"")
            if self._growing != self._path and self._path.exists():
                self._growing.chmod(self._path.stat().st_mode & 0o777 | 0o600)
            self._has_results = True

    def _append(self, content: bytes) -> None:
        try:
            with self._growing.open("r+b") as file:
                file.seek(self._size)
                file.write(content + self._tail)
                file.truncate()
                os.fsync(file.fileno())
        except BaseException as error:
            with self._growing.open("ab", buffering=0) as restored:
                restored.truncate(self._size)
                restored.write(self._found_tail)
            if isinstance(error, OSError):
                error.filename = str(self._growing)
            raise
        self._size += len(content)
        self._found_tail = self._tail

    def finish(self, failed: Sequence[str] = ()) -> None:
        if not self._has_results:
            return
        tail, self._tail = self._tail, b""
        self._append(tail and tail.removesuffix(b"\n") + b"\n")
        if self._growing != self._path:
            names = (self._rows.spell_id(entry.name) for entry in self._journal.all())
            lost = bool(failed) and any(
                name not in self._written and name not in self._parted for name in names
            )
            if self._path.is_file() and (lost or not self._is_as_written(self._path)):
                self._keep(self._path, self._growing)
            inherit(self._path, self._growing)
            self._growing.replace(self._path)
        self.files = [self._path]

    def close(self) -> None:
        self._journal.close()

    def _keep(self, old: Path, new: Path | None) -> None:
        if copy := keep_copy(old, new):
            logger.warning("%s was edited, or has results that this run lacks; it is kept as %s", old, copy)

    def _is_as_written(self, path: Path) -> bool:
        """Whether the file holds nothing but results that the journal vouches for."""
        written = {entry.written for entry in self._journal.all()} | {measure(self.format.header.encode())}
        size = checksum = 0
        with reading(path), path.open("rb") as file:
            for line in file:
                size, checksum = size + len(line), zlib.crc32(line, checksum)
                if (size, checksum) in written:
                    size = checksum = 0
        return not size


def _may_have_lines(document: Document) -> bool:
    """Whether an unread document may be a page."""
    if document.segments or document.item is None:
        return document.has_lines
    return item_modality(document.item) != "audio"
