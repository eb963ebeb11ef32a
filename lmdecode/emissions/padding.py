"""The two ways in which a padded array differs from a list of matrices: frames of padding, and time first."""

import warnings
from typing import Any

import numpy as np
import numpy.typing as npt

_FILLERS = (0, -100)
"""What `pad_sequence` and `numpy.pad` fill with, and what transformers does."""
_LARGEST_BATCH = 128
"""Up to this many rows along the second axis may well be items and not frames."""


def unpadded(matrix: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """Without the frames at the end that hold one filler throughout. Any text would fit those."""
    if not matrix.size or (filler := matrix.item(-1)) not in _FILLERS or (matrix[-1] != filler).any():
        return matrix
    real = np.flatnonzero((matrix != filler).any(1))
    return matrix[: real[-1] + 1] if len(real) else matrix


def items_first(batch: Any, lengths: int | None) -> Any:
    """A (frames, items, labels) array as (items, frames, labels), where the number of `lengths` shows it."""
    if getattr(batch, "ndim", None) != 3:
        return batch
    first, second, _ = batch.shape
    if first != second == lengths:
        return batch.swapaxes(0, 1)
    if lengths is None and first > second and 0 < second <= _LARGEST_BATCH:
        warnings.warn(
            f"the batch is read as {first} items of {second} frames; if it is time-major, (frames, items, "
            "labels), swap its first two axes or give its lengths",
            stacklevel=5,
        )
    return batch
