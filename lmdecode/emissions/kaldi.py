"""Kaldi's archives of matrices, as Kaldi and PyLaia write them.

An entry is a key, a space, and a matrix: in text between brackets, or after "\\0B" in binary. A binary one
starts with a token that names its kind. Kaldi's `kaldi-matrix.cc` and `compressed-matrix.h` define these.
"""

import math
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, reading

_MAX_KEY = 4096  # bytes
_BINARY = b"\0B"
_PLAIN = {"FM": ("<f4", 2), "DM": ("<f8", 2), "FV": ("<f4", 1), "DV": ("<f8", 1)}
"""The type of the values, and the number of dimensions."""
_EVENLY_COMPRESSED = {"CM2": "<u2", "CM3": "u1"}
_COMPRESSED_BY_COLUMN = "CM"
_PERCENTILE_BYTES = (0, 64, 192, 255)
"""The bytes that stand for a column's least value, its lower and upper quartiles, and its greatest value."""


def read_ark(path: StrPath) -> Iterator[tuple[str, npt.NDArray[np.floating]]]:
    """The keys and matrices of a binary or text archive."""
    with reading(path), Path(path).open("rb") as file:
        key = ""
        try:
            while key := _token(file):
                start = file.tell()
                if file.read(len(_BINARY)) == _BINARY:
                    yield key, _binary_matrix(file)
                else:
                    file.seek(start)
                    yield key, _text_matrix(file)
        except (ValueError, struct.error) as error:
            raise InputError(
                f"{path}: not a Kaldi archive of float matrices, or cut off (at {key!r:.60}: {error!s:.80})"
            ) from error


def _token(file: BinaryIO) -> str:
    key = bytearray()
    while (byte := file.read(1)) and not (key and byte.isspace()):
        if not byte.isspace():
            key += byte
        if len(key) > _MAX_KEY:
            raise ValueError("a key or token has no end")
    return key.decode()


def _text_matrix(file: BinaryIO) -> npt.NDArray[np.floating]:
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


def _binary_matrix(file: BinaryIO) -> npt.NDArray[np.floating]:
    kind = _token(file)
    if kind in _PLAIN:
        values, dimensions = _PLAIN[kind]
        return _array(file, values, [_size(file) for _ in range(dimensions)])
    if kind != _COMPRESSED_BY_COLUMN and kind not in _EVENLY_COMPRESSED:
        raise ValueError(f"the entry is of the kind {kind!r}")
    least, span, rows, columns = struct.unpack("<ffii", file.read(16))
    if not (math.isfinite(least) and math.isfinite(span)):
        raise ValueError("the range of its values is not finite")
    if columns == 0:
        # Kaldi writes the header of an empty matrix with a fifth number, which is zero too.
        if (following := file.read(4)) != bytes(4):
            file.seek(-len(following), os.SEEK_CUR)
        return np.zeros((0, 0), np.float32)

    def spread(steps: np.ndarray) -> np.ndarray:
        return least + span * (steps / np.iinfo(steps.dtype).max)

    if kind in _EVENLY_COMPRESSED:
        return spread(_array(file, _EVENLY_COMPRESSED[kind], [rows, columns])).astype(np.float32)
    percentiles = spread(_array(file, "<u2", [columns, len(_PERCENTILE_BYTES)]))
    steps = _array(file, "u1", [columns, rows])
    matrix = np.empty((rows, columns), np.float32)
    for column in range(columns):
        matrix[:, column] = np.interp(steps[column], _PERCENTILE_BYTES, percentiles[column])
    return matrix


def _size(file: BinaryIO) -> int:
    """An integer comes after a byte that gives its length."""
    length, size = struct.unpack("<bi", file.read(5))
    if length != 4:
        raise ValueError("a size is not a 32-bit integer")
    return size


def _array(file: BinaryIO, values: str, shape: list[int]) -> np.ndarray:
    """A damaged size allocates nothing."""
    size = math.prod(shape) * np.dtype(values).itemsize
    if min(shape) < 0 or size > os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError("a matrix is larger than the rest of the file")
    return np.frombuffer(file.read(size), values).reshape(shape).copy()
