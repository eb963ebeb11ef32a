"""A text that a decoder has scored, term by term."""

from collections.abc import Mapping

from lmdecode.decoding.engine import Engine, Scored
from lmdecode.decoding.options import Options
from lmdecode.text.transcript import Transcript


class Hypothesis:
    """An entry of an n-best list, for code that works on the terms of the score.

    Everything is computed when it is asked for, so long lists cost little more than their search.
    """

    __slots__ = ("_engine", "_options", "_scored", "_weights")

    def __init__(
        self, scored: Scored, engine: Engine, weights: Mapping[str, float], options: Options
    ) -> None:
        self._scored, self._engine, self._weights, self._options = scored, engine, weights, options

    @property
    def transcript(self) -> Transcript:
        return self._engine.transcript(self._scored)

    @property
    def spelling(self) -> str:
        """The text as the labels spell it: in frame order, and before a lexicon rewrites it."""
        return self._scored.reading.summary[0]

    @property
    def score(self) -> float:
        """What the search maximises."""
        return self._engine.total(self._scored)

    @property
    def acoustic(self) -> float:
        return self._scored.reading.summary[2][0]

    @property
    def scores(self) -> dict[str, float]:
        """The unweighted terms: "acoustic", and each LM by name."""
        return self.transcript.scores

    @property
    def word_count(self) -> int:
        """What `word_bonus` multiplies."""
        return self._scored.reading.word_count

    @property
    def token_count(self) -> int:
        """What `token_bonus` multiplies."""
        return self._scored.reading.length

    def word_frames(self) -> list[tuple[str, tuple[int, int]]]:
        """Each word of `spelling`, with its first frame and the frame after its last."""
        words = self._engine.renderer.native.words(self._scored.reading)
        return [(word, (start, end)) for word, start, end, _ in words]

    def confidence_features(self) -> list[list[float]]:
        """For each word of `spelling`, what a `Calibration` weighs. Search with `confidence=True`."""
        return self._engine.renderer.native.word_features(self._scored.reading)

    def score_at(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        word_bonus: float | None = None,
        token_bonus: float | None = None,
    ) -> float:
        """The score with some weights, by name, or bonuses changed. No LM is called."""
        score, scores = self.score, self.scores
        score += sum(
            (weight - self._weights[name]) * scores[name] for name, weight in (weights or {}).items()
        )
        if word_bonus is not None:
            score += (word_bonus - self._options.word_bonus) * self.word_count
        if token_bonus is not None:
            score += (token_bonus - self._options.token_bonus) * self.token_count
        return score

    def __repr__(self) -> str:
        return f"Hypothesis({self.spelling!r}, score={self.score:.3f})"
