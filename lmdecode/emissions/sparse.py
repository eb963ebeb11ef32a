"""Emissions over thousands of labels, without the columns that are near zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError

Floats = npt.NDArray[np.float32]
# Rows are thinned in blocks that fit the cache, whatever the length of the input.
_BLOCK_CELLS = 1 << 19
_LEAST_REST = 1e-9


@dataclass(frozen=True, eq=False)
class SparseEmissions:
    """The likeliest labels of each frame, as compressed sparse rows. It serves wherever a matrix does.

    The search tries only the labels that are kept. `align` and `numpy.asarray` give each of the others the
    frame's `rest`. Like a matrix it has a `shape` and a length, and is sliced by frames.
    """

    starts: npt.NDArray[np.int64]
    """Frame t has the entries from `starts[t]` to `starts[t + 1]`, at least one."""
    columns: npt.NDArray[np.uint32]
    """The label of each entry, rising within a frame."""
    logprobs: Floats
    rest: Floats
    """For each frame, the log of the mean probability of the labels that are left out."""
    width: int
    """The number of labels."""

    ndim = 2

    def __post_init__(self) -> None:
        kinds = {"starts": np.int64, "columns": np.uint32, "logprobs": np.float32, "rest": np.float32}
        for name, kind in kinds.items():
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), kind))
        object.__setattr__(self, "width", int(self.width))
        if fault := self._fault():
            raise InputError(f"these are not sparse emissions: {fault}")

    def _fault(self) -> str | None:
        starts, columns = self.starts, self.columns
        if starts.shape != (self.rest.size + 1,) or starts[0] != 0 or (starts[1:] <= starts[:-1]).any():
            return "`starts` must rise from 0, and have one number more than `rest`"
        if not columns.shape == self.logprobs.shape == (starts[-1],):
            return f"`columns` and `logprobs` must have {starts[-1]} numbers each"
        falls = columns[1:] <= columns[:-1]
        falls[starts[1:-1] - 1] = False
        if falls.any() or (columns >= self.width).any():
            return f"the columns of a frame must rise, and stay below {self.width}"
        if not (np.isfinite(self.logprobs).all() and (self.rest < np.inf).all()):
            return "a log-probability is NaN or infinite"
        return None

    @classmethod
    def from_dense(cls, emissions: npt.ArrayLike, threshold: float = 12.0, most: int = 64) -> Self:
        """Keep, of each frame, the labels within `threshold` nats of its best, and at most `most` of them.

        `emissions` are (frames, labels) logits, log-probabilities or probabilities.
        """
        matrix = np.asarray(emissions)
        if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "fiu":
            raise InputError(f"emissions have the shape {matrix.shape}, not (frames, labels) of numbers")
        if not (threshold >= 0 and most >= 1):
            raise InputError(f"threshold is nats from 0 up and most at least 1, not {threshold} and {most}")
        width, linear = matrix.shape[1], holds_probabilities(matrix)
        step = max(_BLOCK_CELLS // width, 1)
        blocks = []
        for first in range(0, max(len(matrix), 1), step):
            block = matrix[first : first + step].astype(np.float32, copy=False)
            best = block.max(1, keepdims=True)
            if not (sound := np.isfinite(best) & ((best > 0) | (not linear))).all():
                raise unsound_frame(first + int(sound.argmin()))
            blocks.append(cls(*_thinned(block / best if linear else np.exp(block - best), threshold, most)))
        return cls.concatenate(blocks)

    @classmethod
    def concatenate(cls, parts: Sequence["SparseEmissions"]) -> Self:
        """The frames of one after those of another."""
        if len({part.width for part in parts}) != 1:
            raise InputError("to be joined, emissions must have one number of labels")
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        columns, logprobs, rest = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("columns", "logprobs", "rest")
        )
        return cls(counts.cumsum(), columns, logprobs, rest, parts[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.columns.nbytes + self.logprobs.nbytes + self.rest.nbytes

    @property
    def frames(self) -> npt.NDArray[np.int64]:
        """The frame of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def __len__(self) -> int:
        return len(self.rest)

    def __getitem__(self, frames: slice) -> Self:
        if not isinstance(frames, slice):
            raise TypeError("sparse emissions are sliced by frames; take() gives columns")
        chosen = np.arange(*frames.indices(len(self)))
        firsts = self.starts[chosen]
        counts = self.starts[chosen + 1] - firsts
        starts = np.concatenate([[0], counts.cumsum()])
        entries = np.repeat(firsts - starts[:-1], counts) + np.arange(starts[-1])
        return type(self)(
            starts, self.columns[entries], self.logprobs[entries], self.rest[chosen], self.width
        )

    def best(self) -> tuple[npt.NDArray[np.int64], Floats]:
        """The likeliest label of each frame, and its log-probability."""
        entries = np.lexsort((-self.logprobs, self.frames))[self.starts[:-1]]
        return self.columns[entries].astype(np.int64), self.logprobs[entries]

    def take(self, columns: npt.ArrayLike) -> Floats:
        """The (frames, len(columns)) log-probabilities of some labels."""
        wanted, order = np.unique(columns, return_inverse=True)
        matrix = np.repeat(self.rest[:, None], len(wanted), 1)
        kept = np.isin(self.columns, wanted)
        matrix[self.frames[kept], np.searchsorted(wanted, self.columns[kept])] = self.logprobs[kept]
        return matrix.take(order, 1)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        matrix = np.repeat(self.rest[:, None], self.width, 1)
        matrix[self.frames, self.columns] = self.logprobs
        return matrix.astype(dtype or np.float32, copy=False)

    def __repr__(self) -> str:
        return f"SparseEmissions({len(self)} frames, {self.width} labels, {len(self.columns)} kept)"


def holds_probabilities(matrix: npt.NDArray[Any]) -> bool:
    # NaN compares false throughout, so a damaged frame is found later, by number.
    if not matrix.size or matrix.item(0) < 0 or matrix.item(-1) < 0 or (matrix < 0).any():
        return False
    totals = matrix.sum(1, dtype=np.float32)
    return bool((totals > 0.9).any()) and not ((abs(totals - 1) > 0.05) & (totals != 0)).any()


def unsound_frame(frame: int) -> InputError:
    return InputError(
        f"frame {frame} holds NaN or +inf, or is -inf for every label; did the recogniser overflow?"
    )


def _thinned(ratios: Floats, threshold: float, most: int) -> tuple[Any, ...]:
    """The fields for rows of probabilities that are scaled to a maximum of 1."""
    count, width = ratios.shape
    kept = ratios >= max(np.exp(-threshold), np.finfo(np.float32).tiny)
    frames, columns = np.divmod(np.flatnonzero(kept), width)
    counts = np.bincount(frames, minlength=count)
    if (crowded := np.flatnonzero(counts > most)).size:
        likeliest = np.argpartition(ratios[crowded], -most, axis=1)[:, -most:]
        kept[crowded] = False
        kept[crowded[:, None], likeliest] = True
        frames, columns = np.divmod(np.flatnonzero(kept), width)
        counts[crowded] = most
    values, totals = ratios[frames, columns], ratios.sum(1)
    left = np.maximum(1 - np.bincount(frames, values, count) / totals, _LEAST_REST)
    rest = np.log(left / np.maximum(width - counts, 1))
    return np.concatenate([[0], counts.cumsum()]), columns, np.log(values / totals[frames]), rest, width
