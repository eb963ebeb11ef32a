"""Numbered tokens or words, as torchaudio's files list them."""

import os
from collections.abc import Iterable

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_lines


class Dictionary:
    """From a list, or from a file in which the entries of a line share an index."""

    def __init__(self, source: StrPath | Iterable[str], name: str) -> None:
        if isinstance(source, str | os.PathLike):
            rows, name = [row for line in read_lines(source) if (row := line.split())], str(source)
        else:
            rows = [[entry] for entry in source]
        self._name = name
        self.entries = [row[0] for row in rows]
        self._indices = {entry: index for index, row in enumerate(rows) for entry in row}
        if len(self._indices) != sum(map(len, rows)):
            repeated = next(
                e for i, row in enumerate(rows) for e in row if row.count(e) > 1 or self._indices[e] != i
            )
            raise InputError(f"{name}: lists {repeated!r} twice")

    def contains(self, entry: str) -> bool:
        return entry in self._indices

    def get_index(self, entry: str) -> int:
        if entry not in self._indices:
            raise InputError(f"{self._name}: has no {entry!r}; its first entries are {self.entries[:6]}")
        return self._indices[entry]

    def get_entry(self, index: int) -> str:
        return self.entries[index]

    def index_size(self) -> int:
        return len(self.entries)
