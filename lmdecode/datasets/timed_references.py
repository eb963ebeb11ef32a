"""NIST's CTM and STM files, whose texts go by recording and channel."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import plain_suffix, read_lines
from lmdecode.text.alternatives import Alternatives, Choice, parse_choices

TIMED_SUFFIXES = (".ctm", ".stm")
CHANNEL_MARK = ":"
_CHANNEL_NUMBERS = {"a": "1", "b": "2"}
_IGNORED = "ignore_time_segment_in_scoring"


class Timed(NamedTuple):
    """A word or a segment, with its times in seconds."""

    recording: str
    channel: str
    start: float
    end: float
    text: str
    choices: Sequence[Choice] = ()
    """The wordings of an STM's segment."""
    ignored: bool = False
    words: Sequence["Timed"] = ()
    """Those of an utterance in our own results."""


class TimedText(Alternatives):
    """The text of a recording or a channel, which knows the words or segments that it was joined from."""

    parts: Sequence[Timed] = ()

    @property
    def ignored(self) -> list[Timed]:
        """Where channels are joined, one's ignored segment may hold another's words, so it does not count."""
        one_channel = len({part.channel for part in self.parts}) == 1
        return [part for part in self.parts if part.ignored and one_channel]

    def outside(self, segments: Sequence[Timed]) -> str:
        """Without the words whose middle is in one of `segments`, which is sclite's rule."""
        words = [word for part in self.parts for word in part.words or [part]]
        middles = np.array([(word.start + word.end) / 2 for word in words])
        kept = np.ones(len(words), bool)
        for segment in segments:
            kept &= (middles < segment.start) | (middles >= segment.end)
        return self if kept.all() else " ".join(word.text for word in compress(words, kept))


def timed_items(path: Path, known_ids: Collection[str]) -> list[Item]:
    by_words = plain_suffix(path) == ".ctm"
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.lstrip().startswith(";;"):
            continue
        try:
            row = _word(line) if by_words else _segment(line)
        except ValueError as error:
            fields = "a start, a duration and a word" if by_words else "a speaker, a start, an end and a text"
            raise InputError(f"{path}: line {number}: expected an id, a channel, {fields}") from error
        rows.append(row if by_words else row._replace(choices=choices_in(row.text, path, number)))
    return by_channel(rows, known_ids)


def choices_in(text: str, path: Path, line: object) -> list[Choice]:
    try:
        return parse_choices(text)
    except ValueError as error:
        raise InputError(f"{path}: line {line}: {error}; write alternatives as {{ one / other }}") from error


def _word(line: str) -> Timed:
    key, channel, start, duration, word, *_ = line.split()
    return Timed(key, channel, float(start), float(start) + float(duration), word)


def _segment(line: str) -> Timed:
    key, channel, _, start, end, *words = line.split()
    labelled = bool(words) and words[0].startswith("<") and words[0].endswith(">")
    text = " ".join(words[labelled:])
    ignored = text.lower() == _IGNORED
    return Timed(key, channel, float(start), float(end), "" if ignored else text, ignored=ignored)


def by_channel(rows: Iterable[Timed], known_ids: Collection[str]) -> list[Item]:
    """A text for each channel, such as "call:2", or for the whole recording if that has one channel.

    `known_ids` are those of the other side, whose way of naming a recording prevails.
    """
    recordings = defaultdict(list)
    for row in rows:
        channel = _CHANNEL_NUMBERS.get(row.channel.lower(), row.channel)
        recordings[row.recording].append(row._replace(channel=channel))
    parted = {key.rpartition(CHANNEL_MARK)[0] for key in known_ids}
    groups = defaultdict(list)
    for key, parts in recordings.items():
        several = len({part.channel for part in parts}) > 1
        apart = key in parted or (several and key not in known_ids)
        for part in sorted(parts, key=lambda part: part.start):
            groups[key + CHANNEL_MARK + part.channel if apart else key].append(part)
    return [Item(key, text=_joined(parts)) for key, parts in groups.items()]


def _joined(parts: Sequence[Timed]) -> TimedText:
    if choices := [choice for part in parts for choice in part.choices]:
        text = TimedText.of(choices)
    else:
        text = TimedText(" ".join(part.text for part in parts if part.text))
    text.parts = parts
    return text
