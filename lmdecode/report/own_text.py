"""The text that a line already has in its XML or collection, which is the one that a proofreader edits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lmdecode.collection.corrections.stored import shown_text
from lmdecode.records import Document
from lmdecode.text.differences import stretches
from lmdecode.text.known import KnownText, Status, corrected_words
from lmdecode.text.scripts import join_words, words_of
from lmdecode.text.transcript import Alternative, Span, Transcript

_UNLISTED = 0.25
"""Of the chance that a reading is wrong, the share of another machine's word that the search never had."""
_DOUBT_OF_TRUTH = 0.5
"""Ground truth is doubted this much where a sure reading differs from it, to have the word marked."""


def own_text(document: Document, index: int) -> KnownText | None:
    """That of a segment as it was read from its input. None if it has none that `correct` would write to."""
    segment = document.segments[index]
    if segment.proofread:
        return segment.proofread
    if segment.transcript.text:
        return shown_text(segment)
    if document.page:
        return document.page.lines[index].known
    return segment.given if segment.place.line else None


def laid_over(own: KnownText, result: Transcript, frames: int) -> Transcript:
    """`own` on the frames of the reading. Where they differ, the reading is the first alternative."""
    texts = words_of(own.text)
    placed = corrected_words(result.words, KnownText(" ".join(texts), Status.MACHINE), frames)
    words = []
    for start, end, read, is_same in _runs(texts, result.words):
        for at in range(start, end):
            before, after = at - start, end - 1 - at
            if is_same:
                same = read[before]
                rivals = tuple(
                    each for each in same.alternatives if each.before <= before and each.after <= after
                )
                confidence = 1.0 if own.checked else same.confidence
            else:
                rivals, confidence = _disputed(texts[at], read, before, after, own.checked)
            sure = own.status is Status.ACCEPTED or at in own.confirmed
            words.append(replace(placed[at], confidence=1.0 if sure else confidence, alternatives=rivals))
    return Transcript(own.text, words=words)


def _runs(texts: Sequence[str], read: Sequence[Span]) -> Iterator[tuple[int, int, Sequence[Span], bool]]:
    """Runs of `texts`, each with the words that were read there and whether they are the same."""
    done = shift = 0
    for start, end, other in stretches(texts, [word.text for word in read]):
        grown = len(other) - (end - start)
        # Words that only the reading has are offered with the word before them, or with the first.
        if start == end and start > done:
            start -= 1
        elif start == end:
            end = min(end + 1, len(texts))
        start = max(start, done)
        yield done, start, read[done + shift : start + shift], True
        if grown:
            yield start, end, read[start + shift : end + shift + grown], False
        else:
            yield from ((at, at + 1, read[at + shift : at + shift + 1], False) for at in range(start, end))
        done, shift = end, shift + grown
    yield done, len(texts), read[done + shift :], True


def _disputed(
    text: str, read: Sequence[Span], before: int, after: int, is_truth: bool
) -> tuple[tuple[Alternative, ...], float]:
    """The alternatives and the confidence of a word that was read otherwise."""
    sureness = math.prod(word.confidence or 0 for word in read) if read else _DOUBT_OF_TRUTH
    reading = Alternative(join_words(word.text for word in read), sureness, before, after)
    listed = read[0].alternatives if len(read) == 1 and not before and not after else ()
    others = [each for each in listed if not each.before and not each.after]
    own = next((each.probability for each in others if each.text == text), _UNLISTED * (1 - sureness))
    rivals = (reading, *(each for each in others if each.text != text))
    return rivals, 1 - _DOUBT_OF_TRUTH * sureness if is_truth else own
