"""A hidden file beside an output, which says from what input and with what options each result was made."""

import json
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lmdecode.datasets.fingerprints import digest
from lmdecode.errors import InputError
from lmdecode.storage.files import reading, write_text

_HEADER = {"format": "lmdecode-journal", "version": 1}


class Provenance(NamedTuple):
    """Which input a result is of."""

    place: str = ""
    fingerprint: str | None = None


class Entry(NamedTuple):
    id: str
    place: str
    fingerprint: str | None
    options: str
    """The digest of the run's options."""
    size: int
    checksum: int
    """With `size`, of the bytes that were written."""

    def differs_from(self, provenance: Provenance) -> bool:
        return (
            None not in (self.fingerprint, provenance.fingerprint)
            and self.fingerprint != provenance.fingerprint
        )


class Journal:
    """An entry is written before its result, so every result that is there has one.

    What is done is always read from the output itself, which the user may edit. Without `options` no journal
    is kept.
    """

    def __init__(self, path: Path, options: Mapping[str, Any] | None) -> None:
        self._path, self._values = path, options
        self.options = digest(json.dumps(options, sort_keys=True).encode())
        self.entries: dict[str, list[Entry]] = {}
        """The last two of each id: a kill can come between the newer one and its result."""
        self._runs: dict[str, Any] = {}
        """The options of each run by their digest, the latest last."""
        self._begun = False
        if options is not None and path.is_file():
            self._read()

    def _read(self) -> None:
        with reading(self._path), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError, KeyError):  # a line that a kill tore
                    row = json.loads(line)
                    if isinstance(row, list):
                        self._add(Entry(*row))
                    elif "options" in row:
                        self._runs.pop(row["digest"], None)
                        self._runs[row["digest"]] = row["options"]
                    elif row["version"] > _HEADER["version"]:
                        self.entries.clear()
                        return

    def _add(self, entry: Entry) -> None:
        self.entries[entry.id] = [*self.entries.get(entry.id, [])[-1:], entry]

    @property
    def continues(self) -> bool:
        """Whether the last run that wrote anything had these options."""
        return next(reversed(self._runs), None) == self.options

    def latest(self, key: str) -> Entry | None:
        return self.entries[key][-1] if key in self.entries else None

    def matching(self, key: str, path: Path) -> Entry | None:
        """The entry of exactly what the file holds; None if it was edited, or is not ours."""
        found = measure(path) if key in self.entries else None
        return next((e for e in reversed(self.entries.get(key, [])) if (e.size, e.checksum) == found), None)

    def note(self, results: Iterable[tuple[str, Provenance, tuple[int, int]]]) -> None:
        """Each result's id and input, with the size and checksum of what is about to be written."""
        if self._values is None:
            return
        entries = [Entry(key, *provenance, self.options, *written) for key, provenance, written in results]
        rows: list[Any] = [] if self._path.exists() else [_HEADER]
        if not self._begun:
            rows.append({"digest": self.options, "options": self._values})
            self._runs[self.options] = self._values
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab", buffering=0) as file:
            file.write(b"\n" * (not self._begun and file.tell() > 0) + _lines(rows + entries).encode())
        self._begun = True
        for entry in entries:
            self._add(entry)

    def compact(self) -> None:
        """Drop what later runs have replaced. Only for a journal that no other run is writing."""
        if self._begun or self.continues:
            entries = [versions[-1] for versions in self.entries.values()]
            used = [*{entry.options for entry in entries} - {self.options}, self.options]
            runs = [{"digest": key, "options": self._runs.get(key)} for key in used]
            write_text(self._path, _lines([_HEADER, *runs, *entries]), alone=True)

    def other_options(self, entry: Entry, output: Path) -> InputError:
        then, now = self._runs.get(entry.options) or {}, json.loads(json.dumps(self._values))
        names = [
            f"--{name.replace('_', '-')}" for name in sorted({*then, *now}) if then.get(name) != now.get(name)
        ]
        return InputError(
            f"{output}: was made with another {' and '.join(names)}; resume with the options and models "
            "of the first run, or leave out --resume to start again"
        )


def other_input(entry: Entry, provenance: Provenance, output: Path) -> str:
    """Why an input can neither be skipped nor be added."""
    if entry.place == provenance.place:
        return (
            f"{entry.place}: has changed since {entry.id!r} was written to {output}; "
            "remove that result to have it done again"
        )
    return (
        f"{provenance.place}: its id {entry.id!r} is taken in {output} by the result of {entry.place}; "
        "write to another place, or give the folder that holds both"
    )


def measure(content: bytes | Path) -> tuple[int, int]:
    """The size and checksum."""
    if isinstance(content, bytes):
        return len(content), zlib.crc32(content)
    checksum = 0
    with reading(content), content.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
        return file.tell(), checksum


def _lines(rows: Iterable[Any]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)
