"""NIST's CTM and STM files, whose texts go by recording and channel."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import plain_suffix, read_lines

TIMED_SUFFIXES = (".ctm", ".stm")
CHANNEL_MARK = ":"
_CHANNEL_NUMBERS = {"a": "1", "b": "2"}

Timed = tuple[str, str, float, str]
"""A recording, a channel, a start in seconds, and a text."""


def timed_items(path: Path, known_ids: Collection[str]) -> list[Item]:
    by_words = plain_suffix(path) == ".ctm"
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.lstrip().startswith(";;"):
            try:
                rows.append(_word(line) if by_words else _segment(line))
            except ValueError as error:
                fields = (
                    "a start, a duration and a word" if by_words else "a speaker, a start, an end and a text"
                )
                raise InputError(f"{path}: line {number}: expected an id, a channel, {fields}") from error
    return by_channel(rows, known_ids)


def _word(line: str) -> Timed:
    key, channel, start, _, word, *_ = line.split()
    return key, channel, float(start), word


def _segment(line: str) -> Timed:
    key, channel, _, start, _, *words = line.split()
    labelled = bool(words) and words[0].startswith("<") and "," in words[0]
    text = " ".join(words[labelled:])
    return key, channel, float(start), "" if text.lower() == "ignore_time_segment_in_scoring" else text


def by_channel(rows: Iterable[Timed], known_ids: Collection[str]) -> list[Item]:
    """A text for each channel, such as "call:2", or for the whole recording if that has one channel.

    `known_ids` are those of the other side, whose way of naming a recording prevails.
    """
    recordings = defaultdict(list)
    for key, channel, start, text in rows:
        recordings[key].append((start, _CHANNEL_NUMBERS.get(channel.lower(), channel), text))
    parted = {key.rpartition(CHANNEL_MARK)[0] for key in known_ids}
    texts = defaultdict(list)
    for key, timed in recordings.items():
        several = len({channel for _, channel, _ in timed}) > 1
        apart = key in parted or (several and key not in known_ids)
        for _, channel, text in sorted(timed, key=lambda entry: entry[0]):
            texts[key + CHANNEL_MARK + channel if apart else key].append(text)
    return [Item(key, text=" ".join(filter(None, parts))) for key, parts in texts.items()]
