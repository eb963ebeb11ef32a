"""Transcripts of speech: when their words end, and how they read without fillers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import regex

from lmdecode.text.scripts import spaced_before
from lmdecode.text.sentences import ends_sentence
from lmdecode.text.transcript import Span, Spans, Transcript

_MARK = regex.compile(r"[\p{Terminal_Punctuation}…]")
_MARKS = regex.compile(r"[\p{Terminal_Punctuation}…]+")
_PARTS = regex.compile(r"(?P<opening>\p{P}*)(?P<letters>\p{L}[\p{L}-]*?)(?P<closing>\p{P}*)")
_FILLER = regex.compile(r"(?i:u+h+m*|umm+|erm+|h+m+|mmm+|m+-?hm+|h?euh+|[äö]h+m*|ehm+|えー+(っ?と)?|あのー+)")
_ENGLISH_FILLER = regex.compile(r"(?i:um|er)")
"""These are words in German and Portuguese."""
_ENGLISH = frozenset("the and of that you we it is this with have they yeah our what there it's".split())  # noqa: SIM905
"""Common words that the other languages with "um" or "er" hardly have."""


def timed_by_sound(transcript: Transcript) -> Transcript:
    """With each word ending at its last sound.

    A recogniser may write a comma or a full stop only when the next word begins, after the pause. Marks
    with no sound at all, as the full stop that one writes for silence, are no text.
    """
    if not _MARK.search(transcript.text):
        return transcript
    if not _MARKS.sub("", transcript.text).strip():
        return Transcript("", transcript.score, transcript.scores)
    spans = partial(_before_marks, transcript)
    return Transcript._deferred(transcript.text, transcript.score, transcript.scores, spans)


def _before_marks(transcript: Transcript) -> Spans:
    sounds = [token for token in transcript.tokens if token.text.strip() and not _MARKS.fullmatch(token.text)]
    words, at = [], 0
    for word in transcript.words:
        end = word.end
        while at < len(sounds) and sounds[at].start < word.end:
            end = sounds[at].end if sounds[at].start >= word.start else end
            at += 1
        words.append(replace(word, end=min(end, word.end)))
    return words, transcript.tokens


def is_english(texts: Sequence[str]) -> bool:
    """A guess from the commonest words, which make up a fifth of English and next to nothing of others."""
    words = regex.findall(r"[\p{L}']+", " ".join(texts).lower())
    return sum(word in _ENGLISH for word in words) > len(words) / 12


def without_fillers(transcript: Transcript, *, english: bool) -> Transcript:
    """The text "Um, we, uh, agree." becomes "We agree." The other words keep their times."""
    spaces = spaced_before(transcript.text, [word.text for word in transcript.words])
    kept: list[Span] = []
    dropped: list[Span] = []
    spaced: list[bool] = []
    opening, capital = "", False
    for word, space in zip(transcript.words, spaces, strict=True):
        parts = _PARTS.fullmatch(word.text)
        letters = parts["letters"] if parts else ""
        # Among small letters, "ER" and "UH" are names.
        is_name = letters.isupper() and not transcript.text.isupper()
        is_filler = _FILLER.fullmatch(letters) or (english and _ENGLISH_FILLER.fullmatch(letters))
        if not parts or is_name or not is_filler:
            text = word.text[:1].upper() + word.text[1:] if capital and word.text.islower() else word.text
            kept.append(replace(word, text=opening + text))
            spaced.append(space)
            opening, capital = "", False
            continue
        dropped.append(word)
        opening += parts["opening"]
        if not kept or ends_sentence(kept[-1].text):
            capital = capital or letters.istitle()
        elif parts["closing"]:
            closing = parts["closing"].lstrip(",、")
            kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",、") + closing)
    if not dropped:
        return transcript
    text = "".join(" " * space + word.text for word, space in zip(kept, spaced, strict=True)).lstrip()
    tokens = [t for t in transcript.tokens if not any(word.start <= t.start < word.end for word in dropped)]
    return Transcript(text, transcript.score, transcript.scores, kept, tokens)
