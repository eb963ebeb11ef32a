"""One utterance explained: its text at each stage, what changed and why, and the causes of its errors."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from statistics import mode
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from lmdecode.decoding.comparison import Comparer, Rivalry
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.records import Document, Emissions, Segment
from lmdecode.report.characters import by_character
from lmdecode.report.own_text import laid_over, own_text
from lmdecode.report.passages import Passage, shortened
from lmdecode.report.stages import plan_stages
from lmdecode.text.differences import Cell, Stretch, aligned, stretches
from lmdecode.text.error_rates import Edits, Metric, comparable, count_edits
from lmdecode.text.known import KnownText
from lmdecode.text.scripts import join_words, words_of
from lmdecode.text.transcript import Transcript
from lmdecode.training.adaptation.learnt import learnt_documents
from lmdecode.transcription.transcriber import Transcriber

METRICS: tuple[Metric, ...] = ("wer", "cer")
_JOINS: tuple[Callable[[list[str]], str], ...] = (" ".join, join_words)
RECOGNIZER, BONUSES = "recogniser", "bonuses"
_LONGEST_STRETCH = 200  # words; aligning takes frames times labels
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
    words: range = range(0)
    """Which words of the result are `after`."""
    author: str | None = None
    """The LM whose stage first has it, if that LM is for it; else the party that prefers it most."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.gain)


class Step(NamedTuple):
    """A stretch where a stage differs from the one before it."""

    before: str
    after: str
    gain: int
    """The word errors that it removes from that stage; 0 without a reference."""


def verdict_of(gain: int) -> Verdict:
    return "fixed" if gain > 0 else "broken" if gain < 0 else "changed"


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
    utterance: Segment
    result: Transcript
    rows: list[list[Cell]]
    """A row a stage, and then the reference if there is one."""
    edits: dict[Metric, list[Edits]]
    """Of each stage. Empty without a reference."""
    changes: list[Change]
    mistakes: list[Mistake]
    document: Document | None = None
    steps: Sequence[Sequence[Step]] = ()
    """For each stage after the first."""
    own: KnownText | None = None
    """The text that the line's XML or collection has."""
    frames: tuple[int, int] | None = None
    """If it is a part of a long utterance, where it lies in that."""

    @cached_property
    def shown(self) -> Transcript:
        """What a proofreader begins with."""
        if self.own is None:
            return self.result
        return laid_over(self.own, self.result, len(self.utterance.matrix))

    @property
    def gains(self) -> list[int]:
        """The word errors that each stage after the first removes from the one before it."""
        errors = [edits.errors for edits in self.edits.get("wer", ())]
        return [before - after for before, after in pairwise(errors)] or [0] * len(self.steps)

    @property
    def doubts(self) -> list[float]:
        """For each word, the probability that it is wrong."""
        return [1 - (word.confidence or 0) for word in self.result.words]


@dataclass(frozen=True)
class _Draft:
    """A passage's words at each stage and then in the reference, as they are written and as compared."""

    passage: Passage
    document: Document
    texts: list[list[str]]
    keys: list[list[str]]
    changed: list[Stretch]
    wrong: list[Stretch]


class Explainer:
    def __init__(self, transcriber: Transcriber, documents: Sequence[Document] = ()) -> None:
        """Each document is read with its own LMs. Only those of the main language are explained."""
        general = mode(map(transcriber.general_decoder, documents)) if documents else transcriber.decoder
        decoder = self.decoder = _of_main_language(general, documents)
        self._chooses = general.automatic
        self.learnt = learnt_documents(documents)
        self.comparer = Comparer(decoder, transcriber.hotwords)
        self.weights = {name: weight for name, weight in decoder.weights.items() if weight}
        self.plan = plan_stages(transcriber, decoder)
        self.stages = {stage.key: stage.transcriber for stage in self.plan}
        self._key = lru_cache(1 << 16)(partial(comparable, ignore_case=self.comparer.one_case))

    def __call__(self, documents: Sequence[Document]) -> Iterator[Explanation]:
        drafts = list(self._drafts(documents))
        contested = [draft for draft in drafts if draft.changed or draft.wrong]
        scored = iter(self.comparer.compare([_rivalry(draft) for draft in contested]))
        for draft in drafts:
            ours, *rivals = next(scored) if draft.changed or draft.wrong else [None]
            known = ours if self._explains(draft.document) else None
            gaps = [self._gaps(known, rival) if known and rival else None for rival in rivals]
            yield self._explanation(draft, gaps)

    def _explains(self, document: Document) -> bool:
        """Whether it was read with the LMs that the stages are named after."""
        return not self._chooses or document.language in (None, self.decoder.language)

    def key(self, word: str) -> str:
        """A recogniser that writes one case cannot be wrong about case."""
        return self._key(word)

    def _drafts(self, documents: Sequence[Document]) -> Iterator[_Draft]:
        by_stage = [transcriber(documents) for transcriber in self.stages.values()]
        for document, *results in zip(documents, *by_stage, strict=True):
            if error := next((result.error for result in results if result.error), None):
                raise InputError(error)
            finals = [segment.transcript for segment in results[-1].segments]
            for line, utterance in enumerate(document.segments):
                earlier = [words_of(result.segments[line].transcript.text) for result in results[:-1]]
                context = self.plan[-1].transcriber.context_after(document, finals[:line])
                whole = Passage(
                    utterance, by_character(finals[line]), earlier, context, own_text(document, line)
                )
                for passage in shortened(whole):
                    yield self._draft(passage, replace(document, language=results[-1].language))

    def _draft(self, passage: Passage, document: Document) -> _Draft:
        texts = [*passage.earlier, [word.text for word in passage.result.words]]
        if (reference := passage.utterance.reference) is not None:
            texts.append(words_of(reference))
        keys = [list(map(self._key, text)) for text in texts]

        def differences(row: int) -> list[Stretch]:
            found, shift = [], 0
            for start, end, other in stretches(keys[len(passage.earlier)], keys[row]):
                found.append(Stretch(start, end, texts[row][start + shift : start + shift + len(other)]))
                shift += len(other) - (end - start)
            return found

        wrong = [] if reference is None else differences(-1)
        return _Draft(passage, document, texts, keys, differences(0), wrong)

    def _explanation(self, draft: _Draft, margins: Sequence[Margins | None]) -> Explanation:
        passage, keys = draft.passage, draft.keys
        words, ours = draft.texts[len(passage.earlier)], keys[len(passage.earlier)]
        known = passage.utterance.reference is not None

        def compared(stretch: Stretch) -> Stretch:
            return stretch._replace(other=list(map(self._key, stretch.other)))

        errors = Levenshtein.distance(ours, keys[-1])
        between = [stretches(ours, other) for other in keys[1 : len(passage.earlier)]]
        changes = []
        for stretch, margin in zip(draft.changed, margins, strict=False):
            start, end, other = stretch
            gain = Levenshtein.distance(compared(stretch).applied(ours), keys[-1]) - errors if known else 0
            margin = margin if _is_short(stretch) else None
            before, after = join_words(other), join_words(words[start:end])
            author = self._author(stretch, between, margin)
            changes.append(Change(before, after, gain, margin, range(start, end), author))
        mistakes = []
        missed = bool(draft.wrong) and _loses(margins[-1]) and self.comparer.allows(draft.texts[-1])
        for stretch, margin in zip(draft.wrong, margins[len(draft.changed) :], strict=False):
            start, end, other = stretch
            margin = margin if _is_short(stretch) else None
            cause: Cause = "search" if missed or _loses(margin) else "model"
            if margin is None or not self.comparer.allows(other):
                cause = "unwritable"
            count = Levenshtein.distance(ours[start:end], compared(stretch).other)
            mistakes.append(Mistake(join_words(words[start:end]), join_words(other), count, cause, margin))
        edits = {
            metric: [count_edits(join(keys[-1]), join(key), metric) for key in keys[:-1]]
            for metric, join in (zip(METRICS, _JOINS, strict=True) if known else ())
        }
        steps = [list(_steps(draft, stage, known)) for stage in range(1, len(self.plan))]
        rows = aligned(draft.texts, keys, known)
        return Explanation(
            passage.utterance,
            passage.result,
            rows,
            edits,
            changes,
            mistakes,
            draft.document,
            steps,
            passage.own,
            passage.frames,
        )

    def _author(
        self, change: Stretch, between: Sequence[list[Stretch]], margins: Margins | None
    ) -> str | None:
        """`between` has, for each stage between the first and the last, where it differs from the result."""
        if not margins:
            return None

        def overlaps(other: Stretch) -> bool:
            return other[:2] == change[:2] or (other.start < change.end and change.start < other.end)

        first = next(
            at for at, differences in enumerate([*between, []], 1) if not any(map(overlaps, differences))
        )
        name = self.plan[first].lm or ""
        return name if margins.get(name, 0) > 0 else max(margins, key=margins.__getitem__)

    def _gaps(self, ours: Transcript, theirs: Transcript) -> Margins:
        gaps = {RECOGNIZER: ours.scores["acoustic"] - theirs.scores["acoustic"]}
        gaps |= {name: w * (ours.scores[name] - theirs.scores[name]) for name, w in self.weights.items()}
        rest = ours.score - theirs.score - sum(gaps.values())
        return gaps | {BONUSES: rest} if abs(rest) > _TIE else gaps


def _of_main_language(decoder: Decoder, documents: Sequence[Document]) -> Decoder:
    lines_in: dict[str | None, list[Emissions]] = defaultdict(list)
    for document in documents:
        if lines := [line.emissions for line in document.segments if line.emissions is not None]:
            lines_in[decoder.for_document(lines).language if decoder.automatic else None] += lines
    known = [lines for language, lines in lines_in.items() if language] or list(lines_in.values())
    most = max(known, key=len, default=[])
    return decoder.for_document(most) if most else decoder


def _steps(draft: _Draft, stage: int, has_reference: bool) -> Iterator[Step]:
    old, new, reference = draft.keys[stage - 1], draft.keys[stage], draft.keys[-1]
    errors, shift = Levenshtein.distance(old, reference), 0
    for stretch in stretches(old, new):
        start, end, other = stretch
        gain = errors - Levenshtein.distance(stretch.applied(old), reference) if has_reference else 0
        after = draft.texts[stage][start + shift : start + shift + len(other)]
        yield Step(join_words(draft.texts[stage - 1][start:end]), join_words(after), gain)
        shift += len(other) - (end - start)


def _rivalry(draft: _Draft) -> Rivalry:
    """The result with each change undone, with each mistake mended, and last with all of them mended."""
    rivals = [[stretch] for stretch in draft.changed + draft.wrong]
    if len(draft.wrong) > 1:
        rivals.append(draft.wrong)
    passage = draft.passage
    scorable = [list(filter(_is_short, rival)) for rival in rivals]
    return Rivalry(passage.utterance.matrix, passage.result, scorable, passage.context)


def _is_short(stretch: Stretch) -> bool:
    return max(stretch.end - stretch.start, len(stretch.other)) <= _LONGEST_STRETCH


def _loses(margins: Margins | None) -> bool:
    return margins is not None and sum(margins.values()) < -_TIE
