"""The pages that only show: the list of documents, one document, and the hits of a search."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from starlette.responses import Response

from lmdecode.collection.corrections.stored import shown_text
from lmdecode.collection.search.hits import Hit
from lmdecode.collection.search.searching import MIN_PROBABILITY, answers
from lmdecode.datasets.media import SUFFIXES
from lmdecode.errors import InputError
from lmdecode.records import Document, Segment
from lmdecode.report.hits import wording
from lmdecode.report.media import loaders
from lmdecode.server import limits
from lmdecode.server.programs.scans import SCAN_SUFFIXES
from lmdecode.server.service import Service
from lmdecode.server.workplace.catalog import Catalog
from lmdecode.server.workplace.exports import offered
from lmdecode.server.workplace.rendering import page

ENTRIES_AT_ONCE = 50
FIRST_HITS, MOST_HITS = 40, 1000
_UNLIKELY = 0.03
"""The least probability of a hit when the less likely ones are asked for."""
_REACH = 90
"""Characters of context on either side of a hit."""


class _Line(NamedTuple):
    key: int
    text: str
    status: str
    outline: str
    """Its polygon, as SVG takes it."""
    start: float | None


class _Found(NamedTuple):
    hit: Hit
    document: int
    lines: list[object]
    """The keys of its line, and of that in which it goes on."""


def uploadable(service: Service) -> set[str]:
    """The suffixes of the files that it reads."""
    scans = SCAN_SUFFIXES if service.models.reads("image") else set()
    return scans | (SUFFIXES["audio"] if service.models.reads("audio") else set())


def documents_page(collection: Path, service: Service, named: str, number: int, *, alone: bool) -> Response:
    """With `alone` it is only the list, which the page fetches again as uploads are read."""
    with Catalog(collection) as catalog, catalog.transaction(writing=False):
        entries, total = catalog.entries(named, (number - 1) * ENTRIES_AT_ONCE, ENTRIES_AT_ONCE)
        documents, formats = len(catalog), offered(catalog.kinds())
    return page(
        "documents.html" if alone else "home.html",
        collection=collection.stem,
        entries=entries,
        total=total,
        documents=documents,
        named=named,
        number=number,
        last=max(-(-total // ENTRIES_AT_ONCE), 1),
        formats=formats,
        reads=service.models.reads,
        suffixes=sorted(uploadable(service)),
        most_bytes=limits.UPLOAD_BYTES,
    )


def document_page(collection: Path, service: Service, key: int, number: int | None) -> Response:
    """`number` turns to that page of its book."""
    with Catalog(collection) as catalog:
        with catalog.transaction(writing=False):
            book = catalog.pages_of(catalog.listed(key))
            listed = catalog.listed(key if number is None else book[min(number, len(book)) - 1])
            document, keys = catalog.document(listed.name), catalog.line_keys(listed)
        fault, neighbours = catalog.source_fault(listed), catalog.neighbours(listed)
        version = catalog.source_fingerprint(listed.name)
    lines = [_line(document, *pair) for pair in zip(keys, document.segments, strict=True)]
    is_line_image = not fault and [segment.unit for segment in document.segments] == ["pixels"]
    return page(
        "document.html",
        collection=collection.stem,
        listed=listed,
        book=book,
        neighbours=neighbours,
        lines=[line for line in lines if line.text or listed.kind == "page"],
        size=document.page and (document.page.size or document.page.image_size),
        line_image=loaders([], [document])[document.segments[0].id]()
        if is_line_image and not document.page
        else None,
        version=version,
        fault=fault and service.discretion(fault),
        formats=offered([listed.kind]),
    )


def _line(document: Document, key: int, segment: Segment) -> _Line:
    polygon = np.zeros((0, 2)) if segment.place.polygon is None else segment.place.polygon
    outline = " ".join(f"{x:.0f},{y:.0f}" for x, y in polygon)
    start = segment.start if segment.unit == "seconds" else None
    status = shown_text(segment).status if segment.proofread else ""
    return _Line(key, document.speaker(segment) + segment.text, status, outline, start)


def search_page(collection: Path, service: Service, query: str, top: int, *, unlikely: bool) -> Response:
    answer, found, fault = None, [], None
    with Catalog(collection) as catalog:
        documents = len(catalog)
        try:
            if query and documents:
                least = _UNLIKELY if unlikely else MIN_PROBABILITY
                [answer] = answers([catalog], query, top=min(top, MOST_HITS), min_probability=least)
                found = [_found(catalog, hit) for hit in answer.hits]
        except InputError as error:
            fault = service.discretion(error)
    return page(
        "search.html",
        collection=collection.stem,
        documents=documents,
        query=query,
        answer=answer,
        found=found,
        fault=fault,
        unlikely=unlikely,
        has_unlikely=answer and not answer.has_more and answer.next_probability >= _UNLIKELY,
        more=min(4 * top, MOST_HITS) if top < MOST_HITS else None,
        wording=wording,
        reach=_REACH,
    )


def _found(catalog: Catalog, hit: Hit) -> _Found:
    return _Found(
        hit, catalog.named(hit.document.id).key, [catalog.line_key(part.place) for part in hit.parts]
    )
