"""Kaldi matrix archives, as PyLaia writes them.

kaldiio's own entry points run a name that ends in "|" as a command, and unpickle entries marked "PKL". So the
file is opened and walked here, and kaldiio is only ever handed a binary matrix.
"""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, reading

_MAX_KEY = 4096  # bytes


class _Bounded(io.BufferedReader):
    """Refuses to read past the end, so that a damaged size allocates nothing."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0 or (size > 16 and size > os.fstat(self.fileno()).st_size - self.tell()):
            raise ValueError("a matrix is larger than the rest of the file")
        return super().read(size)


def read_ark(path: StrPath) -> Iterator[tuple[str, npt.NDArray[np.floating]]]:
    """The keys and matrices of a binary or text archive."""
    from kaldiio.matio import read_matrix_or_vector

    with reading(path), _Bounded(Path(path).open("rb", buffering=0)) as file:
        key = ""
        try:
            while key := _key(file):
                start = file.tell()
                binary = file.read(2) == b"\0B"
                file.seek(start)
                yield key, read_matrix_or_vector(file) if binary else _text_matrix(file)
        except (ValueError, AssertionError, struct.error) as error:
            raise InputError(
                f"{path}: not a Kaldi archive of float matrices, or cut off (at {key!r:.60}: "
                f"{str(error) or 'bad header':.80})"
            ) from error


def _key(file: _Bounded) -> str:
    key = bytearray()
    while (byte := file.read(1)) and not (key and byte.isspace()):
        if not byte.isspace():
            key += byte
        if len(key) > _MAX_KEY:
            raise ValueError("no key")
    return key.decode()


def _text_matrix(file: _Bounded) -> npt.NDArray[np.floating]:
    before, bracket, first = file.readline().partition(b"[")
    if before.strip() or not bracket:
        raise ValueError("the entry is no matrix")
    rows = [first]
    while not rows[-1].rstrip().endswith(b"]"):
        rows.append(file.readline())
        if not rows[-1]:
            raise ValueError("no closing bracket")
    values = [cells for row in rows if (cells := row.replace(b"]", b" ").split())]
    return np.array(values, dtype=np.float32) if values else np.zeros((0, 0), np.float32)
