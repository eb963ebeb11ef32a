"""What decoding returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Alternative:
    """Another reading of a word. The text is empty where the rival reading has no word there."""

    text: str
    probability: float
    before: int = 0
    after: int = 0
    """How many neighbours on either side it replaces too, as "today" does for each word of "to day"."""


@dataclass(frozen=True, slots=True)
class Span:
    """A word or token and its frames, `end` exclusive."""

    text: str
    start: int
    end: int
    confidence: float | None = None
    """The probability that it is right, if confidence was asked for."""
    alternatives: tuple[Alternative, ...] = ()
    """A word's rivals, likeliest first, if confidence was asked for."""
    label: int | None = None
    """A token's column in the emissions."""


Spans = tuple[list[Span], list[Span]]


class Transcript:
    """A text with its scores, in natural log, and the frames of its words and tokens.

    `score` is what the search maximises. `scores` has its unweighted parts: "acoustic", and each LM by name.

    >>> transcript = decoder.decode(emissions)
    >>> word = transcript.words[2]
    >>> word.text, word.start, word.end, list(transcript.scores)
    ('KNIGHT', 35, 45, ['acoustic', 'english.arpa.xz'])
    """

    __slots__ = ("_spans", "score", "scores", "text")

    def __init__(
        self,
        text: str,
        score: float = 0.0,
        scores: Mapping[str, float] | None = None,
        words: Iterable[Span] = (),
        tokens: Iterable[Span] = (),
    ) -> None:
        self.text = text
        self.score = score
        self.scores = dict(scores or {})
        self._spans: Spans | Callable[[], Spans] = (list(words), list(tokens))

    @classmethod
    def _deferred(
        cls, text: str, score: float, scores: dict[str, float], spans: Callable[[], Spans]
    ) -> "Transcript":
        """Spans are built on first use: making them takes longer than the search that found them."""
        transcript = cls.__new__(cls)
        transcript.text, transcript.score, transcript.scores, transcript._spans = text, score, scores, spans
        return transcript

    def _resolved(self) -> Spans:
        spans = self._spans
        if callable(spans):
            spans = self._spans = spans()
        return spans

    @property
    def words(self) -> list[Span]:
        return self._resolved()[0]

    @property
    def tokens(self) -> list[Span]:
        """The labels that spell the text, the boundaries between words included."""
        return self._resolved()[1]

    def _fields(self) -> tuple[Any, ...]:
        return self.text, self.score, self.scores, self.words, self.tokens

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transcript) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash((self.text, self.score))

    def __reduce__(self) -> tuple[Any, ...]:
        return Transcript, self._fields()

    def __repr__(self) -> str:
        return f"Transcript(text={self.text!r}, score={self.score:.3f})"

    def __str__(self) -> str:
        return self.text
