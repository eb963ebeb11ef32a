"""Comparing with stored fingerprints. Journals of version 1 and early emissions hold samples of files."""

import json
import pickle
import zlib
from collections.abc import Iterator, Mapping

from lmdecode.datasets.fingerprints import PIECE_BYTES, PIECES, digest, file_fingerprint, option_fingerprints
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.records import Document

_WHOLE_BYTES = PIECES * PIECE_BYTES
_SAMPLED_VALUES = 1 << 16


def is_other_input(stored: str | None, document: Document) -> bool:
    """Whether an unread document with its fingerprint is known to differ from what `stored` was taken of."""
    if stored is None or document.fingerprint in (None, stored):
        return False
    return stored not in _sampled(document)


def changed_options(stored: Mapping[str, object], options: Mapping[str, object]) -> list[str]:
    """The names of the options whose fingerprints are not the `stored` ones."""
    names = sorted({*stored, *options})
    for whole_up_to in ({}, {"whole_up_to": _WHOLE_BYTES}):
        differing = {name: options.get(name) for name in names}
        now = json.loads(json.dumps(option_fingerprints(differing, **whole_up_to)))
        names = [name for name in names if stored.get(name) != now[name]]
    return names


def _sampled(document: Document) -> Iterator[str]:
    if document.segments or (item := document.item) is None:
        samples: list[object] = [document.context] if document.context else []
        for matrix in (part.emissions for part in document.segments if part.emissions is not None):
            values = matrix.logprobs if isinstance(matrix, SparseEmissions) else matrix
            samples.append(
                (matrix.shape, zlib.crc32(values[:: 1 + values.size // _SAMPLED_VALUES].tobytes()))
            )
        yield digest(repr(samples).encode())
        return
    in_memory = item.data is not None
    content = digest(pickle.dumps(item.data, 5)) if in_memory else file_fingerprint(item.file, _WHOLE_BYTES)
    page = item.page if item.whole else None
    alone = digest(repr((content, item.offset, item.duration, item.channel, page)).encode())
    yield digest(repr((alone, item.context)).encode()) if item.context else alone
