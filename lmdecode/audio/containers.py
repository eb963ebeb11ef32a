"""Handing a file to FFmpeg."""

import io
import os
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any

from lmdecode.audio.headers import is_wav, outgrows_header, stated_end
from lmdecode.errors import InputError, needs_extra

if TYPE_CHECKING:
    from av.container import InputContainer


class Part(io.RawIOBase, IO[bytes]):  # type: ignore[misc]
    """A range of a file's bytes, with a position of its own. It has no name to tell its format by."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._position = file, start, 0
        self.size = end - start

    def copy(self) -> "Part":
        return Part(self._file, self._start, self._start + self.size)

    def identity(self) -> tuple[int, ...] | None:
        """Equal for the same part of the same unchanged file on disk. None in memory."""
        if isinstance(self._file, io.BytesIO):
            return None
        status = os.fstat(self._file.fileno())
        return status.st_dev, status.st_ino, status.st_ctime_ns, status.st_size, self._start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self.size)[whence] + offset)
        return self._position

    def read(self, count: int = -1) -> bytes:
        left = max(0, self.size - self._position)
        self._file.seek(self._start + self.size - left)
        data = self._file.read(left if count < 0 else min(count, left))
        self._position += len(data)
        return data


def open_container(file: IO[bytes], name: object) -> "InputContainer":
    """Any format of FFmpeg's, told from the content. Anything but a `Part` is decoded as it arrives."""
    with needs_extra("speech", "reading audio"):
        import av

    # A playlist names other files and addresses, and with no protocol allowed FFmpeg opens none of them.
    options = {"protocol_whitelist": "none"}
    source: Any
    if isinstance(file, Part):
        if is_wav(file):
            options["max_probe_packets"] = "1"  # else most of the time goes on looking for DTS in the samples
            options["ignore_length"] = str(int(outgrows_header(file, stated_end(file))))
        file.seek(0)
        source = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    else:
        options |= {"probesize": "4096", "analyzeduration": "1"}
        source = SimpleNamespace(read=getattr(file, "read1", file.read))
    try:
        return av.open(source, "r", container_options=options, metadata_errors="replace")
    except (av.FFmpegError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{name}: cannot read it as audio ({cause}); it is cut short, damaged, or not a recording"
        ) from error
