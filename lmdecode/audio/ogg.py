"""The links of a chained Ogg file, of which libsndfile reads only the first."""

import io
from collections.abc import Iterator
from typing import IO, Any

# From RFC 3533: a page's header ends with the number of its segments, and their sizes follow.
_MAGIC, _HEADER, _FLAGS = b"OggS", 27, 5
_BEGINS = 2


def ogg_links(file: IO[bytes]) -> Iterator[tuple[IO[bytes], bool]]:
    """Each link as a file, and whether it is whole. A file of another format is its own only link."""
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
    file.seek(0)
    for start, end in zip(starts, [*starts[1:], size], strict=True):
        part = file if len(starts) == 1 else io.BufferedReader(_Part(file, start, end))
        yield part, end < size or position <= size


class _Part(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._position)
        data = self._file.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
