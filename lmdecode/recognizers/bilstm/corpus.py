"""Training data: manifests and ALTO or PAGE files become samples in memory, and the unusable are named."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor

from lmdecode.errors import InputError
from lmdecode.formats.audio import AUDIO_SUFFIXES, audio_seconds, read_audio
from lmdecode.formats.files import StrPath
from lmdecode.formats.images import IMAGE_SUFFIXES, read_line
from lmdecode.formats.manifest import read_manifest
from lmdecode.recognizers.backend import Modality, Signal
from lmdecode.recognizers.bilstm.architecture import Architecture
from lmdecode.recognizers.bilstm.features import extract_features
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


Skipped = dict[str, list[str]]
"""The names of the samples left out, by reason."""


def list_entries(sources: Sequence[StrPath]) -> list[Entry]:
    """The samples of manifests, ALTO or PAGE files, and folders of such XML files."""
    entries: list[Entry] = []
    for source in map(Path, sources):
        if source.is_dir():
            pages = [path for path in sorted(source.rglob("*")) if _is_xml(path) and path.name[0] != "."]
            if not pages:
                raise InputError(
                    f"{source}: holds no ALTO or PAGE XML file; "
                    "for lines or recordings, give a manifest with the columns path and text"
                )
            entries += [entry for page in pages for entry in _page_entries(page)]
        elif _is_xml(source):
            entries += _page_entries(source)
        else:
            entries += _manifest_entries(source)
    return entries


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _manifest_entries(manifest: Path) -> Iterator[Entry]:
    if manifest.suffix.lower() in IMAGE_SUFFIXES | AUDIO_SUFFIXES:
        raise InputError(
            f"{manifest}: training needs transcripts; give a manifest with the columns path and text"
        )
    items = read_manifest(manifest)
    if not items:
        raise InputError(f"{manifest}: has no rows")
    for item in items:
        if item.path and _is_xml(item.path):
            yield from _page_entries(item.path)
        else:
            yield Entry(str(item.path or f"{manifest}: {item.id}"), item.path, comparable(item.text or ""))
    if not any(item.path for item in items):
        raise InputError(f"{manifest}: has no path column, or an empty one; training needs path and text")
    if all(item.text is None and not (item.path and _is_xml(item.path)) for item in items):
        raise InputError(f"{manifest}: has no text column; training needs path and text")


def _page_entries(path: Path) -> Iterator[Entry]:
    from lmdecode.formats.pages import read_page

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


class _Reader:
    """Reads signals, keeping the lines of the last page, since a page's entries come together."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.page: Path | None = None
        self.lines: list = []

    def read(self, path: Path, line: int | None) -> Signal:
        resolution = self.architecture.resolution
        if self.architecture.modality == "audio":
            return read_audio(path, resolution)
        if line is None:
            return read_line(path, resolution)
        if path != self.page:
            from lmdecode.formats.pages import read_page

            self.lines, self.page = list(read_page(path).cut_lines()), path
        return read_line(self.lines[line], resolution)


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
    reader = _Reader(architecture)
    audio = architecture.modality == "audio"
    for entry in entries:
        if on_read:
            on_read()
        if entry.path is None or not entry.path.is_file():
            skipped[MISSING].append(entry.name)
            continue
        if not entry.text:
            skipped[EMPTY].append(entry.name)
            continue
        try:
            if audio and for_training and audio_seconds(entry.path) > MAX_SECONDS:
                skipped[TOO_LONG].append(entry.name)
                continue
            features = extract_features(reader.read(entry.path, entry.line), architecture)
        except InputError as error:
            skipped[UNREADABLE].append(str(error) if entry.line is None else f"{entry.name}: {error}")
            continue
        sample = Sample(features.half() if audio else (255 * features).round().byte(), entry.text)
        if for_training and -(-sample.columns // architecture.reduction) < sample.min_frames:
            skipped[TOO_SHORT].append(entry.name)
        else:
            samples.append(sample)
    return samples, dict(skipped)


def warn_skipped(part: str, skipped: Skipped, total: int) -> None:
    for reason, names in skipped.items():
        more = f"; and {len(names) - NAMED} more" if len(names) > NAMED else ""
        warnings.warn(
            f"left out {len(names)} of {total} {part} samples ({reason}): {'; '.join(names[:NAMED])}{more}",
            stacklevel=2,
        )


def count_characters(samples: Sequence[Sample]) -> Counter[str]:
    return Counter("".join(sample.text for sample in samples))
