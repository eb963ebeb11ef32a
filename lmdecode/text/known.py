"""Text that is known apart from the recogniser's reading, and who wrote it."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import accumulate, pairwise

import lmdecode
from lmdecode.text.differences import stretches
from lmdecode.text.direction import is_right_to_left
from lmdecode.text.scripts import join_words, words_of
from lmdecode.text.transcript import Span

ONLY_MACHINE_TEXT = (
    "has only text that a machine read, which is no ground truth; proofread it with `lmdecode explain`, "
    "or mark pages that you have checked elsewhere with `lmdecode correct --accept`"
)


class Status(StrEnum):
    MACHINE = "machine"
    """A recogniser wrote it. It is never a reference, and a new reading takes its place."""
    REFERENCE = "reference"
    """Ground truth that came with the input. The machine's reading is shown, and measured against it."""
    EDITED = "edited"
    """A proofreader changed or confirmed some of its words, and does not vouch for the rest."""
    ACCEPTED = "accepted"
    """A proofreader vouches for all of it."""


@dataclass(frozen=True, slots=True)
class KnownText:
    """The text of a line or an utterance that came with the input, or from a proofreader."""

    text: str
    status: Status = Status.REFERENCE
    confirmed: tuple[int, ...] = ()
    """Unless it is accepted, the words that a proofreader typed or kept, by their place from 0."""

    @property
    def checked(self) -> bool:
        """Whether a person made or accepted all of it, so that it may serve as ground truth."""
        return self.status in (Status.REFERENCE, Status.ACCEPTED)

    @property
    def proofread(self) -> bool:
        """Whether it is a proofreader's work, which stands in the place of the machine's reading."""
        return self.status in (Status.EDITED, Status.ACCEPTED) or bool(self.confirmed)

    def part(self, span: range) -> "KnownText":
        """Some of its words. Where a proofreader has confirmed none of those, they are the machine's."""
        words = words_of(self.text)
        if len(span) == len(words):
            return self
        confirmed = tuple(at - span.start for at in self.confirmed if at in span)
        status = self.status if confirmed or self.checked else Status.MACHINE
        return KnownText(join_words(words[span.start : span.stop]), status, confirmed)


@dataclass(frozen=True)
class Provenance:
    """What made the machine's reading of a document."""

    version: str
    """That of lmdecode."""
    date: str
    """As in 2031-05-17."""
    models: tuple[str, ...]
    """The recognisers and then the LMs, by names that hold no path."""

    @classmethod
    def today(cls, *models: str) -> "Provenance":
        return cls(lmdecode.__version__, datetime.date.today().isoformat(), models)


def corrected_words(read: Sequence[Span], known: KnownText, frames: float | None = None) -> list[Span]:
    """The words of a person's text on the frames of those that were `read`, of `frames` in all.

    Words that stay keep their frames, and new ones share the frames of those that they replace.
    """
    by_character = all(len(words_of(word.text)) == 1 for word in read)
    typed = words_of(known.text) if by_character else known.text.split()
    backwards = read[0].start > read[-1].start if len(read) > 1 else is_right_to_left(known.text)
    words = list(read) or [Span("", 0, max(round(frames or 0), len(known.text)))]
    for start, end, other in reversed(stretches([word.text for word in words], typed)):
        new = [Span(text, 0, 0, 1.0) for text in other]
        if start == end:
            # Added words take their room from the word before them, or from the first.
            new = [words[start - 1], *new] if start else [*new, words[0]]
            start, end = max(start - 1, 0), max(end, 1)
        words[start:end] = _laid_over(new, words[start:end], backwards)
    sure = range(len(words)) if known.checked else known.confirmed
    return [
        Span(word.text, word.start, word.end, 1.0) if index in sure else word
        for index, word in enumerate(words)
    ]


def _laid_over(new: Sequence[Span], old: Sequence[Span], backwards: bool) -> list[Span]:
    if len(new) == len(old):
        return [replace(word, start=gone.start, end=gone.end) for word, gone in zip(new, old, strict=True)]
    first, last = min(word.start for word in old), max(word.end for word in old)
    first, last = (last, first) if backwards else (first, last)
    letters = [0, *accumulate(len(word.text) for word in new)]
    edges = [round(first + (last - first) * count / max(letters[-1], 1)) for count in letters]
    return [
        replace(word, start=min(pair), end=max(pair)) for word, pair in zip(new, pairwise(edges), strict=True)
    ]
