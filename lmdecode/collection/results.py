"""What decoding gives for one input."""

from collections import Counter
from dataclasses import dataclass, field, replace

from lmdecode.pages.geometry import Box, widen
from lmdecode.pages.page import Page
from lmdecode.records import CHANNEL_MARK, Unit
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span, Transcript


@dataclass(frozen=True)
class Segment:
    """The transcript of a stretch of speech or of a line."""

    id: str
    transcript: Transcript
    unit: Unit = "frames"
    frame_size: float = 1.0
    """The length of a frame in `unit`."""
    start: float = 0.0
    """Where the transcript's first frame lies in the whole recording, in `unit`."""
    channel: int | None = None

    def position(self, frame: float) -> float:
        return self.start + frame * self.frame_size


@dataclass(frozen=True)
class Result:
    """What one input gave: a segment for each utterance or line, or an error."""

    id: str
    segments: list[Segment] = field(default_factory=list)
    error: str | None = None
    page: Page | None = None

    @property
    def text(self) -> str:
        return "\n".join(segment.transcript.text for segment in self.shown)

    @property
    def shown(self) -> list[Segment]:
        """Every line of a page has its row, but of a recording only the utterances that have words."""
        kept = [part for part in self.segments if part.transcript.text or part.unit != "seconds"]
        return kept or self.segments[:1]

    def speaker(self, segment: Segment) -> str:
        """What comes before a segment's text to name its channel, where channels were kept apart."""
        apart = segment.id.removeprefix(self.id).endswith(f"{CHANNEL_MARK}{segment.channel}")
        return f"[channel {segment.channel}] " if apart and segment.transcript.text else ""

    @property
    def has_lines(self) -> bool:
        return [segment.id for segment in self.segments] != [self.id]

    @property
    def transcripts(self) -> list[Transcript]:
        """One for each line of writing, or one for a recording, in whose frames its spans are counted."""
        parts = [segment.transcript for segment in self.segments]
        if (
            not parts
            or self.segments[0].unit != "seconds"
            or (len(parts) == 1 and not self.segments[0].start)
        ):
            return parts
        words: list[Span] = []
        tokens: list[Span] = []
        scores: Counter[str] = Counter()
        for segment, part in zip(self.segments, parts, strict=True):
            shift = round(segment.start / segment.frame_size)
            for spans, own in ((words, part.words), (tokens, part.tokens)):
                spans += [replace(span, start=span.start + shift, end=span.end + shift) for span in own]
            scores.update(part.scores)
        text = join_words(part.text for part in parts)
        return [Transcript(text, sum(part.score for part in parts), scores, words, tokens)]


def word_boxes(result: Result, index: int) -> list[Box] | None:
    """Where the words of a line lie on its page."""
    if result.page is None or (cut := result.page.cuts[index]) is None:
        return None
    segment = result.segments[index]
    words, size = segment.transcript.words, segment.frame_size
    letters = sum(len(word.text) for word in words)
    stretches = widen([(word.start * size, word.end * size) for word in words], letters)
    return [result.page.box(cut, *stretch) for stretch in stretches]
