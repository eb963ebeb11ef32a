"""Corrections in SubRip or WebVTT. Times, styles, notes and every other cue stay as they are."""

import html
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import regex
from rapidfuzz.distance import Levenshtein

from lmdecode.audio.subtitles import Cue, inert, time_line
from lmdecode.collection.corrections.rows import Correction
from lmdecode.collection.corrections.splicing import Place, spliced
from lmdecode.errors import InputError
from lmdecode.storage.files import read_lines
from lmdecode.text.error_rates import comparable
from lmdecode.text.scripts import UNIT, words_of

_CLOCK = r"(?:(\d+):)?(\d+):(\d+)[.,](\d+)"
_HEAD = regex.compile(rf"(?:[^\n]*\n)??[ \t]*{_CLOCK}[ \t]*-->[ \t]*{_CLOCK}[^\n]*(?:\n|\Z)")
_MARKUP = regex.compile(r"<[/\w][^<>\n]*>|\{\\[^{}\n]*\}")
_UNLIKE = 0.6  # the share of differing words at which cues are taken for other speech than the line's


@dataclass
class _Block:
    """A cue; or a header or note, which is all `head` and has no times."""

    head: str
    text: str = ""
    start: float = math.nan
    end: float = math.nan


def corrected_subtitles(path: Path, corrections: Sequence[Correction]) -> tuple[str | None, list[Correction]]:
    """The new content, or None if nothing changes; and the corrections whose speech the file has."""
    vtt = path.suffix.lower() == ".vtt"
    blocks = list(map(_block, filter(None, regex.split(r"\n\s*\n", "\n".join(read_lines(path)).strip()))))
    if not vtt and blocks and all(math.isnan(block.start) for block in blocks):
        raise InputError(f"{path}: has no cue with times; is it a SubRip file?")
    before = _content(blocks, vtt)
    placed = [correction for correction in corrections if _apply(blocks, correction, vtt)]
    after = _content(blocks, vtt)
    return after if after != before else None, placed


def _block(content: str) -> _Block:
    if not (head := _HEAD.match(content)):
        return _Block(content)
    start, end = (
        3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        for hours, minutes, seconds, fraction in (head.groups()[:4], head.groups()[4:])
    )
    return _Block(head[0].rstrip("\n") + "\n", content[head.end() :], start, end)


def _content(blocks: Sequence[_Block], vtt: bool) -> str:
    """A cue with no text left is dropped, so SubRip's are numbered anew."""
    kept = [block for block in blocks if block.text or math.isnan(block.start)]
    parts, number = [], 0
    for block in kept:
        number += not math.isnan(block.start)
        parts.append((block.head if vtt else regex.sub(r"\A\d+\n", f"{number}\n", block.head)) + block.text)
    return "".join(f"{part}\n\n" for part in parts)


def _apply(blocks: list[_Block], correction: Correction, vtt: bool) -> bool:
    escape: Callable[[str], str] = partial(html.escape, quote=False) if vtt else inert
    cues = [block for block in blocks if block.start < correction.end and block.end > correction.start]
    places = [place for number, cue in enumerate(cues) for place in _places(number, cue.text)]
    present = [cues[number].text[start:end].replace("\u2060", "") for number, start, end in places]
    present = list(map(html.unescape, present)) if vtt else present
    # A cue that reaches beyond the line may hold words of its neighbours.
    early = sum(cues[number].start < correction.start for number, _, _ in places)
    late = sum(cues[number].end > correction.end for number, _, _ in places)
    found = _locate(present, early, late, correction)
    if found is None:
        return False
    if not found and correction.text:
        if math.isinf(correction.end):
            return False
        times = time_line(Cue(correction.start, correction.end, []), "." if vtt else ",")
        cue = _Block(
            f"{'' if vtt else '0'}\n{times}\n".lstrip(),
            escape(correction.text),
            correction.start,
            correction.end,
        )
        blocks.insert(
            next((at for at, block in enumerate(blocks) if block.start > cue.start), len(blocks)), cue
        )
    elif found:
        places, present = places[found.start : found.stop], present[found.start : found.stop]
        texts = spliced([cue.text for cue in cues], places, present, correction.merged(present), escape)
        for cue, text in zip(cues, texts, strict=True):
            if text != cue.text:
                lines = [" ".join(line.split()) for line in text.split("\n")]
                cue.text = "\n".join(filter(None, lines)) if _MARKUP.sub("", text).strip() else ""
    return True


def _places(number: int, text: str) -> Iterator[Place]:
    plain = _MARKUP.sub(lambda tag: " " * len(tag[0]), text)
    return ((number, match.start(), match.end()) for match in regex.finditer(UNIT, plain))


def _locate(present: Sequence[str], early: int, late: int, correction: Correction) -> range | None:
    """The units that are the line, as it was read or as it was corrected before."""
    key = partial(comparable, ignore_case=True, ignore_punctuation=True)
    keys = list(map(key, present))
    best, least = None, (math.inf, 0)
    for text in (correction.read, correction.text):
        wanted = list(map(key, words_of(text)))
        for first, last in product(range(early + 1), range(len(keys) - late, len(keys) + 1)):
            distance = Levenshtein.distance(keys[first:last], wanted)
            # Of two that fit as well the longer is right, since a correction may drop the words at an end.
            cost = (distance, first - last)
            if first <= last and cost < least and distance <= _UNLIKE * len(wanted):
                best, least = range(first, last), cost
    return best
