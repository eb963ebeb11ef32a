"""One utterance explained: its text at each stage, what changed and why, and the causes of its errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rapidfuzz.distance import Levenshtein

from lmdecode.decoding.comparison import Comparer
from lmdecode.errors import InputError
from lmdecode.inputs.emissions import Document, Matrix, Utterance
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.recognizers.transcription import Transcriber
from lmdecode.report.differences import Cell, Stretch, Words, aligned, stretches
from lmdecode.text.error_rates import Edits, Metric, comparable, count_edits
from lmdecode.text.transcript import Transcript

METRICS: tuple[Metric, ...] = ("wer", "cer")
RECOGNIZER, BONUSES = "recogniser", "bonuses"
# Aligning takes frames times labels, so in a longer input a stretch is scored with only the words near it.
_WHOLE_FRAMES, _NEAR_WORDS, _LONGEST_STRETCH = 2000, 8, 200
_TIE = 1e-3

Verdict = Literal["fixed", "broken", "changed"]
Cause = Literal["search", "model", "unwritable"]
Margins = dict[str, float]
"""By how many weighted nats each party prefers the result to a rival. They sum to the gap in score."""


@dataclass(frozen=True)
class Change:
    """A stretch where the result differs from the greedy text."""

    before: str
    after: str
    gain: int
    """The word errors that it removes; 0 without a reference."""
    margins: Margins | None

    @property
    def verdict(self) -> Verdict:
        return "fixed" if self.gain > 0 else "broken" if self.gain < 0 else "changed"


@dataclass(frozen=True)
class Mistake:
    """A stretch where the result differs from the reference."""

    written: str
    expected: str
    errors: int
    cause: Cause
    margins: Margins | None


@dataclass(frozen=True)
class Explanation:
    utterance: Utterance
    result: Transcript
    rows: list[list[Cell]]
    """A row a stage, and then the reference if there is one."""
    edits: dict[Metric, list[Edits]]
    """Of each stage. Empty without a reference."""
    changes: list[Change]
    mistakes: list[Mistake]


class Explainer:
    def __init__(self, transcriber: Transcriber) -> None:
        decoder = self.decoder = transcriber.decoder
        self.comparer = Comparer(decoder, transcriber.hotwords)
        self.weights = {name: weight for name, weight in decoder.weights.items() if weight}
        others = {name: 0.0 for name in self.weights if not isinstance(decoder.lms[name], NgramLM)}
        self.stages = {"greedy": replace(transcriber, greedy=True)}
        if 0 < len(others) < len(self.weights):
            first_pass = decoder.replace(weights=others)
            self.stages["n-gram"] = replace(transcriber, decoder=first_pass, confidence=False)
        last = "fused" if others else "n-gram" if self.weights else "search"
        self._last = self.stages[last] = replace(transcriber, confidence=True)

    def __call__(self, documents: Sequence[Document]) -> Iterator[Explanation]:
        by_stage = [transcriber(documents) for transcriber in self.stages.values()]
        for document, *results in zip(documents, *by_stage, strict=True):
            if error := next((result.error for result in results if result.error), None):
                raise InputError(error)
            finals = [segment.transcript for segment in results[-1].segments]
            for line, utterance in enumerate(document.utterances):
                transcripts = [result.segments[line].transcript for result in results]
                yield self._explain(utterance, transcripts, self._last.context_after(document, finals[:line]))

    def key(self, word: str) -> str:
        """A recogniser that writes one case cannot be wrong about case."""
        return comparable(word, ignore_case=self.comparer.one_case)

    def _explain(self, utterance: Utterance, transcripts: list[Transcript], context: str) -> Explanation:
        result, known = transcripts[-1], utterance.text is not None
        texts = [transcript.text.split() for transcript in transcripts[:-1]]
        texts.append(words := [word.text for word in result.words])
        if utterance.text is not None:
            texts.append(utterance.text.split())
        keys = [list(map(self.key, text)) for text in texts]
        ours = keys[len(transcripts) - 1]

        def differences(row: int) -> list[tuple[Stretch, Stretch]]:
            """Each stretch as it is compared, and as it is written."""
            pairs, shift = [], 0
            for start, end, other in stretches(ours, keys[row]):
                written = texts[row][start + shift : start + shift + len(other)]
                pairs.append((Stretch(start, end, other), Stretch(start, end, written)))
                shift += len(other) - (end - start)
            return pairs

        changed, wrong = differences(0), differences(-1) if known else []
        rivals = [shown for _, shown in changed + wrong]
        if wrong:
            rivals.append(Stretch(0, len(words), texts[-1]))
        margins = self._margins(utterance.emissions, result, rivals, context) if rivals else []

        errors = Levenshtein.distance(ours, keys[-1])
        changes = []
        for (stretch, shown), margin in zip(changed, margins, strict=False):
            gain = Levenshtein.distance(stretch.applied(ours), keys[-1], score_hint=errors) - errors
            after = " ".join(words[shown.start : shown.end])
            changes.append(Change(" ".join(shown.other), after, gain if known else 0, margin))
        mistakes = []
        missed = bool(wrong) and _loses(margins[-1]) and self.comparer.allows(texts[-1])
        for (stretch, shown), margin in zip(wrong, margins[len(changed) :], strict=False):
            cause: Cause = "search" if missed or _loses(margin) else "model"
            if margin is None or not self.comparer.allows(shown.other):
                cause = "unwritable"
            count = Levenshtein.distance(ours[stretch.start : stretch.end], stretch.other)
            written = " ".join(words[shown.start : shown.end])
            mistakes.append(Mistake(written, " ".join(shown.other), count, cause, margin))
        edits = {
            metric: [count_edits(" ".join(keys[-1]), " ".join(key), metric) for key in keys[:-1]]
            for metric in (METRICS if known else ())
        }
        return Explanation(utterance, result, aligned(texts, keys, known), edits, changes, mistakes)

    def _margins(
        self, emissions: Matrix, result: Transcript, rivals: Sequence[Stretch], context: str
    ) -> list[Margins | None]:
        """The result against itself with each stretch put in. None where that cannot be aligned."""
        logprobs, spans = self.comparer.logprobs(emissions), result.words
        words = [span.text for span in spans]
        if len(logprobs) <= _WHOLE_FRAMES:
            return self._compare(logprobs, words, rivals, context)
        margins: list[Margins | None] = []
        for start, end, other in rivals:
            if max(end - start, len(other)) > _LONGEST_STRETCH:
                margins.append(None)
                continue
            first, last = max(start - _NEAR_WORDS, 0), min(end + _NEAR_WORDS, len(words))
            # The frames reach to the words outside the window, on whichever side the script puts them.
            left = min((span.start for span in spans[first:last]), default=0)
            right = max((span.end for span in spans[first:last]), default=0)
            around = spans[max(first - _NEAR_WORDS, 0) : last + _NEAR_WORDS]
            left = max((span.end for span in around if span.end <= left), default=0)
            right = min((span.start for span in around if span.start >= right), default=len(logprobs))
            frames = logprobs[left:right]
            earlier = " ".join(words[max(first - 4 * _NEAR_WORDS, 0) : first]) or context
            near = Stretch(start - first, end - first, other)
            margins += self._compare(frames, words[first:last], [near], earlier)
        return margins

    def _compare(
        self, logprobs: Matrix, words: Words, rivals: Sequence[Stretch], context: str
    ) -> list[Margins | None]:
        texts = [" ".join(words), *(" ".join(rival.applied(words)) for rival in rivals)]
        scored = self.comparer(logprobs, texts, context)
        ours = scored.get(texts[0])
        return [self._gaps(ours, scored[text]) if ours and text in scored else None for text in texts[1:]]

    def _gaps(self, ours: Transcript, theirs: Transcript) -> Margins:
        gaps = {RECOGNIZER: ours.scores["acoustic"] - theirs.scores["acoustic"]}
        gaps |= {name: w * (ours.scores[name] - theirs.scores[name]) for name, w in self.weights.items()}
        rest = ours.score - theirs.score - sum(gaps.values())
        return gaps | {BONUSES: rest} if abs(rest) > _TIE else gaps


def _loses(margins: Margins | None) -> bool:
    return margins is not None and sum(margins.values()) < -_TIE
