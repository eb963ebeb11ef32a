"""From inputs to documents. The commands, `Recognizer`, live streams and Ray's workers all hold one."""

import logging
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Protocol, Self

from lmdecode.decoding.decoder import Decoder
from lmdecode.emissions.checking import as_logits
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import Cancelled, InputError
from lmdecode.recognizers.batching import BATCH_SIZE
from lmdecode.records import Document, Emissions, RecognizerInfo, Segment
from lmdecode.storage.hub import is_hub_name
from lmdecode.text.known import Provenance
from lmdecode.text.sentences import SENTENCE_END, SentenceCase
from lmdecode.text.spoken import is_english, timed_by_sound, without_fillers
from lmdecode.text.transcript import Transcript
from lmdecode.transcription.network import Advance
from lmdecode.transcription.options import Hotwords, Options, decoder_for, describe, hotwords_of
from lmdecode.transcription.own_decoders import OwnDecoders
from lmdecode.transcription.read_ahead import leaves_a_core, read_ahead
from lmdecode.transcription.saved import SavedEmissions

_DENSE_LABELS = 512
"""Emissions over more labels than this are kept sparse."""

logger = logging.getLogger(__name__)


class Reader(Protocol):
    """What gives documents their emissions: a `Network`, or `SavedEmissions`."""

    @property
    def info(self) -> RecognizerInfo: ...

    @property
    def device(self) -> str: ...

    def batches(self, documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
        """Groups of at most `size` that fit in memory."""

    def read(self, batch: Iterable[Document], advance: Advance) -> Iterator[list[Document]]:
        """The documents in rounds. The last of a round may be `unfinished`, and go on in the next."""


@dataclass(frozen=True)
class Transcriber:
    """A reader and a decoder, with the options of its calls. `dataclasses.replace` varies them cheaply."""

    decoder: Decoder
    greedy: bool = False
    hotwords: Hotwords | None = None
    context: str | None = None
    """A prompt that comes before every utterance."""
    confidence: bool = False
    threads: int | None = None
    sentence_case: bool = False
    reader: Reader = SavedEmissions(RecognizerInfo([]))  # noqa: RUF009
    batch_size: int = BATCH_SIZE
    keep_emissions: bool = False
    own_decoders: OwnDecoders | None = None
    """Where several recognisers read together with their default LMs."""
    drop_fillers: bool = False

    @classmethod
    def from_options(cls, reader: Reader, options: Options) -> Self:
        """The LMs that it takes are logged."""
        hotwords, greedy = hotwords_of(options), options.get("greedy", False)
        decoder = decoder_for(reader.info, options, reader.device)
        # A decoder that chose values has printed them itself.
        if greedy or not (decoder.chosen and any(decoder.weights.values())):
            logger.info("%s", "greedy decoding, with no language model" if greedy else describe(decoder))
        # Only a recogniser or a neural LM brings in torch.
        if (threads := options.get("threads")) and (torch := sys.modules.get("torch")):
            torch.set_num_threads(threads)
        own = None
        if reader.info.members and not options.keys() & {"lm", "decoder"}:
            own = OwnDecoders(
                reader.info, decoder, partial(decoder_for, options=options, device=reader.device)
            )
        return cls(
            decoder,
            greedy=greedy,
            hotwords=hotwords or None,
            context=options.get("context"),
            confidence=options.get("confidence", False),
            threads=threads,
            sentence_case=options.get("sentence_case", False),
            drop_fillers=options.get("drop_fillers", False),
            reader=reader,
            batch_size=options.get("batch_size", BATCH_SIZE),
            own_decoders=own,
        )

    def batches(
        self, unread: Iterable[Document], progress: Advance | None = None, cancel: Event | None = None
    ) -> Iterator[list[Document]]:
        """The finished documents, in order and a batch at a time. One that cannot be read has its `error`.

        Where a core is free, a network reads on while what it has read is decoded and used.
        `progress` is told of the share of an input that was just done within a batch. Once `cancel` is set,
        `Cancelled` is raised before the next input, or within a minute of a long recording.
        """

        def advance(inputs: float) -> None:
            if cancel is not None and cancel.is_set():
                raise Cancelled
            if progress is not None:
                progress(inputs)

        batches = self.reader.batches(unread, self.batch_size)
        if isinstance(self.reader, SavedEmissions) or not leaves_a_core(self.reader.device, self.threads):
            yield from (self.batch(batch, advance) for batch in batches)
        else:
            with closing(read_ahead(self.reader.read, batches, advance)) as read:
                yield from map(self._finished, read)

    def batch(self, unread: Sequence[Document], advance: Advance = lambda _: None) -> list[Document]:
        """A long recording passes in parts, of which only the text is kept unless `keep_emissions`."""
        return self._finished(self.reader.read(unread, advance))

    def _finished(self, read: Iterable[list[Document]]) -> list[Document]:
        last = deque(self._joined(read), maxlen=1)
        return [self.polished(document) for done in last for document in done]

    def rounds(self, unread: Sequence[Document], advance: Advance) -> Iterator[list[Document]]:
        """All that is read of a batch so far, after each part of a long recording. It is not yet polished."""
        return self._joined(self.reader.read(unread, advance))

    def _joined(self, read: Iterable[list[Document]]) -> Iterator[list[Document]]:
        done: list[Document] = []
        for first, *others in filter(None, read):
            if not (done and done[-1].unfinished):
                done += map(self._slimmed, self._decoded([first, *others]))
                yield list(done)
                continue
            begun = done.pop()
            texts = (segment.transcript.text for segment in reversed(begun.segments))
            first = replace(first, context=next(filter(None, texts), first.context))
            first, *others = map(self._slimmed, self._decoded([first, *others]))
            error = begun.error or first.error
            segments = [] if error else begun.segments + first.segments
            begun = replace(begun, language=begun.language or first.language)
            done += [replace(begun, segments=segments, error=error, unfinished=first.unfinished), *others]
            yield list(done)

    def __call__(self, documents: Sequence[Document]) -> list[Document]:
        """Decode documents that have their emissions."""
        return list(map(self.polished, self._decoded(documents)))

    def _decoded(self, documents: Sequence[Document]) -> list[Document]:
        """Each document gets its own LMs and weights. Those that get the same are decoded together."""
        groups: dict[Decoder, list[int]] = defaultdict(list)
        for index, document in enumerate(documents):
            groups[self._decoder_for(document)].append(index)
        done: dict[int, Document] = {}
        for decoder, places in groups.items():
            own = self if decoder is self.decoder else replace(self, decoder=decoder)
            done.update(zip(places, own._searched([documents[index] for index in places]), strict=True))
        return [done[index] for index in range(len(documents))]

    def _decoder_for(self, document: Document) -> Decoder:
        lines = [segment.emissions for segment in document.segments if segment.emissions is not None]
        if self.greedy or document.error or not lines:
            return self.decoder
        try:
            return self.general_decoder(document).for_document(lines)
        except InputError:
            # The search will say which line is at fault.
            return self.decoder

    def general_decoder(self, document: Document) -> Decoder:
        """That of the recognisers which read the document, before it is fitted to the text."""
        own = self.own_decoders
        return own(document) if own and own.default is self.decoder else self.decoder

    def _searched(self, documents: Sequence[Document]) -> list[Document]:
        """The n-th lines of all the pages are decoded together, each after the line before it."""
        transcripts: list[list[Transcript]] = [[] for _ in documents]
        errors = [document.error for document in documents]
        for line in range(max((len(document.segments) for document in documents), default=0)):
            active: dict[int, Emissions] = {}
            for index, document in enumerate(documents):
                if line < len(document.segments) and errors[index] is None:
                    if (segment := document.segments[line]).emissions is None:
                        transcripts[index].append(segment.transcript)
                    else:
                        active[index] = segment.emissions
            contexts = [self.context_after(documents[index], transcripts[index]) for index in active]
            for index, outcome in zip(active, self._each([*active.values()], contexts), strict=True):
                if isinstance(outcome, InputError):
                    errors[index] = f"{documents[index].segments[line].id}: {outcome}"
                else:
                    transcripts[index].append(outcome)
        return list(map(self._with_text, documents, transcripts, errors))

    def _with_text(self, document: Document, transcripts: list[Transcript], error: str | None) -> Document:
        if error is not None:
            return replace(document, segments=[], page=None, error=error)
        segments = [
            replace(part, transcript=new) for part, new in zip(document.segments, transcripts, strict=True)
        ]
        language = self.reader.info.language or self.decoder.language or document.language
        return replace(
            document,
            segments=segments,
            language=language,
            recognizer=self._recognizer,
            provenance=self.provenance(),
        )

    @cached_property
    def _recognizer(self) -> RecognizerInfo:
        """The reader's, with what the decoder has settled."""
        info, decoder = self.reader.info, self.decoder
        return replace(
            info, labels=info.labels or decoder.labels, blank=decoder.blank, direction=decoder.direction
        )

    def provenance(self) -> Provenance:
        model, revision = self.reader.info.model, self.reader.info.revision
        if revision and is_hub_name(model):
            model = f"{model.partition('@')[0]}@{revision}"
        lms = [name for name, weight in self.decoder.weights.items() if weight and not self.greedy]
        names = [Path(model).name if Path(model).is_absolute() else model, *lms]
        return Provenance.today(*filter(None, names))

    def _slimmed(self, document: Document) -> Document:
        if not self.keep_emissions:
            return document.without_emissions()
        return replace(document, segments=list(map(self._compact, document.segments)))

    def _compact(self, segment: Segment) -> Segment:
        if segment.emissions is None:
            return segment
        logits = as_logits(segment.emissions, self.decoder.alphabet)
        wide = logits.shape[1] > _DENSE_LABELS and not isinstance(logits, SparseEmissions)
        return replace(segment, emissions=SparseEmissions.from_dense(logits) if wide else logits)

    @cached_property
    def _case(self) -> SentenceCase:
        names = [self.hotwords] if isinstance(self.hotwords, str) else self.hotwords or ()
        return SentenceCase(self.decoder.alphabet.characters, names)

    def polished(self, document: Document) -> Document:
        """What is done to the text once the LMs have no more need of it as context."""
        language = document.language or self.reader.info.language
        texts = [segment.transcript.text for segment in document.segments]
        english = self.drop_fillers and (language == "en" if language else is_english(texts))

        def polish(segment: Segment) -> Segment:
            transcript = (
                timed_by_sound(segment.transcript) if segment.unit == "seconds" else segment.transcript
            )
            if self.drop_fillers and segment.unit != "pixels":
                transcript = without_fillers(transcript, english=english)
            return replace(segment, transcript=self._case(transcript) if self.sentence_case else transcript)

        return replace(document, segments=list(map(polish, document.segments)), language=language)

    def context_after(self, document: Document, earlier: Sequence[Transcript]) -> str:
        """The prompt, and on a line of its own the last text before the document's next segment."""
        previous = next((line.text for line in reversed(earlier) if line.text), document.context)
        if document.is_cut:
            return self.context_after_speech(previous)
        return "\n".join(text for text in (self.context, previous) if text)

    def context_after_speech(self, previous: str | None) -> str:
        """The same before an utterance that follows a pause, and so begins a sentence."""
        return "".join(text + SENTENCE_END for text in (self.context, previous) if text)

    def decode(self, matrix: Emissions, context: str) -> Transcript:
        if self.greedy:
            return self.decoder.greedy(matrix)
        return self.decoder.decode(
            matrix, hotwords=self.hotwords, context=context, confidence=self.confidence
        )

    def _each(self, batch: list[Emissions], contexts: list[str]) -> Sequence[Transcript | InputError]:
        """A fault in one matrix is that matrix's alone; one that they all share is raised."""
        try:
            if self.greedy or not batch:
                return [self.decoder.greedy(matrix) for matrix in batch]
            return self.decoder.decode_batch(
                batch,
                threads=self.threads,
                hotwords=self.hotwords,
                context=contexts,
                confidence=self.confidence,
            )
        except InputError:
            outcomes = [self._alone(*pair) for pair in zip(batch, contexts, strict=True)]
        faults = [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]
        if len(faults) == len(batch) > 1 and len(set(faults)) == 1:
            raise InputError(faults[0])
        return outcomes

    def _alone(self, matrix: Emissions, context: str) -> Transcript | InputError:
        try:
            return self.decode(matrix, context)
        except InputError as error:
            return error


def read_whole(
    reader: Reader, unread: Iterable[Document], size: int = BATCH_SIZE, advance: Advance = lambda _: None
) -> Iterator[Document]:
    """The documents with all their emissions, not yet decoded."""
    rounds = chain.from_iterable(reader.read(batch, advance) for batch in reader.batches(unread, size))
    earlier: list[Segment] = []
    for document in chain.from_iterable(rounds):
        earlier += document.segments
        if not document.unfinished:
            yield document if document.error else replace(document, segments=earlier)
            earlier = []
