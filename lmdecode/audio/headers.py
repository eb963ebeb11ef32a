"""What a file's header says of its size, which FFmpeg replaces with the real size when the two differ."""

import io
import re
import struct
from typing import IO, NamedTuple


class _Chunks(NamedTuple):
    """A format that is a row of chunks, each with a name and a size in front."""

    first: int
    header: struct.Struct
    sound: bytes
    """The name of the chunk that holds the sound, or the first four bytes of its GUID."""
    alignment: int = 1
    size_counts_header: bool = False


_WAV = _Chunks(12, struct.Struct("<4sI"), b"data", 2)
_CHUNKED = {
    rb"RIFF....WAVE": _WAV,
    rb"RIFX....WAVE": _Chunks(12, struct.Struct(">4sI"), b"data", 2),
    rb"RIFF....AVI ": _Chunks(0, struct.Struct("<4sI"), b"RIFF", 2),
    rb"FORM....AIF": _Chunks(12, struct.Struct(">4sI"), b"SSND", 2),
    rb"caff": _Chunks(8, struct.Struct(">4sq"), b"data"),
    rb"riff": _Chunks(40, struct.Struct("<4s12xq"), b"data", 8, size_counts_header=True),  # Wave64
    rb"0&\xb2u": _Chunks(0, struct.Struct("<4s12xq"), b"6&\xb2u", size_counts_header=True),  # WMA and WMV
}
_MAX_CHUNKS = 1000
# A program that writes to a pipe cannot go back to the header, and leaves nearly the largest size that fits.
_PLACEHOLDERS = (range(0x7F00_0000, 0x8001_0000), range(0xFF00_0000, 1 << 32), range(1 << 48, 1 << 64))
# In an MP3's first frame: Xing's flags, frames and bytes, or Fraunhofer's version, delay, quality and bytes.
_MP3_SIZE = re.compile(rb"\xff.{,40}?(?:(?:Xing|Info)...[\x03\x07\x0b\x0f]....|VBRI......)(....)", re.DOTALL)
_TAG_OR_CHUNK = re.compile(rb"ID3|TAG|APET|(?!RIFF)[ -~]{4}...\0", re.DOTALL)
_ID3_HEADER = 10
_ZEROS = bytes(1024)
"""No compressed sound has so many in a row, but a download that stopped in a file of full size does."""


def read_at(file: IO[bytes], position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def is_wav(file: IO[bytes]) -> bool:
    return read_at(file, 8, 4) == b"WAVE"


def ends_in_zeros(file: IO[bytes], end: int) -> bool:
    return read_at(file, max(0, end - len(_ZEROS)), len(_ZEROS)) == _ZEROS


def id3_size(file: IO[bytes], position: int) -> int:
    """That of the tag at `position`, which it gives in the lower seven bits of four bytes. 0 for no tag."""
    header = read_at(file, position, _ID3_HEADER)
    if not header.startswith(b"ID3"):
        return 0
    return _ID3_HEADER + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))


def stated_end(file: IO[bytes]) -> int | None:
    """The byte at which the header says that the sound ends. None if it does not say."""
    head = read_at(file, 0, 28)
    if head[:4] in (b"RF64", b"BW64"):
        size = int.from_bytes(head[20:], "little")
        return size + 8 if _is_real(size) else None
    for magic, chunks in _CHUNKED.items():
        if re.match(magic, head, re.DOTALL):
            return _end_of_sound(file, chunks)
    return _end_of_mp3(file)


def outgrows_header(file: IO[bytes], end: int | None) -> bool:
    """Whether a WAV's samples go on past `end`, as when a recorder lost power or two files were joined."""
    if end is None or read_at(file, 0, 4) != b"RIFF" or file.seek(0, io.SEEK_END) < end + len(_ZEROS):
        return False
    following = read_at(file, end, 9)
    return not _TAG_OR_CHUNK.match(following.removeprefix(b"\0"))  # a chunk of odd size is padded


def _is_real(size: int) -> bool:
    return size > 0 and not any(size in placeholders for placeholders in _PLACEHOLDERS)


def _end_of_sound(file: IO[bytes], chunks: _Chunks) -> int | None:
    position, end, file_size = chunks.first, None, file.seek(0, io.SEEK_END)
    for _ in range(_MAX_CHUNKS):
        if position + chunks.header.size > file_size:
            break
        name, size = chunks.header.unpack(read_at(file, position, chunks.header.size))
        size -= chunks.header.size if chunks.size_counts_header else 0
        if size < 0 or (end and name != chunks.sound):  # a long AVI has several such chunks in a row
            break
        position += chunks.header.size + size
        if name == chunks.sound:
            if not _is_real(size):
                return None
            end = position
        position += -position % chunks.alignment
    return end


def _end_of_mp3(file: IO[bytes]) -> int | None:
    start = 0
    while tag := id3_size(file, start):
        start += tag
    header = _MP3_SIZE.match(read_at(file, start, 64))
    size = int.from_bytes(header[1], "big") if header else 0
    return start + size if size else None
