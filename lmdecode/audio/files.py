"""Opening a file of sound with FFmpeg, and choosing its sound track."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, TYPE_CHECKING

import numpy as np

from lmdecode.audio.containers import Part, open_container
from lmdecode.audio.ogg import ogg_links
from lmdecode.audio.track import FileTrack
from lmdecode.errors import InputError

if TYPE_CHECKING:
    from av.container import InputContainer

logger = logging.getLogger(__name__)

_SILENCE = 0.001
"""A track whose samples all stay below this, which is -60 dB, holds only dither or an open input's hiss."""


@contextmanager
def open_tracks(file: IO[bytes], name: object, *, announce: bool = False) -> Iterator[Iterator[FileTrack]]:
    """The parts of a file that play one after another. Only a chained Ogg file has several.

    With `announce`, a warning says if sound tracks are left unread.
    """

    def tracks() -> Generator[FileTrack, None, None]:
        for start, end, whole in ogg_links(file):
            part = Part(file, start, end)
            with open_container(part.copy(), name) as container:
                indexes = _sound_tracks(container, name)
                index = _first_with_sound(part, indexes, name) if len(indexes) > 1 else indexes[0]
                if announce and index != indexes[-1]:
                    _announce_unread(indexes, index, name)
                yield FileTrack(container, index, name, part, whole=whole)

    with closing(tracks()) as opened:
        yield opened


@contextmanager
def open_pipe(pipe: IO[bytes], name: object) -> Iterator[FileTrack]:
    """The default sound track of a file that is decoded as it arrives."""
    with open_container(pipe, name) as container:
        indexes = _sound_tracks(container, name)
        if len(indexes) > 1:
            _announce_unread(indexes, indexes[0], name)
        yield FileTrack(container, indexes[0], name, None)


def _sound_tracks(container: "InputContainer", name: object) -> list[int]:
    """The indexes of the streams of sound, the default one first."""
    if not container.streams.audio:
        raise InputError(f"{name}: has no sound track, so there is no audio to transcribe")
    indexes = [stream.index for stream in container.streams.audio if stream.codec_context is not None]
    if not indexes:
        raise InputError(f"{name}: its sound track has a codec that FFmpeg cannot decode")
    best = container.streams.best("audio")
    return sorted(indexes, key=lambda index: best is None or index != best.index)


def _first_with_sound(file: Part, indexes: list[int], name: object) -> int:
    """Screen recorders and cameras write a track for each input, whether or not anything is plugged in."""
    for index in indexes:
        with open_container(file.copy(), name) as container, suppress(InputError):
            blocks = FileTrack(container, index, name, file).frames(0)
            if any(np.abs(block.samples).max(initial=0) > _SILENCE for block in blocks):
                return index
    return indexes[0]


def _announce_unread(indexes: list[int], chosen: int, name: object) -> None:
    logger.warning(
        "%s: only sound track %d of %d is read; to transcribe another, save it as a file of its own",
        *(name, sorted(indexes).index(chosen) + 1, len(indexes)),
    )
