"""A segmenter and a recogniser working on one page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from lmdecode.datasets.excerpts import Cutting, Excerpt
from lmdecode.datasets.scans import line_signal
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.pages.layout.columns import Layout
from lmdecode.pages.layout.lines import turned_over
from lmdecode.pages.layout.sampling import doubtful_lines, is_more_legible
from lmdecode.pages.layout.segmenters import find_segmenter
from lmdecode.recognizers.backend import Backend
from lmdecode.records import Document, Matrix
from lmdecode.storage.files import StrPath


def with_segmenter(
    cutting: Cutting, backend: Backend, name: StrPath, layout: Layout, device: str, threads: int | None
) -> Cutting:
    if backend.modality != "image":
        raise InputError("--segmenter finds the lines of a page, but the model reads audio; choose another")
    segmenter = find_segmenter(name, layout)(device, threads)

    def read(image: Any) -> list[tuple[str, float]]:
        return _best_path(backend.emissions([line_signal(image, cutting)])[0], backend)

    return replace(cutting, segmenter=partial(segmenter.lines, read=read))


def _best_path(emissions: Matrix | SparseEmissions, backend: Backend) -> list[tuple[str, float]]:
    """The likeliest path's labels, but for spaces, each with its highest probability."""
    if isinstance(emissions, SparseEmissions):
        columns, logprobs = emissions.best()
    else:
        columns, logprobs = emissions.argmax(axis=1), emissions.max(axis=1)
    return [
        (backend.labels[column], max(probability for _, probability in run))
        for column, run in groupby(zip(columns, np.exp(logprobs), strict=True), key=lambda pair: pair[0])
        if column != backend.blank and backend.labels[column].strip()
    ]


def righted(document: Document, excerpts: Sequence[Excerpt], backend: Backend) -> Document:
    """A segmented page on which each line that is more legible from its other end is read from there."""
    if (page := document.page) is None or page.xml is not None:
        return document
    lines, segments = list(page.lines), list(document.segments)
    paths = [[] if part.emissions is None else _best_path(part.emissions, backend) for part in segments]
    for index in doubtful_lines(lines, paths):
        if not isinstance(signal := excerpts[index].signal, np.ndarray):
            continue
        [emissions] = backend.emissions([np.ascontiguousarray(signal[..., ::-1, ::-1])])
        if is_more_legible(_best_path(emissions, backend), paths[index]):
            lines[index] = turned_over(lines[index])
            place = replace(segments[index].place, baseline=lines[index].baseline)
            segments[index] = replace(segments[index], place=place, emissions=emissions)
    if lines == list(page.lines):
        return document
    return replace(document, page=replace(page, lines=lines), segments=segments)


def without_blots(document: Document, backend: Backend) -> Document:
    """A segmenter also finds stains and ornaments. These are the lines in which nothing is read."""
    if document.page is None or document.page.xml is not None:
        return document
    return document.keeping(
        lambda segment: segment.emissions is None or _best_path(segment.emissions, backend)
    )
