"""Training data: manifests and ALTO or PAGE files become samples in memory, and the unusable are named."""

import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor

from lmdecode.errors import InputError
from lmdecode.inputs.manifest import read_manifest
from lmdecode.media.audio import AUDIO_SUFFIXES, audio_seconds, read_audio
from lmdecode.media.images import IMAGE_SUFFIXES, read_line
from lmdecode.media.pages import NotAPageError, read_page
from lmdecode.recognizers.backend import Modality
from lmdecode.recognizers.bilstm.architecture import Architecture
from lmdecode.recognizers.bilstm.features import extract_features
from lmdecode.storage.files import StrPath
from lmdecode.text.error_rates import comparable

MAX_SECONDS = 120
"""CTC's time and memory grow with the square of a recording's length."""
NAMED = 5
"""Samples named in a warning."""

MISSING = "missing file"
UNREADABLE = "unreadable"
EMPTY = "empty transcript"
TOO_SHORT = "too short for its transcript"
TOO_LONG = f"longer than {MAX_SECONDS} s"


@dataclass(frozen=True)
class Entry:
    """A sample that is listed and not yet read: a file, or else line number `line` of the XML file."""

    name: str
    path: Path | None
    text: str
    line: int | None = None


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
        if source.is_dir():
            entries += _folder_entries(source)
        elif _is_xml(source):
            entries += _page_entries(source)
        else:
            entries += _manifest_entries(source)
    return entries


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _folder_entries(folder: Path) -> list[Entry]:
    entries: list[Entry] = []
    for path in sorted(folder.rglob("*")):
        if _is_xml(path) and not path.name.startswith("."):
            with suppress(NotAPageError):
                entries += _page_entries(path)
    if not entries:
        raise InputError(
            f"{folder}: holds no ALTO or PAGE XML file with lines; "
            "for line images or recordings, give a manifest with the columns path and text"
        )
    return entries


def _manifest_entries(manifest: Path) -> Iterator[Entry]:
    if manifest.suffix.lower() in IMAGE_SUFFIXES | AUDIO_SUFFIXES:
        raise InputError(
            f"{manifest}: training needs transcripts; give a manifest with the columns path and text"
        )
    items = read_manifest(manifest)
    if not items:
        raise InputError(f"{manifest}: has no rows")
    for item in items:
        if item.path and _is_xml(item.path) and item.path.is_file():
            yield from _page_entries(item.path)
        else:
            yield Entry(str(item.path or f"{manifest}: {item.id}"), item.path, comparable(item.text or ""))
    if not any(item.path for item in items):
        raise InputError(f"{manifest}: has no path column, or an empty one; training needs path and text")
    if all(item.text is None and not (item.path and _is_xml(item.path)) for item in items):
        raise InputError(f"{manifest}: has no text column; training needs path and text")


def _page_entries(path: Path) -> Iterator[Entry]:
    for index, line in enumerate(read_page(path).lines):
        yield Entry(f"{path}#{line.id}", path, comparable(line.text or ""), index)


def find_modality(entries: Sequence[Entry]) -> Modality:
    """Images or audio, going by the files' suffixes."""
    examples: dict[Modality, str] = {}
    for entry in entries:
        suffix = entry.path.suffix.lower() if entry.path else ""
        if entry.line is not None or suffix in IMAGE_SUFFIXES:
            examples.setdefault("image", entry.name)
        elif suffix in AUDIO_SUFFIXES:
            examples.setdefault("audio", entry.name)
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


def is_right_to_left(entries: Sequence[Entry]) -> bool:
    """Whether most letters are of a script such as Arabic or Hebrew."""
    classes: Counter[str] = Counter()
    for character, count in Counter("".join(entry.text for entry in entries)).items():
        classes[unicodedata.bidirectional(character)] += count
    return classes["R"] + classes["AL"] > classes["L"]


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
    files = [list(group) for _, group in groupby(entries, key=lambda entry: entry.path)]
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
    """The samples of one file. A page is cut into lines once for all its entries."""
    path = entries[0].path
    if path is None or not path.is_file():
        return [_Skip(MISSING, entry.name) for entry in entries]

    @cache
    def lines() -> list[Image]:
        return list(read_page(path).cut_lines())

    def load(entry: Entry) -> Sample | _Skip:
        if not entry.text:
            return _Skip(EMPTY, entry.name)
        if architecture.modality == "image":
            line = read_line(path if entry.line is None else lines()[entry.line], architecture.resolution)
            stored = (255 * extract_features(line, architecture)).round().byte()
        elif for_training and audio_seconds(path) > MAX_SECONDS:
            return _Skip(TOO_LONG, entry.name)
        else:
            stored = extract_features(read_audio(path, architecture.resolution), architecture).half()
        sample = Sample(stored, entry.text)
        if for_training and -(-sample.columns // architecture.reduction) < sample.min_frames:
            return _Skip(TOO_SHORT, entry.name)
        return sample

    results = []
    for entry in entries:
        try:
            results.append(load(entry))
        except InputError as error:
            results.append(_Skip(UNREADABLE, str(error) if entry.line is None else f"{entry.name}: {error}"))
    return results


def warn_skipped(part: str, skipped: Skipped, total: int) -> None:
    for reason, names in skipped.items():
        more = f"; and {len(names) - NAMED} more" if len(names) > NAMED else ""
        warnings.warn(
            f"left out {len(names)} of {total} {part} samples ({reason}): {'; '.join(names[:NAMED])}{more}",
            stacklevel=2,
        )


def count_characters(samples: Sequence[Sample]) -> Counter[str]:
    return Counter("".join(sample.text for sample in samples))
