"""Damaged stretches in formats that have no time stamps, where FFmpeg closes the hole without a word."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

from lmdecode.audio.headers import id3_size, read_at

if TYPE_CHECKING:
    from av import Packet

_SMALLEST_HOLE = 256
"""In bytes. Less than this between two packets is the container's own."""
# FFmpeg hands over whatever is no frame together with the next frame, so a larger packet holds damage.
_LARGEST_FRAME = {"mp1": 1024, "mp2": 1792, "mp3": 1536, "ac3": 4096, "eac3": 4096}
# What belongs between frames: the tags of joined MP3s, and an AVI's padding, indexes and other tracks.
_NO_DAMAGE = re.compile(rb"ID3[\2-\4]|TAG|LYRICS|JUNK|LIST|RIFF|idx1|ix\d\d|\d\d(?:d[bc]|wb|tx)")
_ID3V1_BYTES = 128
_SEARCHED_BYTES = 2048
_TELLING_BYTES = 32
"""So many of a frame's first bytes tell it from whatever lies before it."""


def with_lost_bytes(
    packets: Iterable["Packet"], index: int, form: str, codec: str, file: IO[bytes]
) -> Iterator[tuple["Packet", int]]:
    """Each packet, with the bytes of damage that lie before it if it is of the stream `index`."""

    def damage(start: int, count: int) -> int:
        if count < _SMALLEST_HOLE or _NO_DAMAGE.search(read_at(file, start, min(count, _SEARCHED_BYTES))):
            return 0
        return count

    largest, end, tag_end, lost = _LARGEST_FRAME.get(codec), None, 0, 0
    for packet in packets:
        ours = packet.stream_index == index
        start = end if packet.pos is None else packet.pos
        if start is not None and packet.size:
            head = bytes(memoryview(packet)[:_TELLING_BYTES])
            if form == "aac":  # its packets are placed as if nothing lay between them
                start = _find(file, head, end or start)
            elif form == "mp3" and head[0] != 0xFF:  # a cover picture in a tag may pass for many packets
                tag_end = max(tag_end, _end_of_tag(file, start))
            if end is not None and start > end:
                lost += damage(end, start - end)
            if ours and largest and packet.size > largest and start >= tag_end:
                lost += damage(start, packet.size)
            end = max(end or 0, start + packet.size)
        yield packet, lost if ours else 0
        lost = 0 if ours else lost


def _end_of_tag(file: IO[bytes], start: int) -> int:
    """Where an ID3 tag ends that begins at `start`, or after the short tag that closes the file before."""
    for begin in (start, start + _ID3V1_BYTES):
        if size := id3_size(file, begin):
            return begin + size
    return 0


def _find(file: IO[bytes], content: bytes, start: int) -> int:
    position = start
    while len(window := read_at(file, position, _SEARCHED_BYTES)) > len(content):
        if (found := window.find(content)) >= 0:
            return position + found
        position += len(window) - len(content)
    return start
