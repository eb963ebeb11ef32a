"""Decoding documents, with each utterance as the context of the next."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from lmdecode.collection.results import Result, Segment
from lmdecode.errors import InputError
from lmdecode.records import Document, Matrix
from lmdecode.text.sentences import SENTENCE_END, SentenceCase
from lmdecode.text.transcript import Transcript

if TYPE_CHECKING:
    from lmdecode.decoding.decoder import Decoder

Hotwords = Sequence[str] | Mapping[str, float | None]


@dataclass(frozen=True)
class Transcriber:
    """A decoder with the options of its calls."""

    decoder: "Decoder"
    greedy: bool = False
    hotwords: Hotwords | None = None
    context: str | None = None
    """A prompt that comes before every utterance."""
    confidence: bool = False
    threads: int | None = None
    sentence_case: bool = False

    def __call__(self, documents: Sequence[Document]) -> list[Result]:
        """A result a document. The n-th lines of all the pages are decoded together."""
        return list(map(self._finished, self._as_decoded(documents)))

    def _as_decoded(self, documents: Sequence[Document]) -> list[Result]:
        transcripts: list[list[Transcript]] = [[] for _ in documents]
        errors = [document.error for document in documents]
        for line in range(max((len(document.utterances) for document in documents), default=0)):
            active = [
                index
                for index, document in enumerate(documents)
                if line < len(document.utterances) and errors[index] is None
            ]
            outcomes = self._each(
                [documents[index].utterances[line].emissions for index in active],
                [self.context_after(documents[index], transcripts[index]) for index in active],
            )
            for index, outcome in zip(active, outcomes, strict=True):
                if isinstance(outcome, InputError):
                    errors[index] = f"{documents[index].utterances[line].id}: {outcome}"
                else:
                    transcripts[index].append(outcome)
        return list(map(_result, documents, transcripts, errors))

    def results(self, rounds: Iterable[Sequence[Document]]) -> Iterator[Result]:
        """A result an item, from documents that may come in parts. Only the text of a part is kept."""
        begun: Result | None = None
        for first, *others in filter(None, rounds):
            if begun:
                texts = (segment.transcript.text for segment in reversed(begun.segments))
                first = replace(first, context=next(filter(None, texts), first.context))
            results = self._as_decoded(documents := [first, *others])
            if begun and not results[0].error:
                results[0] = (
                    begun if begun.error else replace(begun, segments=begun.segments + results[0].segments)
                )
            begun = results.pop() if documents[-1].unfinished else None
            yield from map(self._finished, results)

    @cached_property
    def _case(self) -> SentenceCase:
        names = [self.hotwords] if isinstance(self.hotwords, str) else self.hotwords or ()
        return SentenceCase(self.decoder.alphabet.characters, names)

    def cased(self, transcript: Transcript) -> Transcript:
        return self._case(transcript) if self.sentence_case else transcript

    def _finished(self, result: Result) -> Result:
        if not self.sentence_case:
            return result
        return replace(
            result,
            segments=[replace(part, transcript=self.cased(part.transcript)) for part in result.segments],
        )

    def context_after(self, document: Document, earlier: Sequence[Transcript]) -> str:
        """The prompt, and on a line of its own the last text before the document's next utterance."""
        previous = next((line.text for line in reversed(earlier) if line.text), document.context)
        if document.is_cut:
            return self.context_after_speech(previous)
        return "\n".join(text for text in (self.context, previous) if text)

    def context_after_speech(self, previous: str | None) -> str:
        """The same before an utterance that follows a pause, and so begins a sentence."""
        return "".join(text + SENTENCE_END for text in (self.context, previous) if text)

    def decode(self, matrix: Matrix, context: str) -> Transcript:
        return self._decode([matrix], [context])[0]

    def _each(self, batch: list[Matrix], contexts: list[str]) -> Sequence[Transcript | InputError]:
        """A fault in one matrix is that matrix's alone; one that they all share is raised."""
        try:
            return self._decode(batch, contexts)
        except InputError:
            outcomes = [self._alone(*pair) for pair in zip(batch, contexts, strict=True)]
        faults = [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]
        if len(faults) == len(batch) > 1 and len(set(faults)) == 1:
            raise InputError(faults[0])
        return outcomes

    def _alone(self, matrix: Matrix, context: str) -> Transcript | InputError:
        try:
            if self.greedy:
                return self.decode(matrix, context)
            return self.decoder.decode(
                matrix, hotwords=self.hotwords, context=context, confidence=self.confidence
            )
        except InputError as error:
            return error

    def _decode(self, batch: list[Matrix], contexts: list[str]) -> list[Transcript]:
        if self.greedy:
            return [self.decoder.greedy(matrix) for matrix in batch]
        return self.decoder.decode_batch(
            batch, threads=self.threads, hotwords=self.hotwords, context=contexts, confidence=self.confidence
        )


def _result(document: Document, transcripts: list[Transcript], error: str | None) -> Result:
    if error is not None:
        return Result(document.id, error=error)
    segments = [
        Segment(
            utterance.id, transcript, utterance.unit, utterance.frame_size, utterance.start, utterance.channel
        )
        for utterance, transcript in zip(document.utterances, transcripts, strict=True)
    ]
    return Result(document.id, segments, page=document.page)
