"""Corrections in SubRip or WebVTT. Times, styles, notes and every other cue stay as they are."""

import math
from collections.abc import Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from lmdecode.audio.subtitle_files import Block, CueWord, SubtitleFile
from lmdecode.audio.subtitles import LINGER_SECONDS
from lmdecode.collection.corrections.merging import Standing, locate, merged
from lmdecode.collection.corrections.outcome import Outcome, backup_of
from lmdecode.collection.corrections.rows import Correction
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import join_words, words_of

_ROUNDING = 0.002  # seconds


def corrected_subtitles(path: Path, rows: Sequence[Correction]) -> Outcome:
    webvtt, backup, outcome = path.suffix.lower() == ".vtt", backup_of(path), Outcome()
    file = SubtitleFile(path, webvtt=webvtt)
    original = SubtitleFile(backup, webvtt=webvtt) if backup.is_file() else None
    before = file.content()
    for row in rows:
        if (words := _line_in(file, row)) is None or (not words and row.text and math.isinf(row.end)):
            continue
        text = join_words(word.text for word in words)
        first = _line_in(original, row) if original else None
        first_text = None if first is None else join_words(word.text for word in first)
        changed = path.stat().st_mtime if first_text not in (None, text) else None
        if (new := merged(row, Standing(KnownText(text, Status.MACHINE), first_text, changed))) is None:
            outcome.overtaken.append(row)
            continue
        outcome.placed.append(row)
        if words:
            file.replace(words, new.replacements)
        elif row.text:
            file.add(row.text, row.start, row.end, row.channel)
    outcome.content = after if (after := file.content()) != before else None
    return outcome


def _line_in(file: SubtitleFile, row: Correction) -> list[CueWord] | None:
    """The words that are the row's line, as it was read or as it was corrected before."""
    cues = [cue for cue in file.cues if cue.start < row.end - _ROUNDING and cue.end > row.start + _ROUNDING]
    # The last cue of the utterance before stays on for a moment. Only a part of one begins inside a cue.
    latest = row.start + LINGER_SECONDS + _ROUNDING
    own = [cue for cue in cues if row.frames or cue.start > row.start - _ROUNDING or cue.end > latest]
    words = _line_among(file, own, row)
    if own == cues or (words is not None and [word.text for word in words] in map(words_of, row.versions)):
        return words
    return _line_among(file, cues, row)


def _line_among(file: SubtitleFile, cues: list[Block], row: Correction) -> list[CueWord] | None:
    if row.channel is not None:
        cues = _of_channel(file, cues, row)
    words = [word for cue in cues for word in file.words(cue)]
    # A cue that reaches beyond the line may hold words of its neighbours.
    early = sum(word.cue.start < row.start - _ROUNDING for word in words)
    late = sum(word.cue.end > row.end + _ROUNDING for word in words)
    found = locate(row, [word.text for word in words], early, late)
    return None if found is None else words[found.start : found.stop]


def _of_channel(file: SubtitleFile, cues: list[Block], row: Correction) -> list[Block]:
    """Where two speak at once, a cue that names no channel is left out if the line fits better without it."""

    def distance(chosen: Sequence[Block]) -> int:
        words = [word.text for cue in chosen for word in file.words(cue)]
        return min(Levenshtein.distance(words, words_of(text)) for text in row.versions)

    cues = [cue for cue in cues if cue.channel in (None, row.channel)]
    while True:
        fewer = [[cue for cue in cues if cue is not gone] for gone in cues if gone.channel is None]
        if distance(best := min(fewer, key=distance, default=cues)) >= distance(cues):
            return cues
        cues = best
