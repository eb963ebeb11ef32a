"""Emissions as a collection keeps them: pruned, and at a byte for each probability.

    bytes                   field
    1                       the format, which is 1
    4 x 3                   the number of frames, the number of labels, and the blank's column
    frames                  how many entries each frame has; the blank is not one of them
    frames                  the blank's cost
    frames                  the cost of all the labels that are left out, together
    entries                 each entry's cost, frame by frame
    entries x 1, 2 or 4     each entry's label, rising within a frame, as narrow as the labels allow
    4                       the CRC-32 of all the above

Numbers are unsigned and little-endian. A cost c stands for the log-probability -(c / 64)², which is finest
for the likely labels, on which confidences depend. `core/spotting/packed.h` reads the same bytes.
"""

import struct
import zlib

import numpy as np
import numpy.typing as npt

from lmdecode.emissions.sparse import Floats, SparseEmissions
from lmdecode.errors import InputError
from lmdecode.text.alphabet import MAX_LABELS

FORMAT = 1
_HEADER, _CHECKSUM = struct.Struct("<BIII"), struct.Struct("<I")
_COST_SCALE = 64
_LOGPROBS = -np.square(np.arange(256, dtype=np.float32) / _COST_SCALE)
# A label is kept down to this log-probability, which is further than a beam search goes.
_FLOOR = -12.0
# Unlikely labels are dropped, the least likely first, until a frame has this many bytes on average.
_BYTES_PER_FRAME = 14
# Labels down to this log-probability may change the transcript, so they get more room: at 50 frames a second,
# up to 9 MB an hour.
_NEEDED, _MOST_BYTES_PER_FRAME = -5.0, 50
_FIXED_BYTES_PER_FRAME = 3


def pack(emissions: npt.ArrayLike | SparseEmissions, blank: int) -> bytes:
    """`emissions` are (frames, labels) logits, log-probabilities or probabilities, or are sparse."""
    sparse = emissions if isinstance(emissions, SparseEmissions) else SparseEmissions.from_dense(emissions)
    length, width = sparse.shape
    if not 0 <= blank < width <= MAX_LABELS + 1:
        raise InputError(f"emissions of {width:,} columns with the blank at {blank} cannot be packed")
    label_type = _label_type(width)
    frames, costs, is_blank = sparse.frames, _costs(sparse.logprobs), sparse.columns == blank
    limit = _highest_cost(costs[~is_blank], length, entry_size=1 + label_type.itemsize)
    kept = _chosen(frames, costs, ~is_blank, limit)

    blanks = sparse.rest.copy()
    blanks[frames[is_blank]] = sparse.logprobs[is_blank]
    unlisted = width - 1 - np.bincount(frames[~is_blank], minlength=length)
    dropped = ~kept & ~is_blank
    left = np.exp(sparse.rest) * unlisted + np.bincount(
        frames[dropped], np.exp(sparse.logprobs[dropped]), length
    )
    parts = [
        np.bincount(frames[kept], minlength=length).astype(np.uint8),
        _costs(blanks),
        _costs(np.log(np.maximum(left, np.finfo(np.float32).tiny))),
        costs[kept],
        sparse.columns[kept].astype(label_type),
    ]
    body = _HEADER.pack(FORMAT, length, width, blank) + b"".join(part.tobytes() for part in parts)
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(packed: bytes) -> SparseEmissions:
    """The emissions that `pack` was given, as log-probabilities. Every frame has an entry for the blank."""
    length, width, blank = read_header(packed)
    body = memoryview(packed)[: -_CHECKSUM.size]
    if _CHECKSUM.unpack(packed[-_CHECKSUM.size :]) != (zlib.crc32(body),):
        raise _damaged("their checksum is wrong")
    data = np.frombuffer(body, np.uint8, offset=_HEADER.size)
    fixed, entries = np.split(data, [_FIXED_BYTES_PER_FRAME * length])
    counts, blanks, left = fixed.reshape(_FIXED_BYTES_PER_FRAME, length)
    label_type, count = _label_type(width), int(counts.sum())
    if len(entries) != count * (1 + label_type.itemsize):
        raise _damaged("their length is wrong")
    labels = entries[count:].view(label_type)

    frames = np.repeat(np.arange(length), counts)
    starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64) + np.arange(1, length + 1)])
    columns = np.full(count + length, blank, np.uint32)
    costs = np.repeat(blanks, np.diff(starts))
    places = np.arange(count) + frames + (labels > blank)
    columns[places], costs[places] = labels, entries[:count]
    rest = _LOGPROBS[left] - np.log(np.maximum(width - np.diff(starts), 1))
    try:
        return SparseEmissions(starts, columns, _LOGPROBS[costs], rest, width)
    except InputError:
        raise _damaged("their labels are out of order") from None


def read_header(packed: bytes) -> tuple[int, int, int]:
    """The number of frames, the number of labels and the blank's column, without unpacking."""
    if len(packed) < _HEADER.size + _CHECKSUM.size:
        raise _damaged("they are cut short")
    version, length, width, blank = _HEADER.unpack_from(packed)
    if version != FORMAT:
        raise _damaged(f"their format is {version}, which a newer lmdecode may have written")
    if _HEADER.size + _FIXED_BYTES_PER_FRAME * length + _CHECKSUM.size > len(packed):
        raise _damaged("they are cut short")
    if not blank < width <= MAX_LABELS + 1:
        raise _damaged(f"they claim {width:,} labels with the blank at {blank:,}")
    return length, width, blank


def _damaged(cause: str) -> InputError:
    return InputError(f"the stored emissions are damaged: {cause}")


def _label_type(width: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("u1" if width <= 1 << 8 else "<u2" if width <= 1 << 16 else "<u4")


def _costs(logprobs: Floats) -> npt.NDArray[np.uint8]:
    return np.rint(np.minimum(np.sqrt(np.maximum(-logprobs, 0)) * _COST_SCALE, 255)).astype(np.uint8)


def _highest_cost(costs: npt.NDArray[np.uint8], length: int, entry_size: int) -> int:
    """Up to which cost the entries of `length` frames are worth their room."""
    sizes = np.bincount(costs, minlength=256).cumsum() * entry_size + length * _FIXED_BYTES_PER_FRAME
    usual, most = (
        np.searchsorted(sizes, [length * _BYTES_PER_FRAME, length * _MOST_BYTES_PER_FRAME], "right") - 1
    )
    needed, floor = _costs(np.array([_NEEDED, _FLOOR], np.float32))
    return int(min(max(usual, needed), most, floor))


def _chosen(
    frames: npt.NDArray[np.int64], costs: npt.NDArray[np.uint8], wanted: npt.NDArray[np.bool_], limit: int
) -> npt.NDArray[np.bool_]:
    """The `wanted` entries that are within the limit or are their frame's best, and at most 255 a frame."""
    order = np.lexsort((costs, frames))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(frames, frames)
    return wanted & ((costs <= limit) | (ranks == 0)) & (ranks < 255)
