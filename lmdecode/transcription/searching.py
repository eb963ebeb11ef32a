"""`search`, over collections and over saved emissions, which it puts into a temporary one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from lmdecode.collection.search.hits import Hit
from lmdecode.collection.search.searching import (
    MIN_PROBABILITY,
    TOP,
    Answer,
    answers,
    check_limits,
    parse_queries,
)
from lmdecode.collection.store import SUFFIX, Collection, is_collection
from lmdecode.datasets.finding import Sources, as_sources, walk
from lmdecode.errors import InputError
from lmdecode.records import Document
from lmdecode.storage.files import StrPath
from lmdecode.transcription.inputs import saved_inputs
from lmdecode.transcription.options import EmissionsOptions, Options, checked, decoder_for
from lmdecode.transcription.saved import SavedEmissions
from lmdecode.transcription.transcriber import Transcriber


class SourceOptions(EmissionsOptions, total=False):
    """What saved emissions do not say of themselves, as for `decode`."""

    blank: int | None
    direction: str | None


def search(
    source: Sources,
    queries: str | Sequence[str],
    *,
    top: int | None = TOP,
    min_probability: float = MIN_PROBABILITY,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> list[Hit]:
    """Find words and phrases in the emissions, also where the transcript has them wrong.

    `source` is a collection, a folder or list of them, or whatever `decode` takes. Returns the hits of each
    query in turn, the likeliest first: at most `top` of them, or with None all that reach `min_probability`.

    >>> [hit] = lmdecode.search("notes.collection", "riviere")
    >>> hit.id, hit.text[slice(*hit.span)], hit.probability > 0.9
    ('line', 'rivière', True)
    """
    found = source_answers(
        source, queries, top=top, min_probability=min_probability, threads=threads, **options
    )
    return [hit for answer in found for hit in answer.hits]


def source_answers(
    source: Sources,
    queries: str | Sequence[str],
    *,
    top: int | None = TOP,
    min_probability: float = MIN_PROBABILITY,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> Iterator[Answer]:
    """The same, as an answer for each query."""
    given = checked(options, SourceOptions)
    parse_queries(queries)
    check_limits(top, min_probability)
    paths, others = _collections_among(as_sources(source))
    with ExitStack() as stack:
        collections = [stack.enter_context(Collection(path)) for path in paths]
        temporary = None
        if others or not paths:
            temporary = Path(stack.enter_context(TemporaryDirectory(prefix="lmdecode-")), f"saved{SUFFIX}")
            collections.append(stack.enter_context(Collection(temporary, create=True)))
            collections[-1].add(_greedily_decoded(others, given))
        found = answers(collections, queries, top=top, min_probability=min_probability, threads=threads)
        for answer in found:
            yield replace(answer, hits=[_without(temporary, hit) for hit in answer.hits])


def _collections_among(sources: Sequence[StrPath]) -> tuple[list[Path], list[StrPath]]:
    """The collections that the sources are or hold, each once, and the sources that have none."""
    found: dict[Path, Path] = {}
    others = []
    for source in sources:
        path = Path(source).expanduser()
        own = list(filter(is_collection, walk(path) if path.is_dir() else [path]))
        found |= {file.resolve(): file for file in own}
        if not own:
            others.append(source)
    return list(found.values()), others


def _greedily_decoded(sources: Sequence[StrPath], options: Options) -> Iterator[Document]:
    """The text is only there to show the hits in."""
    inputs = saved_inputs(sources, options)
    main = inputs.readers()[0].info
    for own, group in groupby(
        inputs.documents(), lambda part: None if "labels" in options else part.recognizer
    ):
        info = own or main
        decoder = decoder_for(info, options | {"greedy": True}, "cpu")
        transcriber = Transcriber(decoder, greedy=True, reader=SavedEmissions(info), keep_emissions=True)
        for batch in transcriber.batches(group):
            for document in batch:
                if document.error:
                    raise InputError(document.error)
                yield replace(document, item=None)


def _without(temporary: Path | None, hit: Hit) -> Hit:
    if hit.collection != temporary:
        return hit
    return replace(
        hit, collection=None, continuation=hit.continuation and _without(temporary, hit.continuation)
    )
