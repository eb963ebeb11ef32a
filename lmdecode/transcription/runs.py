"""The runs of `transcribe` and `decode`, from their inputs to their output."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack

from lmdecode import pretrained
from lmdecode.collection.formats.table import COLLECTION
from lmdecode.collection.outputs.destinations import Destination
from lmdecode.collection.outputs.streams import Output
from lmdecode.collection.outputs.writer import Writer, writing
from lmdecode.datasets.finding import Sources, as_sources, files_read
from lmdecode.datasets.fingerprints import option_values
from lmdecode.datasets.shards import ShardWriter
from lmdecode.errors import InputError
from lmdecode.recognizers.batching import BATCH_SIZE
from lmdecode.records import Document
from lmdecode.storage.files import StrPath, paths_among
from lmdecode.storage.hub import is_hub_name
from lmdecode.storage.locks import locked
from lmdecode.transcription.cluster import map_batches
from lmdecode.transcription.inputs import Inputs, media_inputs, saved_inputs
from lmdecode.transcription.network import media_batches
from lmdecode.transcription.options import DecodeOptions, TranscribeOptions, checked, deciding, loading


def transcribe(
    inputs: Sources,
    *,
    output: StrPath | None = None,
    format: str | None = None,
    resume: bool = False,
    emissions: StrPath | None = None,
    ray: str | None = None,
    **options: Unpack[TranscribeOptions],
) -> list[Document]:
    """Write the text of recordings or images, as `lmdecode transcribe` does. Its flags are the keywords.

    Returns the documents that it wrote, without their emissions. An input that cannot be read is logged and
    the others go on; InputError is raised at the end.

    >>> [line] = lmdecode.transcribe("examples/line.png", output="notes.collection")
    >>> line.text
    'Le petit village est situé au bord de la rivière'
    """
    found = media_inputs(inputs, checked(options, TranscribeOptions), output)
    return list(run(inputs, found, output, format, resume, emissions, ray))


def decode(
    inputs: Sources,
    *,
    output: StrPath | None = None,
    format: str | None = None,
    resume: bool = False,
    **options: Unpack[DecodeOptions],
) -> list[Document]:
    """Write the text of saved emissions or of a collection, as `lmdecode decode` does, and return it.

    >>> [line] = lmdecode.decode("notes.collection", lm="french", output="french.txt")
    >>> line.text
    'Le petit village est situé au bord de la rivière'
    """
    return list(run(inputs, saved_inputs(inputs, checked(options, DecodeOptions)), output, format, resume))


def run(
    sources: Sources,
    inputs: Inputs,
    output: StrPath | None = None,
    format: str | None = None,
    resume: bool = False,
    emissions: StrPath | None = None,
    ray: str | None = None,
) -> Iterator[Document]:
    """Yield each document once it is written. Nothing is kept, so memory does not grow with their number."""
    destination = Destination.named(output, format, pages=inputs.pages)
    _check_format(destination, inputs)
    if resume and inputs.default_model:
        inputs = _with_earlier_model(inputs, destination)
    keep = emissions is not None or destination.format is COLLECTION
    with ExitStack() as stack:
        out = stack.enter_context(_opened(destination, sources, inputs, resume))
        if destination.format.confidence and not inputs.options.get("greedy"):
            inputs = replace(inputs, options=inputs.options | {"confidence": True})
        shards = None
        if emissions:
            if Path(output or "-").resolve() != Path(emissions).resolve():
                stack.enter_context(locked(emissions, folder=True))
            resume = resume or destination.format is COLLECTION
            shards = ShardWriter(
                emissions, resume=resume, items=inputs.items, options=loading(inputs.options)
            )
        writer = stack.enter_context(writing(out, inputs.total, single=inputs.single and inputs.total == 1))
        only_to_save: set[str] = set()

        def pending() -> Iterator[Document]:
            for document in inputs.documents():
                if (wanted := writer.pending(document)) is not None:
                    yield wanted
                elif shards and not document.error and document.id not in shards.done:
                    only_to_save.add(document.id)
                    yield document

        batches = _on_ray(inputs, pending(), keep, ray) if ray else _here(inputs, pending(), keep, writer)
        for batch in batches:
            # Emissions first: a result in the output then implies that they are saved.
            if shards:
                shards.write(batch)
            written = writer.write([document for document in batch if document.id not in only_to_save])
            yield from (document.without_emissions() for document in written)


def _check_format(destination: Destination, inputs: Inputs) -> None:
    form = destination.format
    if form.layout and not inputs.pages:
        raise InputError(
            f"the format {form.name} needs whole pages, and some input is not one; give only scans and "
            "ALTO or PAGE files, or pass --segmenter rapidocr to take every image for a page"
        )
    if form.timed and inputs.modality == "image":
        raise InputError(f"the format {form.name} needs times; for images use text, tsv, jsonl or xml")
    has_times = inputs.modality or "frame_rate" in inputs.options
    if form.timed and not (has_times or all(reader.info.frame_rate for reader in inputs.readers())):
        raise InputError(f"the format {form.name} needs times in seconds; pass --frame-rate")


def _with_earlier_model(inputs: Inputs, destination: Destination) -> Inputs:
    """A run that took the default recogniser goes on with it, though the default may be another by now."""
    model = destination.earlier_options().get("model")
    if isinstance(model, str) and (
        is_hub_name(model) or model in (*pretrained.BUNDLED_MODELS, pretrained.RAPIDOCR)
    ):
        return replace(inputs, options=inputs.options | {"model": model})
    return inputs


def _opened(
    destination: Destination, sources: Sources, inputs: Inputs, resume: bool
) -> AbstractContextManager[Output]:
    options, items = deciding(inputs.options), inputs.sources()
    read = chain(files_read(as_sources(sources), items), paths_among(option_values(options)))
    return destination.open(items, single=inputs.single, resume=resume, inputs=read, options=options)


def _here(inputs: Inputs, unread: Iterator[Document], keep: bool, writer: Writer) -> Iterator[list[Document]]:
    for transcriber, documents in inputs.by_transcriber(unread):
        yield from replace(transcriber, keep_emissions=keep).batches(documents, writer.advance)


def _on_ray(inputs: Inputs, unread: Iterable[Document], keep: bool, address: str) -> Iterator[list[Document]]:
    # Ray picks each worker's GPU, and a worker that asked for none must use none.
    device = (inputs.options.get("device") or "auto").partition(":")[0].replace("auto", "cpu")
    threads = inputs.options.get("threads") or 1
    size = inputs.options.get("batch_size", BATCH_SIZE)
    batches = list(media_batches(unread, size, pages=inputs.pages))
    bare = replace(inputs, items=[], options=inputs.options | {"device": device, "threads": threads})
    return map_batches(partial(_worker, bare, keep), batches, address, threads=threads, gpu=device == "cuda")


def _worker(inputs: Inputs, keep: bool) -> Callable[[Sequence[Document]], list[Document]]:
    return replace(inputs.transcriber(), keep_emissions=keep).batch
