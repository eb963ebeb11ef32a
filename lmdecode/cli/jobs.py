"""The runs of `transcribe` and `decode`, from their inputs to their output."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lmdecode.cli.options import DecodingOptions, EmissionsOptions, ModelOptions, OutputOptions, RunOptions
from lmdecode.cli.sources import Media, Saved, Source
from lmdecode.cli.writing import render, writing
from lmdecode.errors import InputError
from lmdecode.inputs.emissions import Document, Origin, ShardWriter
from lmdecode.inputs.manifest import Item
from lmdecode.media.pages import is_page_file
from lmdecode.outputs.destinations import Output, Rendered, open_output
from lmdecode.outputs.results import XML, Format
from lmdecode.recognizers.cluster import map_batches
from lmdecode.recognizers.media import media_batches
from lmdecode.recognizers.saved import saved_batches


class _Outcome(NamedTuple):
    results: list[Rendered]
    documents: list[Document]
    """Empty unless the emissions are to be saved."""
    origin: Origin


class _Work:
    """What turns a batch of files into output, in this process or in a worker of a cluster."""

    def __init__(self, source: Media, decoding: DecodingOptions, form: Format, keep_emissions: bool) -> None:
        self.source, self.format, self.keep_emissions = source, form, keep_emissions
        self.transcriber = source.transcriber(decoding)

    def __call__(self, batch: Sequence[Item], advance: Callable[[float], None] | None = None) -> _Outcome:
        documents = self.source.read(batch, advance)
        results = render(self.transcriber(documents), self.format)
        # A page holds its XML tree, which cannot be sent between processes.
        kept = [replace(document, page=None) for document in documents if self.keep_emissions]
        return _Outcome(results, kept, self.source.origin)


def transcribe(
    inputs: Sequence[Path],
    model: ModelOptions,
    options: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    emissions: Path | None,
    ray: str | None,
) -> None:
    if ray:
        # Ray picks each worker's GPU, and a worker that asked for none must use none.
        device = "cpu" if run.device in (None, "auto") else str(run.device).partition(":")[0]
        run = replace(run, device=device, threads=run.threads or 1)
    source = Media(inputs, model, run, options.output)
    output = _open(options, inputs, source, decoding, pages=source.pages)
    if output.format.timed and source.modality != "audio":
        raise InputError(
            f"the format {output.format.name} needs times; for images use text, tsv, jsonl or xml"
        )
    if output.format is XML and not decoding.greedy:
        decoding = replace(decoding, confidence=True)
    shards = ShardWriter(emissions, resume=options.resume) if emissions else None
    done = {item.id for item in source.items if output.is_done(item.id, page=is_page_file(item.file))}
    items = [item for item in source.items if item.id not in done or (shards and item.id not in shards.done)]
    batches = media_batches(items, run.batch_size)
    with writing(output, source.total) as writer:
        writer.skip(len(done))
        outcomes: Iterable[_Outcome] = ()
        if ray:
            bare = copy.copy(source)
            bare.items = []
            make = partial(_Work, bare, decoding, output.format, shards is not None)
            outcomes = map_batches(
                make, list(batches), ray, threads=run.threads or 1, gpu=run.device == "cuda"
            )
        elif items:
            work = _Work(source, decoding, output.format, shards is not None)
            outcomes = (work(batch, writer.advance) for batch in batches)
        for outcome in outcomes:
            # Emissions first: a result in the output then implies that they are saved.
            if shards:
                shards.write(outcome.documents, outcome.origin)
            writer.write(
                [result for result in outcome.results if result.id not in done], single=source.single
            )


def decode(
    inputs: Sequence[Path],
    emissions: EmissionsOptions,
    options: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
) -> None:
    source = Saved(inputs, emissions, run, decoding)
    output = _open(options, inputs, source, decoding)
    if output.format.timed and not (emissions.frame_rate or source.origin.frame_rate):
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
    inputs: Sequence[Path],
    source: Source,
    decoding: DecodingOptions,
    pages: bool = False,
) -> Output:
    read = [
        *inputs,
        *(item.file for item in source.items),
        *filter(None, [decoding.hotwords, decoding.lexicon]),
    ]
    return open_output(
        options.output, options.format, single=source.single, pages=pages, resume=options.resume, inputs=read
    )
