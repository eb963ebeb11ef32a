"""Loading a recording, and cutting it into stretches of speech."""

from collections.abc import Iterable, Iterator

import numpy as np

from lmdecode.errors import InputError
from lmdecode.inputs.records import Cutting, Excerpt, Item, Signal
from lmdecode.media.audio import audio_seconds, stream_audio

WHOLE_SECONDS = 36.0
"""A recording up to this long is run in one piece. The longest in LibriSpeech has 35 s."""


def seconds(item: Item) -> float:
    """The length of the item's stretch, found without decoding it."""
    rest = max(audio_seconds(item.source) - (item.offset or 0), 0)
    return rest if item.duration is None else min(rest, item.duration)


def cut_recording(item: Item, cutting: Cutting) -> Iterator[Excerpt]:
    rate, length = cutting.resolution, seconds(item)
    if item.offset and not length:
        raise InputError(f"{item.name}: the offset of {item.id!r}, {item.offset:g} s, is past its end")
    blocks = _stretch(stream_audio(item.source, rate), item, rate)
    signal = blocks if length > WHOLE_SECONDS else np.concatenate([np.zeros(0, np.float32), *blocks])
    yield Excerpt(item.id, signal, 1 / rate, item.offset or 0.0, text=item.text)


def _stretch(blocks: Iterable[Signal], item: Item, rate: int) -> Iterator[Signal]:
    start = round((item.offset or 0) * rate)
    end = None if item.duration is None else start + round(item.duration * rate)
    for block in blocks:
        if end is not None and end <= 0:
            break
        yield block[max(start, 0) : end]
        start, end = start - len(block), None if end is None else end - len(block)
