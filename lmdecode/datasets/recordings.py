"""Loading a recording, and cutting it into stretches of speech."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from lmdecode.audio.pauses import MAX_SECONDS, cut_at_pauses
from lmdecode.audio.reading import audio_channels, audio_seconds, stream_audio
from lmdecode.datasets.excerpts import Cutting, Excerpt, place_of, reference_of
from lmdecode.datasets.listings import seconds_to_read
from lmdecode.errors import InputError
from lmdecode.records import Channel, Item, Place, Signal

WHOLE_SECONDS = 36.0
"""A recording up to this long is run in one piece. The longest in LibriSpeech has 35 s."""


def as_channel(value: object) -> Channel | None:
    """A channel as it is typed."""
    text = str(value).strip().lower()
    if value is None or text == "each":
        return None if value is None else "each"
    if not text.isdecimal():
        raise InputError(f"the channel is a number, counted from 0, or each; not {value!r:.40}")
    return int(text)


def seconds(item: Item) -> float:
    """The length of the item's stretch, found without decoding it."""
    if item.offset is not None and item.duration is not None:
        return item.duration
    rest = max(audio_seconds(item.source, name=item.name) - (item.offset or 0), 0)
    return rest if item.duration is None else min(rest, item.duration)


def item_blocks(item: Item, rate: int, channel: int | None) -> Iterator[Signal]:
    duration = item.duration
    if duration and item.offset is None:
        duration = seconds_to_read(item, audio_seconds(item.source, name=item.name))
    return stream_audio(
        item.source, rate, offset=item.offset or 0.0, duration=duration, channel=channel, name=item.name
    )


def cut_recording(item: Item, cutting: Cutting) -> Iterator[Excerpt]:
    """A short recording as it is; a long one, or one whose channels are kept apart, as its utterances.

    There is always an excerpt: without speech, one that has no signal.
    """
    rate = cutting.resolution
    whole = Excerpt(place := place_of(item), None, 1 / rate, reference_of(item))
    if item.channel == "each" and not cutting.whole:
        sides = [
            replace(place, channel=one, apart=True)
            for one in range(audio_channels(item.source, name=item.name))
        ]
        tracks = [_speech(item_blocks(item, rate, side.channel), side, cutting) for side in sides]
        utterances: Iterator[Excerpt] = heapq.merge(*tracks, key=lambda excerpt: excerpt.place.start)
    else:
        blocks = item_blocks(item, rate, place.channel)
        head, length = [np.zeros(0, np.float32)], 0
        while length <= WHOLE_SECONDS * rate and (block := next(blocks, None)) is not None:
            head.append(block)
            length += len(block)
        if length <= WHOLE_SECONDS * rate or cutting.whole:
            short = length <= WHOLE_SECONDS * rate
            yield replace(whole, signal=np.concatenate(head) if short else chain(head, blocks))
            return
        utterances = _speech(chain(head, blocks), place, cutting)
    count = 0
    for excerpt in utterances:
        count += not excerpt.gap
        yield excerpt if excerpt.gap else replace(excerpt, place=replace(excerpt.place, part=str(count)))
    if not count:
        yield whole


def _speech(blocks: Iterator[Signal], whole: Place, cutting: Cutting) -> Iterator[Excerpt]:
    rate, passed_on = cutting.resolution, 0.0
    for start, samples, is_speech in cut_at_pauses(blocks, rate, ticks=cutting.marks_gaps):
        if not len(samples):
            # An utterance that has not ended yet may reach back, and a gap must come before it.
            if start / rate - passed_on > 2 * MAX_SECONDS:
                yield Excerpt(replace(whole, start=whole.start + passed_on), None, gap=MAX_SECONDS)
                passed_on += MAX_SECONDS
        elif is_speech or (cutting.holds_words and cutting.holds_words(samples)):
            passed_on = (start + len(samples)) / rate
            yield Excerpt(replace(whole, start=whole.start + start / rate), samples, 1 / rate)
