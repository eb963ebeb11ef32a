"""A segmenter and a recogniser working on one page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from lmdecode import pretrained
from lmdecode.datasets.excerpts import Cutting, Excerpt
from lmdecode.datasets.scans import line_signal
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError, MissingExtraError
from lmdecode.pages.layout.columns import Layout
from lmdecode.pages.layout.lines import turned_over
from lmdecode.pages.layout.sampling import Reader, doubtful_lines, is_more_legible
from lmdecode.pages.layout.segmenters import Segmenter, check_layout, find_segmenter
from lmdecode.pages.page import Line
from lmdecode.recognizers.backend import Backend
from lmdecode.records import Document, Matrix
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from PIL.Image import Image


def with_segmenter(
    cutting: Cutting, backend: Backend, name: StrPath | None, layout: Layout, device: str, threads: int | None
) -> Cutting:
    """With no name, the default detector is loaded for the first page, and a line image stays a line."""
    if backend.modality != "image":
        if name is None and layout == "auto":
            return cutting
        flag = "--layout orders" if name is None else "--segmenter finds"
        raise InputError(f"{flag} the lines of a page, but the model reads audio; choose another")
    check_layout(layout)

    def load() -> Segmenter:
        return find_segmenter(name or pretrained.DETECTOR, layout)(device, threads)

    segmenter = _WhenNeeded(load) if name is None else load()

    def read(image: Any) -> list[tuple[str, float]]:
        return _best_path(backend.emissions([line_signal(image, cutting)])[0], backend)

    return replace(cutting, segmenter=partial(segmenter.lines, read=read), reads_lines=name is None)


class _WhenNeeded:
    """A segmenter that is loaded for the first page. If that fails, every page gets the same error."""

    def __init__(self, load: Callable[[], Segmenter]) -> None:
        self._load = load

    @cached_property
    def _loaded(self) -> Segmenter | InputError | MissingExtraError:
        try:
            return self._load()
        except (InputError, MissingExtraError) as error:
            return error

    def lines(self, image: "Image", read: Reader) -> Sequence[Line]:
        if isinstance(self._loaded, Exception):
            raise InputError(f"a whole page needs the text detector; {self._loaded}")
        return self._loaded.lines(image, read)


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
