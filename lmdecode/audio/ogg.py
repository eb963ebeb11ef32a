"""The links of a chained Ogg file, which FFmpeg cannot play through if their rates differ."""

import io
from collections.abc import Iterator
from typing import IO

# From RFC 3533: a page's header ends with the number of its segments, and their sizes follow.
_MAGIC, _HEADER, _FLAGS = b"OggS", 27, 5
_BEGINS = 2


def ogg_links(file: IO[bytes]) -> Iterator[tuple[int, int, bool]]:
    """Each link's start and end in bytes, and whether it is whole. A file of another format is one link."""
    size = file.seek(0, io.SEEK_END)
    starts, position, flags = [0], 0, _BEGINS
    while position < size:
        file.seek(position)
        header = file.read(_HEADER)
        if header[:4] != _MAGIC:
            break
        header = header.ljust(_HEADER, b"\0")
        if header[_FLAGS] & _BEGINS and not flags & _BEGINS:
            starts.append(position)
        flags = header[_FLAGS]
        position += _HEADER + header[-1] + sum(file.read(header[-1]))
    for start, end in zip(starts, [*starts[1:], size], strict=True):
        yield start, end, end < size or position <= size
