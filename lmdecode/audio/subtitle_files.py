"""A SubRip or WebVTT file whose cues can be changed, and that is written back as it was otherwise."""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import regex

from lmdecode.audio.subtitles import Cue, inert, time_line
from lmdecode.errors import InputError
from lmdecode.storage.files import reading
from lmdecode.text.scripts import UNIT
from lmdecode.text.splicing import spliced

_CLOCK = r"(?:(\d+):)?(\d+):(\d+)[.,](\d+)"
_HEAD = regex.compile(rf"(?:[^\n]*\n)??[ \t]*{_CLOCK}[ \t]*-->[ \t]*{_CLOCK}[^\n]*(?:\n|\Z)")
_GAP = regex.compile(r"(\r?\n\s*\n|\r?\n\s*\Z)")
_NUMBER = regex.compile(r"\A\d+(?=\s*\n)")
_CHANNEL = regex.compile(r"\[channel (\d+)\] ?")
_MARKUP = regex.compile(rf"<[/\w][^<>\n]*>|\{{\\[^{{}}\n]*\}}|\A{_CHANNEL.pattern}")


@dataclass(eq=False)
class Block:
    """A cue; or a header or a note, which is all `head` and has no times."""

    head: str
    text: str = ""
    gap: str = ""
    """The line ends that follow it."""
    start: float = math.nan
    end: float = math.nan

    @property
    def channel(self) -> int | None:
        """The one that its text names. Only the first cue of an utterance does."""
        named = _CHANNEL.match(self.text)
        return int(named[1]) if named else None


class CueWord(NamedTuple):
    text: str
    cue: Block
    span: tuple[int, int]


class SubtitleFile:
    def __init__(self, path: Path, *, webvtt: bool) -> None:
        with reading(path):
            content = path.read_bytes().decode()
        self._webvtt, self._line_end = webvtt, "\r\n" if "\r\n" in content else "\n"
        body = content.lstrip("\ufeff\r\n")
        self._opening = content[: len(content) - len(body)]
        parts = [*_GAP.split(body), ""]
        self._blocks = [_block(text, gap) for text, gap in zip(parts[::2], parts[1::2], strict=True) if text]
        if not webvtt and self._blocks and not self.cues:
            raise InputError(f"{path}: has no cue with times; is it a SubRip file?")
        numbers = [number[0] for cue in self.cues if (number := _NUMBER.match(cue.head))]
        self._counts = not webvtt and numbers == [str(at + 1) for at in range(len(self.cues))]
        self._ending = self._blocks[-1].gap if self._blocks else 2 * self._line_end
        self._names_channels = any(cue.channel is not None for cue in self.cues)

    @property
    def cues(self) -> list[Block]:
        return [block for block in self._blocks if not math.isnan(block.start)]

    def words(self, cue: Block) -> Iterator[CueWord]:
        """Without its tags and the name of its channel."""
        plain = _MARKUP.sub(lambda tag: " " * len(tag[0]), cue.text)
        for match in regex.finditer(UNIT, plain):
            text = match[0].replace("\u2060", "")
            yield CueWord(html.unescape(text) if self._webvtt else text, cue, match.span())

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False) if self._webvtt else inert(text)

    def replace(self, words: Sequence[CueWord], replacements: Sequence[Sequence[str]]) -> None:
        """Put any number of words in the place of each. A cue that is left with none goes."""
        changes: dict[Block, list[tuple[tuple[int, int], list[str]]]] = {word.cue: [] for word in words}
        for word, new in zip(words, replacements, strict=True):
            if list(new) != [word.text]:
                changes[word.cue].append((word.span, list(map(self._escaped, new))))
        orphan = ""
        for cue, own in changes.items():
            if own:
                lines = spliced(cue.text, own).split("\n")
                cue.text = "\n".join(line for line in lines if line.strip()).removesuffix("\r")
            if not any(self.words(cue)):
                orphan = orphan or ("" if cue.channel is None else f"[channel {cue.channel}] ")
                self._blocks.remove(cue)
            elif orphan:
                cue.text, orphan = orphan * (cue.channel is None) + cue.text, ""

    def add(self, text: str, start: float, end: float, channel: int | None) -> None:
        times = time_line(Cue(start, end, []), "." if self._webvtt else ",")
        head = ("" if self._webvtt else f"0{self._line_end}") + times + self._line_end
        name = f"[channel {channel}] " if self._names_channels and channel is not None else ""
        at = next((at for at, block in enumerate(self._blocks) if block.start > start), len(self._blocks))
        self._blocks.insert(at, Block(head, name + self._escaped(text), "", start, end))

    def content(self) -> str:
        """Cues that were numbered from 1 still are."""
        parts, number = [self._opening], 0
        for block in self._blocks:
            number += not math.isnan(block.start)
            gap = block.gap if block.gap.count("\n") > 1 else 2 * self._line_end
            parts.append(_NUMBER.sub(str(number), block.head) if self._counts else block.head)
            parts.append(block.text + (self._ending if block is self._blocks[-1] else gap))
        return "".join(parts)


def _block(content: str, gap: str) -> Block:
    if not (head := _HEAD.match(content)):
        return Block(content, "", gap)
    start, end = (
        3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        for hours, minutes, seconds, fraction in (head.groups()[:4], head.groups()[4:])
    )
    return Block(head[0], content[head.end() :], gap, start, end)
