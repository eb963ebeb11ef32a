"""One file of many results, which grows by whole batches and can be read back to resume."""

import codecs
import json
import logging
import os
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from lmdecode.collection.formats.table import Format
from lmdecode.collection.formats.tables import one_line
from lmdecode.collection.formats.timed import ctm_id
from lmdecode.collection.outputs.journal import Journal, Provenance, measure, other_input
from lmdecode.collection.outputs.streams import Output, Rendered
from lmdecode.errors import InputError
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.storage.files import hidden_beside, inherit, reading

logger = logging.getLogger(__name__)


class GrowingFile(Output):
    """An older file of that name stays until the run is complete.

    A last result that lacks its end was either torn by a kill or edited by the user. It stays as the file's
    `_tail` while its input is done again, and gives way only to a result that begins with it.
    """

    journaled = True

    def __init__(self, form: Format, path: Path, resume: bool, options: Mapping[str, Any] | None) -> None:
        super().__init__(form)
        self._path = path = path.resolve() if path.is_symlink() else path
        partial = path.with_name(path.name + ".partial")
        self._growing = partial if partial.exists() or (path.exists() and not resume) else path
        self._journal = Journal(hidden_beside(path, "lmdecode"), options)
        self._keys: set[str] = set()
        self._size, self._tail, self._tail_key = 0, b"", ""
        if resume and self._growing.exists():
            self._read_back()
        self._found_tail = self._tail
        """The tail as the file has it now."""
        self._pages = {key.rpartition(LINE_MARK)[0] for key in self._keys}
        self._has_results = bool(self._size or self._tail)
        if self._size:
            self._header = ""
        for key, (*_, entry) in self._journal.entries.items():
            if entry.options != self._journal.options and (self.is_done(key) or self._is_tail(key)):
                raise self._journal.other_options(entry, self._growing)

    def _written(self, key: str) -> str:
        """An id as this format spells it."""
        if self.format.name == "jsonl":
            return key
        return ctm_id(key) if self.format.name == "ctm" else one_line(key)

    def _key(self, line: bytes) -> str:
        """The id in a line of this format. Raises ValueError for a line of another."""
        text = line.decode("utf-8-sig")
        if self.format.name == "jsonl":
            record = json.loads(text)
            if not isinstance(record, dict) or not isinstance(record.get("id"), str):
                raise ValueError
            return record["id"]
        if self.format.name == "ctm":
            key, _, start, _, *_ = text.split(" ")
            float(start)
            return key
        key, _ = text.split("\t")
        return key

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
                        starts.setdefault(self._key(line), end)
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
        self._keys = {key for key, start in starts.items() if start < self._size}

    def _set_apart(self, file: IO[bytes], starts: dict[str, int], *, ended: bool, torn: bool) -> None:
        """Make the last result the tail if its end may be missing. `torn` says that half a row follows it."""
        last = self._input_of(final := next(reversed(starts)))
        rows = (
            [*takewhile(lambda key: self._input_of(key) == last, reversed(starts))]
            if last != final
            else [final]
        )
        start, several = starts[rows[-1]], self.format.name == "ctm" or last != final
        sizes = [
            entries[-1].size for key, entries in self._journal.entries.items() if self._written(key) == last
        ]
        short = several and (torn or any(self._size - start < size for size in sizes))
        if short or not (ended or torn):
            file.seek(start)
            self._size, self._tail, self._tail_key = start, file.read(self._size - start), last

    def _input_of(self, key: str) -> str:
        """The id of the input that a row belongs to. A table has a row for each line or utterance."""
        own = self.format.name in ("jsonl", "ctm") or key in self._journal.entries or LINE_MARK not in key
        return key if own else key.rpartition(LINE_MARK)[0]

    def _is_tail(self, key: str) -> bool:
        return bool(self._tail) and self._written(key) == self._tail_key

    def is_done(self, key: str, *, page: bool = False) -> bool:
        written = self._written(key)
        if self.format.name in ("jsonl", "ctm"):
            return written in self._keys
        return (written in self._keys and not page) or (
            written in self._pages and (page or key in self._journal.entries)
        )

    def conflict(self, key: str, provenance: Provenance) -> str | None:
        entry = self._journal.latest(key)
        return (
            other_input(entry, provenance, self._growing)
            if entry and entry.differs_from(provenance)
            else None
        )

    def write(self, results: Sequence[Rendered]) -> None:
        if not results:
            return
        contents = [self._settled(result) for result in results]
        header, self._header = self._header.encode(), ""
        # Before the journal speaks of this run, so that a resumed one cannot take older results for its own.
        self._begin()
        self._journal.note(
            (result.id, result.provenance, measure(content))
            for result, content in zip(results, contents, strict=True)
        )
        self._append(header + b"".join(contents))

    def _settled(self, result: Rendered) -> bytes:
        """What to write for a result: itself, or the user's version of it."""
        content = result.content.encode()
        if not self._tail:
            return content
        if content.startswith(self._tail):
            if self._tail.rstrip() != content.rstrip():
                logger.warning(
                    "%s: the last result, %r, was cut short; it is done again", self._growing, result.id
                )
        elif self._is_tail(result.id) or result.id == self._key(self._tail.splitlines()[0]):
            entry = self._journal.latest(result.id)
            if entry and entry.differs_from(result.provenance):
                raise InputError(other_input(entry, result.provenance, self._growing))
            logger.warning("%s: the last result, %r, has been edited; it is kept", self._growing, result.id)
            content = self._tail.removesuffix(b"\n") + b"\n"
        else:
            return content
        self._tail = b""
        return content

    def _begin(self) -> None:
        if not self._has_results:
            self._growing.parent.mkdir(parents=True, exist_ok=True)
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

    def finish(self) -> None:
        if not self._has_results:
            return
        tail, self._tail = self._tail, b""
        self._append(tail and tail.removesuffix(b"\n") + b"\n")
        if self._growing != self._path:
            inherit(self._path, self._growing)
            self._growing.replace(self._path)
        self._journal.compact()
