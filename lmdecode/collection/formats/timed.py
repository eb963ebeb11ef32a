"""Results as words with times: CTM and subtitles."""

from collections.abc import Iterator

from lmdecode.audio.subtitles import TimedWord, srt, webvtt
from lmdecode.errors import InputError
from lmdecode.records import Document
from lmdecode.text.scripts import spaced_before


def ctm_id(key: str) -> str:
    """CTM parts its fields by white space, and takes a line that starts with ";;" for a comment."""
    return "_".join(key.split()).replace(";;", "_;")


def timed_words(document: Document, *, named: bool = True) -> Iterator[TimedWord]:
    """With `named`, an utterance's first word comes after the name of its channel."""
    for segment in document.segments:
        if segment.unit != "seconds":
            fix = "pass --frame-rate" if segment.unit == "frames" else "use jsonl, tsv or text for images"
            raise InputError(f"{document.id}: CTM and subtitles need times in seconds; {fix}")
        words, at = segment.words, segment.position
        spaces = spaced_before(segment.text, [word.text for word in words])
        for index, (word, spaced) in enumerate(zip(words, spaces, strict=True)):
            text = document.speaker(segment) + word.text if named and not index else word.text
            times = at(word.start), at(word.end)
            yield TimedWord(text, *times, word.confidence, spaced or not index, segment.channel, not index)


def ctm(document: Document) -> str:
    """CTM counts channels from 1, and sclite wants the words sorted by channel and then by time."""
    return "".join(
        f"{ctm_id(document.id)} {(word.channel or 0) + 1} {word.start:.3f} {word.end - word.start:.3f} "
        + "_".join(word.text.split())
        + ("\n" if word.confidence is None else f" {word.confidence:.4f}\n")
        for word in sorted(timed_words(document, named=False), key=lambda word: word.channel or 0)
    )


def row_id(line: str) -> str:
    key, _, start, _, *_ = line.split(" ")
    float(start)
    return key


def subrip(document: Document) -> str:
    return srt(timed_words(document))


def vtt(document: Document) -> str:
    return webvtt(timed_words(document))
