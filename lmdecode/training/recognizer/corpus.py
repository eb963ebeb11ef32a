"""Training data: manifests and ALTO or PAGE files become samples in memory, and the unusable are named."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lmdecode.datasets.excerpts import Cutting, Excerpt
from lmdecode.datasets.finding import walk
from lmdecode.datasets.listings import is_listing, read_listing
from lmdecode.datasets.media import cut, modality_of
from lmdecode.datasets.recordings import seconds
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.xml.parsing import NotAPageError
from lmdecode.recognizers.bilstm.architecture import Architecture
from lmdecode.recognizers.bilstm.features import extract_features
from lmdecode.records import Item, Modality
from lmdecode.storage.files import StrPath
from lmdecode.text.error_rates import comparable
from lmdecode.text.known import ONLY_MACHINE_TEXT

MAX_SECONDS = 120
"""CTC's time and memory grow with the square of a recording's length."""
NAMED = 5
"""Samples named in a warning."""

MISSING = "missing file"
UNREADABLE = "unreadable"
EMPTY = "empty transcript"
UNCHECKED = "a machine's text that nobody has accepted"
TOO_SHORT = "too short for its transcript"
TOO_LONG = f"longer than {MAX_SECONDS} s"


@dataclass(frozen=True)
class Entry:
    """A sample that is listed and not yet read: a file, or else line number `line` of the XML file."""

    name: str
    path: Path | None
    text: str
    line: int | None = None
    item: Item | None = None
    """The row of a manifest, which may name a part of the file."""
    is_unchecked: bool = False
    """Whether it lacks a text only because a machine wrote the one that it has."""


@dataclass(frozen=True, slots=True)
class Sample:
    stored: Tensor
    """The features, as bytes for an image and as float16 for sound."""
    text: str

    @property
    def features(self) -> Tensor:
        return self.stored / 255 if self.stored.dtype == torch.uint8 else self.stored.float()

    @property
    def columns(self) -> int:
        return self.stored.shape[1]

    @property
    def min_frames(self) -> int:
        """CTC needs a frame a character, and a blank between equal neighbours."""
        return len(self.text) + sum(left == right for left, right in pairwise(self.text))


class _Skip(NamedTuple):
    reason: str
    name: str


Skipped = dict[str, list[str]]
"""The names of the samples left out, by reason."""


def list_entries(sources: Sequence[StrPath]) -> list[Entry]:
    """The samples of manifests, ALTO or PAGE files, and folders of such XML files."""
    entries: list[Entry] = []
    for source in map(Path, sources):
        if source.is_dir() and not is_listing(source):
            entries += _folder_entries(source)
        elif is_page_file(source):
            entries += _page_entries(source)
        else:
            entries += _manifest_entries(source)
    if any(entry.is_unchecked for entry in entries) and not any(entry.text for entry in entries):
        raise InputError(f"{sources[0]}: {ONLY_MACHINE_TEXT}")
    return entries


def _folder_entries(folder: Path) -> list[Entry]:
    entries: list[Entry] = []
    for path in sorted(walk(folder)):
        if is_page_file(path):
            with suppress(NotAPageError):
                entries += _page_entries(path)
    if not entries:
        raise InputError(
            f"{folder}: holds no ALTO or PAGE XML file with lines; "
            "for line images or recordings, give a manifest with the columns path and text"
        )
    return entries


def _manifest_entries(manifest: Path) -> Iterator[Entry]:
    if modality_of(manifest):
        raise InputError(
            f"{manifest}: training needs transcripts; give a manifest with the columns path and text"
        )
    items = read_listing(manifest)
    if not items:
        raise InputError(f"{manifest}: has no rows")
    for item in items:
        if item.path and is_page_file(item.path) and item.path.is_file() and not item.line:
            yield from _page_entries(item.path)
        else:
            name = str(item.path or f"{manifest}: {item.id}") + (
                f" at {item.offset:g} s" if item.offset else ""
            )
            yield Entry(name, item.path, comparable(item.text or ""), item=item)
    if not any(item.path for item in items):
        raise InputError(f"{manifest}: has no path column, or an empty one; training needs path and text")
    if all(item.text is None and not (item.path and is_page_file(item.path)) for item in items):
        raise InputError(f"{manifest}: has no text column; training needs path and text")


def _page_entries(path: Path) -> Iterator[Entry]:
    for index, line in enumerate(read_page(path).lines):
        text = comparable(line.reference or "")
        yield Entry(f"{path}#{line.id}", path, text, index, is_unchecked=bool(line.text) and not text)


def find_modality(entries: Sequence[Entry]) -> Modality:
    """Images or audio, going by the files' suffixes."""
    examples = {
        kind: entry.name for entry in reversed(entries) if entry.path and (kind := modality_of(entry.path))
    }
    if len(examples) > 1:
        raise InputError(
            f"the data mixes images ({examples['image']}) and audio ({examples['audio']}); "
            "a model reads one or the other"
        )
    if not examples:
        found = f" (the first is {entries[0].name})" if entries else ""
        raise InputError(
            f"the data lists no image or audio file{found}; use PNG, JPEG, WAV or FLAC, for example"
        )
    return next(iter(examples))


def load_samples(
    entries: Sequence[Entry],
    architecture: Architecture,
    *,
    for_training: bool,
    on_read: Callable[[], None] | None = None,
) -> tuple[list[Sample], Skipped]:
    """Read the entries. Dev samples that are too short stay in: they are errors that the model will make."""
    samples: list[Sample] = []
    skipped: Skipped = defaultdict(list)
    files = [list(group) for _, group in groupby(entries, key=lambda entry: (entry.path, id(entry.item)))]
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        for result in chain.from_iterable(
            pool.map(lambda file: _load(file, architecture, for_training), files)
        ):
            if isinstance(result, Sample):
                samples.append(result)
            else:
                skipped[result.reason].append(result.name)
            if on_read:
                on_read()
    finally:
        pool.shutdown(cancel_futures=True)
    return samples, dict(skipped)


def _load(entries: list[Entry], architecture: Architecture, for_training: bool) -> list[Sample | _Skip]:
    """The samples of one item. A page is cut into lines once for all its entries."""
    path = entries[0].path
    if path is None or not path.is_file():
        return [_Skip(MISSING, entry.name) for entry in entries]
    item, audio = entries[0].item or Item(path.stem, path), architecture.modality == "audio"

    def load(entry: Entry, excerpt: Excerpt) -> Sample | _Skip:
        if excerpt.signal is None:
            return _Skip(UNREADABLE, f"{entry.name}: has no area on its page")
        signal = (
            excerpt.signal if isinstance(excerpt.signal, np.ndarray) else np.concatenate([*excerpt.signal])
        )
        features = extract_features(signal, architecture)
        sample = Sample(features.half() if audio else (255 * features).round().byte(), entry.text)
        if for_training and -(-sample.columns // architecture.reduction) < sample.min_frames:
            return _Skip(TOO_SHORT, entry.name)
        return sample

    empty = [_Skip(UNCHECKED if each.is_unchecked else EMPTY, each.name) for each in entries if not each.text]
    if not (entries := [entry for entry in entries if entry.text]):
        return [*empty]
    try:
        if audio and for_training and seconds(item) > MAX_SECONDS:
            return [*empty, *(_Skip(TOO_LONG, entry.name) for entry in entries)]
        excerpts = list(cut(item, Cutting(architecture.modality, architecture.resolution, whole=True))[1])
        return [*empty, *(load(entry, excerpts[entry.line or 0]) for entry in entries)]
    except InputError as error:
        names = [str(error) if entry.line is None else f"{entry.name}: {error}" for entry in entries]
        return [*empty, *(_Skip(UNREADABLE, name) for name in names)]


def warn_skipped(part: str, skipped: Skipped, total: int) -> None:
    for reason, names in skipped.items():
        more = f"; and {len(names) - NAMED} more" if len(names) > NAMED else ""
        warnings.warn(
            f"left out {len(names)} of {total} {part} samples ({reason}): {'; '.join(names[:NAMED])}{more}",
            stacklevel=2,
        )


def count_characters(samples: Sequence[Sample]) -> Counter[str]:
    return Counter("".join(sample.text for sample in samples))
