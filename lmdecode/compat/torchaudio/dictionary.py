"""Numbered tokens or words, as torchaudio's files list them."""

import os
from collections.abc import Iterable
from itertools import count

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_lines


class Dictionary:
    """From a list, or from a file in which the entries of a line share an index."""

    def __init__(self, source: StrPath | Iterable[str] = (), name: str = "the dictionary") -> None:
        if isinstance(source, str | os.PathLike):
            rows, name = [row for line in read_lines(source) if (row := line.split())], str(source)
        else:
            rows = [[entry] for entry in source]
        self._name = name
        self._indices: dict[str, int] = {}
        self._entries: dict[int, str] = {}
        self._default = -1
        for index, row in enumerate(rows):
            for entry in row:
                self.add_entry(entry, index)

    @property
    def entries(self) -> list[str]:
        """The first name of each index, in order."""
        return [self._entries[index] for index in sorted(self._entries)]

    def add_entry(self, entry: str, idx: int | None = None) -> None:
        """With an index that is taken, `entry` becomes another name for it."""
        if entry in self._indices:
            raise InputError(f"{self._name}: lists {entry!r} twice")
        if idx is None:
            idx = next(index for index in count(len(self._entries)) if index not in self._entries)
        self._indices[entry] = idx
        self._entries.setdefault(idx, entry)

    def set_default_index(self, idx: int) -> None:
        """The index of every entry that is not listed."""
        self._default = idx

    def contains(self, entry: str) -> bool:
        return entry in self._indices

    def get_index(self, entry: str) -> int:
        if (index := self._indices.get(entry, self._default)) < 0:
            raise InputError(f"{self._name}: has no {entry!r}; its first entries are {self.entries[:6]}")
        return index

    def get_entry(self, index: int) -> str:
        if int(index) not in self._entries:
            raise InputError(f"{self._name}: has no index {int(index)}; it has {self.index_size()} of them")
        return self._entries[int(index)]

    def map_entries_to_indices(self, entries: Iterable[str]) -> list[int]:
        return [self.get_index(entry) for entry in entries]

    def map_indices_to_entries(self, indices: Iterable[int]) -> list[str]:
        return [self.get_entry(index) for index in indices]

    def entry_size(self) -> int:
        return len(self._indices)

    def index_size(self) -> int:
        return len(self._entries)

    def is_contiguous(self) -> bool:
        return self._entries.keys() == set(range(len(self._entries)))
