"""Grouping timed words into cues, and writing those as SubRip or WebVTT."""

import html
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from lmdecode.text.scripts import display_width, line_breaks
from lmdecode.text.sentences import ends_clause, ends_sentence

LINE_LENGTH = 42
"""Columns, of which a Chinese character takes two. A cue has at most two lines, as broadcasters ask."""
MAX_SECONDS = 7.0
PAUSE_SECONDS = 0.7
"""A silence this long ends a cue."""
LINGER_SECONDS = 0.5
"""CTC marks a letter at its onset, so a cue stays on after its last one, unless the next is due."""
WEBVTT_HEADER = "WEBVTT\n\n"
_FLASH_SECONDS = 1.0
_LONE_COLUMNS = 10
"""A cue or a line narrower than this counts as a lone word."""


class TimedWord(NamedTuple):
    text: str
    start: float
    end: float
    confidence: float | None = None
    spaced: bool = True
    """Whether a space comes before it, which is not so in Chinese, for one."""
    channel: int | None = None
    opens: bool = False
    """Whether it is the first word of an utterance."""


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def _joined(words: Sequence[TimedWord]) -> str:
    return " ".join("".join(" " * word.spaced + word.text for word in words).split())


def _units(words: Iterable[TimedWord]) -> Iterator[TimedWord]:
    """What a line may break between. In a script without spaces, that can be less or more than a word."""
    held = None
    for word in words:
        cuts, pace = [0], (word.end - word.start) / max(1, len(word.text))
        if display_width(word.text) > LINE_LENGTH / 2:
            cuts += line_breaks(word.text)
        for first, last in pairwise([*cuts, len(word.text)]):
            part = word._replace(text=word.text[first:last], start=word.start + first * pace)
            if last < len(word.text):
                part = part._replace(end=word.start + last * pace)
            if first:
                part = part._replace(spaced=False, opens=False)
            if held and _bound(held, part):
                held = held._replace(text=held.text + part.text, end=part.end)
                continue
            if held:
                yield held
            held = part
    if held:
        yield held


def _bound(before: TimedWord, after: TimedWord) -> bool:
    if after.spaced or after.opens or len(before.text) > LINE_LENGTH / 2:
        return False
    return len(before.text) not in line_breaks(before.text + after.text)


def _runs(words: Iterable[TimedWord]) -> Iterator[list[TimedWord]]:
    """No cue reaches across a pause or the end of a sentence, but for one of a single quick word."""
    run: list[TimedWord] = []
    for word in words:
        if run:
            flashes = len(run) == 1 and word.start - run[0].start < _FLASH_SECONDS
            ended = word.opens or ends_sentence(run[-1].text)
            if word.start - run[-1].end >= PAUSE_SECONDS or (ended and not flashes):
                yield run
                run = []
        run.append(word)
    if run:
        yield run


class _Run:
    """Words with no pause between them, divided into the cues that cost least."""

    def __init__(self, words: list[TimedWord]) -> None:
        self._words = words
        self._edges = [0, *accumulate(word.spaced + display_width(word.text) for word in words)]

    def _width(self, first: int, last: int) -> int:
        return self._edges[last] - self._edges[first] - self._words[first].spaced

    def _wraps(self, first: int, last: int) -> list[int]:
        """Where the second line could begin."""
        return [
            cut
            for cut in range(first + 1, last)
            if self._width(first, cut) <= LINE_LENGTH >= self._width(cut, last)
        ]

    def _lone(self, first: int, last: int) -> float:
        return (last - first == 1) + (self._width(first, last) < _LONE_COLUMNS)

    def _merit(self, cut: int) -> float:
        """Of a break before this word, from 0 to 1."""
        before, after = self._words[cut - 1], self._words[cut]
        return max(0.6 * ends_clause(before.text), (after.start - before.end) / PAUSE_SECONDS)

    def _fits(self, first: int, last: int) -> bool:
        if self._words[last - 1].end - self._words[first].start > MAX_SECONDS:
            return False
        return self._width(first, last) <= LINE_LENGTH or bool(self._wraps(first, last))

    def groups(self) -> list[tuple[int, int]]:
        best = [(0.0, 0)]  # for each length: the cost, and where its last cue starts
        for last in range(1, len(self._words) + 1):
            choices = []
            for first in reversed(range(last)):
                if first < last - 1 and not self._fits(first, last):
                    break
                # The square makes cues of a like size cheaper than a full one and a scrap.
                cost = 1.5 + (self._width(first, last) / (2 * LINE_LENGTH)) ** 2 + 3 * self._lone(first, last)
                choices.append((best[first][0] + cost - (self._merit(first) if first else 0), first))
            best.append(min(choices))
        cuts = [len(self._words)]
        while cuts[-1]:
            cuts.append(best[cuts[-1]][1])
        return list(pairwise(reversed(cuts)))

    def cue(self, first: int, last: int) -> Cue:
        def cost(cut: int) -> float:
            uneven = abs(self._width(first, cut) - self._width(cut, last)) / LINE_LENGTH
            return uneven + self._lone(first, cut) + self._lone(cut, last) - self._merit(cut) / 2

        cuts = [first, last]
        if self._width(first, last) > LINE_LENGTH and last - first > 1:
            cuts.insert(1, min(self._wraps(first, last), key=cost))
        lines = [_joined(self._words[start:end]) for start, end in pairwise(cuts)]
        return Cue(self._words[first].start, self._words[last - 1].end, lines)


def cues(words: Iterable[TimedWord]) -> list[Cue]:
    """In order of time. Cues overlap only where two channels speak at once."""
    channels: dict[int | None, list[TimedWord]] = {}
    for word in sorted(words, key=lambda word: word.start):
        channels.setdefault(word.channel, []).append(word)
    runs = [_Run(run) for spoken in channels.values() for run in _runs(_units(spoken))]
    found = sorted(run.cue(*group) for run in runs for group in run.groups())
    following = [cue.start for cue in found[1:]] + [math.inf]
    return [
        cue._replace(end=max(cue.end, min(cue.end + LINGER_SECONDS, limit)))
        for cue, limit in zip(found, following, strict=False)
    ]


def time_line(cue: Cue, decimal_mark: str) -> str:
    def clock(seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{decimal_mark}{thousandths:03d}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


def inert(line: str) -> str:
    """SubRip has no escapes. An invisible word joiner keeps a player from seeing a tag or a time line."""
    return re.sub(r"<(?=[/\w])|\{(?=\\|\w:)|--(?=>)", "\\g<0>\u2060", line)


def srt(words: Iterable[TimedWord], first: int = 1) -> str:
    return "".join(
        "\n".join([str(number), time_line(cue, ","), *map(inert, cue.lines), "\n"])
        for number, cue in enumerate(cues(words), first)
    )


def webvtt(words: Iterable[TimedWord]) -> str:
    return WEBVTT_HEADER + "".join(
        "\n".join([time_line(cue, "."), *(html.escape(line, quote=False) for line in cue.lines), "\n"])
        for cue in cues(words)
    )
