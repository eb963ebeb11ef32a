"""Emissions in the files of other tools: NumPy's arrays and Kaldi's archives."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import numpy.typing as npt

from lmdecode.emissions.kaldi import read_ark
from lmdecode.errors import InputError
from lmdecode.storage.files import reading

EMISSIONS_SUFFIXES = {".npy", ".npz", ".ark"}

_Array = npt.NDArray[np.floating]


def read_matrices(path: Path, name: str | None = None) -> Iterator[tuple[str, _Array | InputError]]:
    """Each matrix with its id, one in memory at a time, or what is wrong with it. `name` is a .npy's id."""
    for key, matrix in read_ark(path) if path.suffix.lower() == ".ark" else _read_arrays(path, name):
        if matrix.dtype.kind != "f" or matrix.ndim not in (2, 3):
            found = f"{path}: {key!r} is an array of {matrix.dtype} with the shape {matrix.shape}"
            yield key, InputError(f"{found}; emissions are floats with the shape (frames, labels)")
        elif _count(matrix) == 1:
            yield key, matrix.reshape(math.prod(matrix.shape[:-1]), matrix.shape[-1])
        else:
            if len(matrix) > matrix.shape[1]:
                warnings.warn(
                    f"{path}: {key!r} is read as {len(matrix)} items of {matrix.shape[1]} frames; if it is "
                    "time-major, (frames, items, labels), save it with its first two axes swapped",
                    stacklevel=2,
                )
            yield from ((f"{key}-{index}", row) for index, row in enumerate(matrix))


def count_matrices(path: Path) -> int | None:
    """How many `read_matrices` gives, where that is quick to tell."""
    if path.suffix.lower() == ".ark":
        return None
    with reading_arrays(path):
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return _count(content)
        with content:
            return len(content.files)


def _count(array: _Array) -> int:
    """The matrices in an array. (frames, 1, labels) is one, as PyTorch's recurrent layers give it."""
    return len(array) if array.ndim == 3 and array.shape[1] != 1 else 1


@contextmanager
def reading_arrays(path: Path) -> Iterator[None]:
    try:
        with reading(path):
            yield
    except InputError:
        raise
    except Exception as error:  # NumPy passes on the errors of zipfile, zlib and Python's own parser
        raise InputError(
            f"{path}: damaged, or not emissions ({str(error).split('. ')[0]:.100}); "
            "save float arrays with numpy.save or numpy.savez"
        ) from error


def _read_arrays(path: Path, name: str | None) -> Iterator[tuple[str, _Array]]:
    with reading_arrays(path):
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            yield name or path.stem, np.array(content)
            return
        with content:
            for key in content.files:
                yield key, np.asarray(content[key])
