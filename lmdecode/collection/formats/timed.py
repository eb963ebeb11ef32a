"""Results as words with times: CTM and subtitles."""

from collections.abc import Iterator

from lmdecode.audio.subtitles import TimedWord, srt, webvtt
from lmdecode.collection.results import Result
from lmdecode.errors import InputError
from lmdecode.text.scripts import spaced_before


def ctm_id(key: str) -> str:
    """CTM parts its fields by white space, and takes a line that starts with ";;" for a comment."""
    return "_".join(key.split()).replace(";;", "_;")


def timed_words(result: Result, *, named: bool = True) -> Iterator[TimedWord]:
    """With `named`, an utterance's first word comes after the name of its channel."""
    for segment in result.segments:
        if segment.unit != "seconds":
            fix = "pass --frame-rate" if segment.unit == "frames" else "use jsonl, tsv or text for images"
            raise InputError(f"{result.id}: CTM and subtitles need times in seconds; {fix}")
        words, at = segment.transcript.words, segment.position
        spaces = spaced_before(segment.transcript.text, [word.text for word in words])
        for index, (word, spaced) in enumerate(zip(words, spaces, strict=True)):
            text = result.speaker(segment) + word.text if named and not index else word.text
            times = at(word.start), at(word.end)
            yield TimedWord(text, *times, word.confidence, spaced or not index, segment.channel, not index)


def ctm(result: Result) -> str:
    """CTM counts channels from 1."""
    return "".join(
        f"{ctm_id(result.id)} {(word.channel or 0) + 1} {word.start:.3f} {word.end - word.start:.3f} "
        + "_".join(word.text.split())
        + ("\n" if word.confidence is None else f" {word.confidence:.4f}\n")
        for word in timed_words(result, named=False)
    )


def subrip(result: Result) -> str:
    return srt(timed_words(result))


def vtt(result: Result) -> str:
    return webvtt(timed_words(result))
