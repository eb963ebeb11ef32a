"""Results as words with times: CTM and subtitles."""

from collections.abc import Iterator

from lmdecode.errors import InputError
from lmdecode.outputs.pages_writing import spaced_before
from lmdecode.outputs.results import Result
from lmdecode.outputs.subtitles import TimedWord, srt, webvtt


def ctm_id(key: str) -> str:
    """CTM parts its fields by white space, and takes a line that starts with ";;" for a comment."""
    return "_".join(key.split()).replace(";;", "_;")


def _timed_words(result: Result) -> Iterator[TimedWord]:
    for segment in result.segments:
        if segment.unit != "seconds":
            fix = "pass --frame-rate" if segment.unit == "frames" else "use jsonl, tsv or text for images"
            raise InputError(f"{result.id}: CTM and subtitles need times in seconds; {fix}")
        words, at = segment.transcript.words, segment.position
        for word, spaced in zip(
            words, spaced_before(segment.transcript.text, [word.text for word in words]), strict=True
        ):
            yield TimedWord(word.text, at(word.start), at(word.end), word.confidence, spaced)


def ctm(result: Result) -> str:
    return "".join(
        f"{ctm_id(result.id)} 1 {word.start:.3f} {word.end - word.start:.3f} {'_'.join(word.text.split())}"
        + ("\n" if word.confidence is None else f" {word.confidence:.4f}\n")
        for word in _timed_words(result)
    )


def subrip(result: Result) -> str:
    return srt(_timed_words(result))


def vtt(result: Result) -> str:
    return webvtt(_timed_words(result))
