"""The runs of `transcribe` and `decode`, from their inputs to their output."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lmdecode.errors import InputError
from lmdecode.inputs.emissions import ShardWriter
from lmdecode.inputs.finding import as_sources
from lmdecode.inputs.records import Document, Item, RecognizerInfo
from lmdecode.media.pages import is_page_file
from lmdecode.outputs.destinations import Output, Rendered, open_output
from lmdecode.outputs.formats import Format
from lmdecode.pipeline.cluster import map_batches
from lmdecode.pipeline.options import (
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    OutputOptions,
    RunOptions,
    with_keywords,
)
from lmdecode.pipeline.recognition import Advance
from lmdecode.pipeline.saved import saved_batches
from lmdecode.pipeline.sources import Media, Saved, Source
from lmdecode.pipeline.writing import render, writing
from lmdecode.storage.files import StrPath, paths_among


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
    output = _open(options, inputs, source, decoding, pages=source.pages)
    if output.format.timed and source.modality != "audio":
        raise InputError(
            f"the format {output.format.name} needs times; for images use text, tsv, jsonl or xml"
        )
    if output.format.confidence and not decoding.greedy:
        decoding = replace(decoding, confidence=True)
    shards = ShardWriter(emissions, resume=options.resume) if emissions else None
    done = {
        item.id
        for item in source.items
        if output.is_done(item.id, page=source.segmented or bool(item.path and is_page_file(item.path)))
    }
    items = [item for item in source.items if item.id not in done or (shards and item.id not in shards.done)]
    batches = source.item_batches(items)
    with writing(output, source.total) as writer:
        writer.skip(len(done))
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
            new = [result for result in outcome.results if result.id not in done]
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
    output = _open(options, [*inputs, emissions.labels], source, decoding)
    if output.format.timed and not (emissions.frame_rate or source.info.frame_rate):
        raise InputError(f"the format {output.format.name} needs times in seconds; pass --frame-rate")
    transcriber = source.transcriber(decoding)
    with writing(output, source.total) as writer:

        def remaining() -> Iterator[Document]:
            for document in source.documents():
                if output.is_done(document.id, page=document.has_lines):
                    writer.skip()
                else:
                    yield document

        for documents in saved_batches(remaining(), run.batch_size):
            writer.write(render(transcriber(documents), output.format), single=source.single)


def _open(
    options: OutputOptions,
    inputs: Sequence[Any],
    source: Source,
    decoding: DecodingOptions,
    pages: bool = False,
) -> Output:
    read = [
        *inputs,
        *(item.path for item in source.items),
        decoding.hotwords,
        decoding.lexicon,
        decoding.lms(),
    ]
    return open_output(
        options.output,
        options.format,
        single=source.single,
        pages=pages,
        resume=options.resume,
        inputs=paths_among(read),
        items=source.items,
    )
