"""Documents with their emissions and their ground truth, for tuning and explaining."""

import logging
from dataclasses import replace
from typing import Unpack

from lmdecode.collection.texts import texts_in
from lmdecode.datasets.finding import Sources
from lmdecode.datasets.references import match_ids, read_texts
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.progress import progress_bar, some
from lmdecode.recognizers.batching import BATCH_SIZE
from lmdecode.records import Document, RecognizerInfo, Segment, Utterance
from lmdecode.storage.files import StrPath
from lmdecode.text.known import KnownText
from lmdecode.text.sharing import share_reference
from lmdecode.transcription.inputs import Inputs, any_inputs
from lmdecode.transcription.options import ReadOptions, checked
from lmdecode.transcription.saved import SavedEmissions
from lmdecode.transcription.transcriber import Reader, read_whole

logger = logging.getLogger(__name__)


def labelled_documents(inputs: Inputs, reader: Reader, references: StrPath | None = None) -> list[Document]:
    """All the documents that `reader` reads, in memory. Segments without a `reference` get a warning."""
    if references:
        read_texts(texts_in(references))  # a faulty file is refused before the recogniser's long run
    others: list[str] = []

    def is_own(document: Document) -> bool:
        labels = reader.info.labels
        if labels and document.recognizer and document.recognizer.labels != labels:
            others.append(document.id)
        return others[-1:] != [document.id]

    unread = inputs.documents() if "labels" in inputs.options else filter(is_own, inputs.documents())
    documents: list[Document] = []
    with progress_bar() as bar:
        row = bar.add_task("reading", total=inputs.total)
        for document in read_whole(reader, unread, inputs.options.get("batch_size", BATCH_SIZE)):
            if document.error:
                raise InputError(document.error)
            documents.append(document.keeping(lambda segment: segment.emissions is not None))
            bar.advance(row)
    if others:
        logger.warning("left out %s, which another recogniser read than most", some(others))
    if references:
        documents = _with_references(documents, references)
    documents = [_shared(document) for document in documents]
    segments = [segment for document in documents for segment in document.segments]
    lacking = [segment.id for segment in segments if segment.reference is None]
    if references and len(lacking) == len(segments):
        raise InputError("the inputs have no texts; pass --references FILE, or a manifest with a text column")
    if 0 < len(lacking) < len(segments):
        logger.warning("no reference for %s; the error rates leave out such lines", some(lacking))
    return documents


def _shares_text(document: Document) -> bool:
    """Whether one reference may stand for all its segments, as for a cut recording or a bare scan."""
    return document.is_cut or (
        document.has_lines and all(part.reference is None for part in document.segments)
    )


def _labelled(segment: Segment, text: str | None) -> Segment:
    return replace(segment, given=None if text is None else KnownText(text))


def _with_references(documents: list[Document], references: StrPath) -> list[Document]:
    """A cut recording or a scan takes a text for each segment if the file has those, or else one in all."""
    lines = [segment.id for document in documents for segment in document.segments]
    if not lines:
        return documents
    texts = read_texts(texts_in(references), {*lines, *(document.id for document in documents)})
    ids: list[str] = []
    for document in documents:
        own = [segment.id for segment in document.segments]
        ids += [document.id] if _shares_text(document) and texts.keys().isdisjoint(own) else own
    texts = match_ids(ids, texts, references)
    return [
        replace(
            document,
            reference=texts.get(document.id),
            segments=[_labelled(segment, texts.get(segment.id)) for segment in document.segments],
        )
        for document in documents
    ]


def _shared(document: Document) -> Document:
    """The reference of a cut recording or a scan, divided where its segments' greedy texts line up."""
    info = document.recognizer
    if document.reference is None or not _shares_text(document) or not (info and info.labels):
        return document
    decoder = Decoder(info.labels, blank=info.blank)
    greedy = [decoder.greedy(segment.matrix).text for segment in document.segments]
    texts = share_reference(document.reference, greedy)
    return replace(document, segments=list(map(_labelled, document.segments, texts)))


def read_utterances(
    inputs: Sources, *, references: StrPath | None = None, **options: Unpack[ReadOptions]
) -> list[Utterance]:
    """The `id`, `emissions` and reference `text` of each utterance in anything that `tune` takes.

    >>> [utterance] = lmdecode.read_utterances("examples/line.png")
    >>> recognizer.decoder().decode(utterance.emissions).text
    'Le petit village est situé au bord de la rivière'
    """
    found = any_inputs(inputs, checked(options, ReadOptions))
    # No decoder is built, so bare matrices need no labels.
    reader = found.readers()[0] if found.names_labels() else SavedEmissions(RecognizerInfo([]))
    return [
        Utterance(
            part.id, part.emissions, part.unit, part.frame_size, part.reference, part.start, part.channel
        )
        for document in labelled_documents(found, reader, references)
        for part in document.segments
        if part.emissions is not None
    ]
