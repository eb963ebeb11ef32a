"""The runs of `transcribe` and `decode`, from their inputs to their output."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.destinations import open_output, reserved
from lmdecode.collection.outputs.journal import Provenance
from lmdecode.collection.outputs.streams import Output, Rendered
from lmdecode.datasets.emissions import ShardWriter
from lmdecode.datasets.finding import as_sources, files_read
from lmdecode.datasets.fingerprints import digest, item_fingerprint, item_place, option_fingerprint
from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file
from lmdecode.records import Document, Item, RecognizerInfo
from lmdecode.storage.files import StrPath, paths_among
from lmdecode.storage.locks import locked
from lmdecode.transcription.cluster import map_batches
from lmdecode.transcription.options import (
    SEARCH_OPTIONS,
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    OutputOptions,
    RunOptions,
    with_keywords,
)
from lmdecode.transcription.recognition import Advance
from lmdecode.transcription.saved import saved_batches, saved_provenance
from lmdecode.transcription.sources import Media, Saved, Source
from lmdecode.transcription.writing import render, writing

_TEXTS = ("context", "hotword", "boundary", "direction")
"""Options whose strings never name a file."""


class _Outcome(NamedTuple):
    results: list[Rendered]
    documents: list[Document]
    """Empty unless the emissions are to be saved."""
    info: RecognizerInfo


class _Worker:
    """What turns a batch of items into output, in this process or in a worker of a cluster."""

    def __init__(self, source: Media, decoding: DecodingOptions, form: Format, keep_emissions: bool) -> None:
        self.source, self.format, self.keep_emissions = source, form, keep_emissions
        self.transcriber = source.transcriber(decoding)

    def __call__(self, batch: Sequence[Item], advance: Advance | None = None) -> _Outcome:
        kept = self.source.read(batch, advance) if self.keep_emissions else []
        results = self.transcriber.results([kept] if kept else self.source.recognizer.rounds(batch, advance))
        rendered = render(results, self.format)
        return _Outcome(rendered, [replace(document, page=None) for document in kept], self.source.info)


@with_keywords
def transcribe(
    inputs: Any,
    model: ModelOptions,
    options: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    emissions: StrPath | None = None,
    ray: str | None = None,
) -> None:
    """What `lmdecode transcribe` does: write the text of recordings or images. Its flags are the keywords.

    An input that cannot be read is logged and the others go on; InputError is raised at the end.
    """
    if ray:
        # Ray picks each worker's GPU, and a worker that asked for none must use none.
        device = "cpu" if run.device in (None, "auto") else str(run.device).partition(":")[0]
        run = replace(run, device=device, threads=run.threads or 1)
    inputs = as_sources(inputs)
    source = Media(inputs, model, run, options.output)
    deciding = vars(model) | {"model": source.model}
    with ExitStack() as stack:
        output = stack.enter_context(_opened(options, inputs, source, decoding, deciding, pages=source.pages))
        if output.format.timed and source.modality != "audio":
            raise InputError(
                f"the format {output.format.name} needs times; for images use text, tsv, jsonl or xml"
            )
        if output.format.confidence and not decoding.greedy:
            decoding = replace(decoding, confidence=True)
        shards = None
        if emissions:
            if Path(options.output or "-").resolve() != Path(emissions).resolve():
                stack.enter_context(locked(emissions, folder=True))
            loading = {
                name: option_fingerprint(value, True, False) for name, value in model.loading().items()
            }
            shards = ShardWriter(emissions, resume=options.resume, items=source.items, options=loading)
        writer = stack.enter_context(writing(output, source.total))

        def is_page(item: Item) -> bool:
            return source.segmented or bool(item.path and is_page_file(item.path))

        left = {
            item.id: item
            for item in source.items
            if not writer.is_settled(item.id, partial(_provenance, item), page=is_page(item))
        }
        items = [item for item in source.items if item.id in left or (shards and item.id not in shards.done)]
        batches = source.item_batches(items)
        outcomes: Iterable[_Outcome] = ()
        if ray:
            bare = copy.copy(source)
            bare.items = []
            make = partial(_Worker, bare, decoding, output.format, shards is not None)
            outcomes = map_batches(
                make, list(batches), ray, threads=run.threads or 1, gpu=run.device == "cuda"
            )
        elif items:
            work = _Worker(source, decoding, output.format, shards is not None)
            outcomes = (work(batch, writer.advance) for batch in batches)
        for outcome in outcomes:
            # Emissions first: a result in the output then implies that they are saved.
            if shards:
                shards.write(outcome.documents, outcome.info)
            new = [result for result in outcome.results if result.id in left]
            if output.journaled:
                new = [result._replace(provenance=_provenance(left[result.id])) for result in new]
            writer.write(new, single=source.single and source.total == 1)


@with_keywords
def decode(
    inputs: Any,
    emissions: EmissionsOptions,
    options: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
) -> None:
    """What `lmdecode decode` does: write the text of saved emissions. Its flags are the keywords."""
    inputs = as_sources(inputs)
    source = Saved(inputs, emissions, run, decoding)
    with _opened(options, inputs, source, decoding, vars(emissions)) as output:
        if output.format.timed and not (emissions.frame_rate or source.info.frame_rate):
            raise InputError(f"the format {output.format.name} needs times in seconds; pass --frame-rate")
        transcriber = source.transcriber(decoding)
        with writing(output, source.total) as writer:
            remaining = (
                document
                for document in source.documents()
                if document.error
                or not writer.is_settled(
                    document.id, partial(saved_provenance, document), page=document.has_lines
                )
            )
            for documents in saved_batches(remaining, run.batch_size):
                results = render(transcriber(documents), output.format)
                if output.journaled:
                    pairs = zip(results, map(saved_provenance, documents), strict=True)
                    results = [result._replace(provenance=provenance) for result, provenance in pairs]
                writer.write(results, single=source.single)


def _provenance(item: Item) -> Provenance:
    fingerprint = item_fingerprint(item)
    if fingerprint and item.context:
        fingerprint = digest(repr((fingerprint, item.context)).encode())
    return Provenance(item_place(item), fingerprint)


@contextmanager
def _opened(
    options: OutputOptions,
    inputs: Sequence[Any],
    source: Source,
    decoding: DecodingOptions,
    others: dict[str, Any],
    pages: bool = False,
) -> Iterator[Output]:
    """The output, held against other runs. `others` decide the results along with `decoding`."""
    deciding = others | vars(decoding) | {"lm": decoding.lms()}
    if isinstance(decoder := decoding.decoder, Decoder):
        deciding["decoder"] = [decoder, *(getattr(decoder, name) for name in SEARCH_OPTIONS)]
    named = [value for name, value in deciding.items() if name not in _TEXTS]
    first = source.items[0]
    with reserved(options.output, only=(first.whole or first.id) if source.single else None):
        yield open_output(
            options.output,
            options.format,
            single=source.single,
            pages=pages,
            resume=options.resume,
            inputs=chain(files_read(inputs, source.items), paths_among(named)),
            items=source.items,
            options={
                name: option_fingerprint(value, name not in _TEXTS, name == "lm")
                for name, value in deciding.items()
                if value is not None and (value is not False or name == "sentence_boundaries")
            },
        )
