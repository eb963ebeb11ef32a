"""The stretches that a report shows as lines, none too long to proofread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.records import Segment
from lmdecode.report.characters import pieces_of
from lmdecode.text.known import KnownText, corrected_words
from lmdecode.text.scripts import join_words, mostly_unspaced, words_of
from lmdecode.text.sharing import share_reference
from lmdecode.text.transcript import Span, Transcript

WHOLE_WORDS = 120
"""An utterance of more words is shown in parts. The longest in LibriSpeech has about 100."""
_PART_WORDS = 30
_CHARACTERS_A_WORD = 3  # in a script without spaces, where a report takes each for a word


@dataclass(frozen=True)
class Passage:
    utterance: Segment
    result: Transcript
    earlier: list[list[str]]
    """The words of each stage before the last."""
    context: str
    own: KnownText | None = None
    """The text that its XML or collection has."""
    frames: tuple[int, int] | None = None
    """If it is a part, where it lies in the whole utterance."""


def shortened(passage: Passage) -> Iterator[Passage]:
    """The passage as it is, or in parts that end at its longest pauses. The image of a line stays whole."""
    utterance, result, spans = passage.utterance, passage.result, passage.result.words
    forwards = all(before.start <= after.start for before, after in pairwise(spans))
    scale = _CHARACTERS_A_WORD if mostly_unspaced(result.text) else 1
    if len(spans) <= scale * WHOLE_WORDS or utterance.unit == "pixels" or not forwards:
        yield passage
        return
    cuts = list(_pauses(spans, scale * _PART_WORDS))
    pieces = pieces_of(result)
    texts = ["".join(pieces[first:last]).lstrip() for first, last in pairwise([0, *cuts, len(spans)])]
    others = [
        share_reference(other, texts)
        for other in (*map(join_words, passage.earlier), utterance.reference or "")
    ]
    frames = [0, *((spans[cut - 1].end + spans[cut].start) // 2 for cut in cuts), len(utterance.matrix)]
    own_texts = _shared(passage.own, spans, frames)
    context, tokens, at = passage.context, result.tokens, 0
    for number, (first, last) in enumerate(pairwise([0, *cuts, len(spans)])):
        left, right = frames[number : number + 2]
        *earlier, reference = (parts[number] for parts in others)
        own = []
        while at < len(tokens) and tokens[at].start < spans[last - 1].end:
            own += [tokens[at]] * (tokens[at].start >= spans[first].start)
            at += 1
        part = replace(
            utterance,
            place=replace(
                utterance.place,
                part=LINE_MARK.join(filter(None, (utterance.place.part, str(number + 1)))),
                start=utterance.position(left),
                end=utterance.position(right) if utterance.unit == "seconds" else None,
            ),
            emissions=utterance.matrix[left:right],
            given=None if utterance.reference is None else KnownText(reference),
            correction=None,
            readings={},
        )
        text = texts[number]
        shifted = Transcript(text, words=_shifted(spans[first:last], left), tokens=_shifted(own, left))
        yield Passage(part, shifted, list(map(words_of, earlier)), context, own_texts[number], (left, right))
        context = text


def _shared(own: KnownText | None, read: Sequence[Span], frames: Sequence[int]) -> Sequence[KnownText | None]:
    """The words of `own` that lie between each two of `frames`."""
    if own is None:
        return [None] * (len(frames) - 1)
    words = corrected_words(read, KnownText(" ".join(words_of(own.text))))
    cuts = [sum(word.start + word.end < 2 * frame for word in words) for frame in frames[1:-1]]
    return [own.part(range(*pair)) for pair in pairwise([0, *cuts, len(words)])]


def _pauses(spans: Sequence[Span], longest: int) -> Iterator[int]:
    """The words that begin a part: each follows the longest pause within reach of the last."""
    first = 0
    while len(spans) - first > longest:
        reach = range(first + longest // 3, first + longest)
        yield (first := max(reach, key=lambda word: (spans[word].start - spans[word - 1].end, word)))


def _shifted(spans: Sequence[Span], frames: int) -> list[Span]:
    return [replace(span, start=span.start - frames, end=span.end - frames) for span in spans]
