"""Grouping timed words into cues, and writing those as SubRip or WebVTT."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

LINE_LENGTH = 42
"""Characters. A cue has at most two lines, as broadcasters' guidelines ask."""
MAX_SECONDS = 7.0
PAUSE_SECONDS = 0.7
"""A silence this long ends a cue."""
LINGER_SECONDS = 0.5
"""CTC marks a letter at its onset, so a cue stays on after its last one, unless the next is due."""

_SENTENCE_ENDS = tuple(".?!…。？！؟")


class TimedWord(NamedTuple):
    text: str
    start: float
    end: float
    confidence: float | None = None
    spaced: bool = True
    """Whether a space comes before it, which is not so in Chinese, for one."""


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def _joined(words: list[TimedWord]) -> str:
    return " ".join("".join(" " * word.spaced + word.text for word in words).split())


def _lines(words: list[TimedWord]) -> list[str]:
    """One line if it fits, else the two that are most alike in length."""
    if len(whole := _joined(words)) <= LINE_LENGTH or len(words) == 1:
        return [whole]
    splits = ([_joined(words[:cut]), _joined(words[cut:])] for cut in range(1, len(words)))
    return min(splits, key=lambda lines: max(map(len, lines)))


def _groups(words: Iterable[TimedWord]) -> Iterator[list[TimedWord]]:
    group: list[TimedWord] = []
    for word in words:
        if group and (
            word.start - group[-1].end >= PAUSE_SECONDS
            or word.end - group[0].start > MAX_SECONDS
            or (group[-1].text.endswith(_SENTENCE_ENDS) and len(_joined(group)) > LINE_LENGTH / 3)
            or max(map(len, _lines([*group, word]))) > LINE_LENGTH
        ):
            yield group
            group = []
        group.append(word)
    if group:
        yield group


def cues(words: Iterable[TimedWord]) -> list[Cue]:
    groups = list(_groups(sorted(words, key=lambda word: word.start)))
    following = [group[0].start for group in groups[1:]] + [float("inf")]
    return [
        Cue(group[0].start, min(group[-1].end + LINGER_SECONDS, limit), _lines(group))
        for group, limit in zip(groups, following, strict=False)
    ]


def _span(cue: Cue, decimal_mark: str) -> str:
    def clock(seconds: float) -> str:
        whole, thousandths = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{decimal_mark}{thousandths:03d}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


def _inert(line: str) -> str:
    """SubRip has no escapes. An invisible word joiner keeps a player from seeing a tag or a time line."""
    return re.sub(r"<(?=[/\w])|\{(?=\\|\w:)|--(?=>)", "\\g<0>\u2060", line)


def srt(words: Iterable[TimedWord]) -> str:
    return "".join(
        "\n".join([str(number), _span(cue, ","), *map(_inert, cue.lines), "\n"])
        for number, cue in enumerate(cues(words), 1)
    )


def webvtt(words: Iterable[TimedWord]) -> str:
    return "WEBVTT\n\n" + "".join(
        "\n".join([_span(cue, "."), *(html.escape(line, quote=False) for line in cue.lines), "\n"])
        for cue in cues(words)
    )
