"""Whatever array a user has, as the core reads it."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from lmdecode.emissions.padding import items_first, unpadded
from lmdecode.emissions.sparse import SparseEmissions, holds_probabilities, unsound_frame
from lmdecode.errors import InputError
from lmdecode.text.alphabet import Alphabet, seems_blank

Matrix = npt.NDArray[np.floating]
Emissions = Matrix | SparseEmissions
_NATIVE = (np.dtype(np.float32), np.dtype(np.float16))


class Tensor(Protocol):
    """That of torch, which is never imported."""

    def detach(self) -> "Tensor": ...


EmissionsLike = npt.ArrayLike | Tensor | SparseEmissions
"""A (frames, labels) matrix of logits, log-probabilities or probabilities."""
BatchLike = EmissionsLike | Iterable[EmissionsLike]
"""A list of those, or one padded (items, frames, labels) array."""


def _as_array(emissions: Any) -> npt.NDArray[Any]:
    if hasattr(emissions, "detach"):
        tensor = emissions.detach().cpu()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    try:
        return np.asarray(emissions)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"emissions are not a matrix of numbers ({error})") from error


def as_matrix(emissions: Any, alphabet: Alphabet) -> Matrix:
    """Float16 or float32, a column a piece of the alphabet, with contiguous rows."""
    matrix = emissions if type(emissions) is np.ndarray else _as_array(emissions)
    width = len(alphabet.pieces)
    if matrix.ndim != 2:
        if matrix.shape == (0,):
            return np.empty((0, width), np.float32)
        if matrix.ndim != 3 or 1 not in matrix.shape[:2]:
            hint = "; decode_batch takes a batch" if matrix.ndim == 3 else ""
            raise InputError(f"emissions have the shape {matrix.shape}, not (frames, labels){hint}")
        matrix = matrix[0] if len(matrix) == 1 else matrix[:, 0]
    if matrix.dtype not in _NATIVE:
        if matrix.dtype.kind not in "fiu":
            raise InputError(f"emissions are of type {matrix.dtype}, not numbers")
        with np.errstate(over="ignore", under="ignore"):
            matrix = matrix.astype(np.float32)
    frames, matrix = len(matrix), unpadded(matrix)
    if matrix.shape[1] != width:
        if frames == width and abs(matrix.shape[1] - width) > 2:
            raise InputError(
                f"emissions have {matrix.shape[1]} columns but there are {len(alphabet.labels)} labels; "
                "if they are (labels, frames), transpose them"
            )
        alphabet.check_columns(matrix.shape[1])
        absent = 0 if holds_probabilities(matrix) else -np.inf
        matrix = np.pad(matrix, ((0, 0), (0, width - matrix.shape[1])), constant_values=absent)
    if alphabet.blank == len(alphabet.labels) and not alphabet.blank_given and seems_blank(matrix, 0):
        warnings.warn(
            "no label is the blank, so it is taken to be the last column, but column 0 behaves like it; "
            'if the labels lack their first blank, as those of PaddleOCR do, pass ["", *labels]',
            stacklevel=4,
        )
    return matrix if matrix.strides[1] == matrix.itemsize else np.ascontiguousarray(matrix)


def logarithm(probabilities: Matrix) -> Matrix:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(probabilities, dtype=np.float32)


def as_logits(emissions: Any, alphabet: Alphabet) -> Emissions:
    """Sparse emissions stay sparse."""
    if isinstance(emissions, SparseEmissions):
        if emissions.width == len(alphabet.pieces):
            return emissions
        alphabet.check_columns(emissions.width)
        return replace(emissions, width=len(alphabet.pieces))
    matrix = as_matrix(emissions, alphabet)
    return logarithm(matrix) if holds_probabilities(matrix) else matrix


def as_batch(batch: Any, lengths: Any, alphabet: Alphabet) -> list[Emissions]:
    """The items of a list or of a padded array, cut to their lengths."""
    if getattr(batch, "ndim", 3) == 2:
        raise InputError(
            f"a batch is a list or (items, frames, labels), not {tuple(batch.shape)}; use decode"
        )
    given = None if lengths is None else _as_array(lengths).ravel().tolist()
    array = _as_array(batch) if hasattr(batch, "detach") else batch
    items = list(items_first(array, None if given is None else len(given)))
    cuts: Sequence[Any] = [None] * len(items) if given is None else given
    if len(cuts) != len(items):
        raise InputError(f"there are {len(cuts)} lengths for {len(items)} items")
    matrices = []
    for index, (item, cut) in enumerate(zip(items, cuts, strict=True)):
        try:
            if cut is not None and not (0 <= cut <= len(item) and cut == int(cut)):
                raise InputError(f"its length is {cut!r}, but it has {len(item)} frames")
            matrices.append(as_logits(item if cut is None else item[: int(cut)], alphabet))
        except InputError as error:
            raise InputError(f"item {index}: {error}") from None
    return matrices


def log_softmax(logits: Emissions) -> npt.NDArray[np.float32]:
    values = np.array(logits, np.float32)
    best = values.max(1, keepdims=True)
    if not np.isfinite(best).all():
        raise unsound_frame(int(np.isfinite(best).argmin()))
    values -= best
    values -= np.log(np.exp(values).sum(1, keepdims=True))
    return values
