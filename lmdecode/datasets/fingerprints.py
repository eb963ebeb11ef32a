"""Short digests of content, which tell whether an input or a model is the one that an earlier run had."""

import hashlib
import os
import pickle
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.records import Document, Emissions, Item

WHOLE_MODEL_BYTES = 1 << 30
"""A model's file above this size is known by its size and by evenly spread pieces of it."""
PIECES, PIECE_BYTES = 16, 1 << 14
_BLOCK_BYTES = 1 << 20
_MODEL_FILES = (
    *("*.json", "*.safetensors", "*.onnx", "*.yml"),
    *("lm[0-9]*/**/*", "decoder/*.json", "language_model/*"),
)
_TEXTS = ("context", "hotword", "boundary", "direction", "language", "layout")
"""Options whose strings never name a file."""


def digest(*parts: bytes) -> str:
    hashed = hashlib.blake2b(digest_size=8)
    for part in parts:
        hashed.update(part)
    return hashed.hexdigest()


def file_fingerprint(path: Path, whole_up_to: int | None = None) -> str | None:
    """It goes by content, so a file may be moved or copied. None for what is not a readable, regular file."""
    with suppress(OSError, ValueError):
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            whole = whole_up_to is None or status.st_size <= whole_up_to
            return _content(path.absolute(), whole, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


@lru_cache(64)
def _content(path: Path, whole: bool, size: int, *times: int) -> str:
    """It is remembered, because every page of a book and every stretch of a recording asks for it."""
    hashed = hashlib.blake2b(b"" if whole else str(size).encode(), digest_size=8)
    with path.open("rb") as file:
        while whole and (block := file.read(_BLOCK_BYTES)):
            hashed.update(block)
        for index in () if whole else range(PIECES):
            file.seek(index * (size - PIECE_BYTES) // (PIECES - 1))
            hashed.update(file.read(PIECE_BYTES))
    return hashed.hexdigest()


def fingerprint(document: Document) -> str | None:
    """Of all that an unread document is made from. None if that cannot be read."""
    if document.segments or document.item is None:
        # An archive of emissions may grow between two runs, so a document goes by its own frames.
        frames = [_frames(part.emissions) for part in document.segments if part.emissions is not None]
        texts = [document.context, document.reference, *(part.reference for part in document.segments)]
        return digest(ascii((frames, texts)).encode())
    item = document.item
    if (content := _item_content(item)) is None:
        return None
    outline = None if item.polygon is None else item.polygon.tolist()
    part = item.offset, item.duration, item.channel, item.page, item.line, outline
    return digest(ascii((content, part, item.context, item.text)).encode())


def _frames(emissions: Emissions) -> str:
    if isinstance(emissions, SparseEmissions):
        return digest(emissions.starts.tobytes(), emissions.columns.tobytes(), emissions.logprobs.tobytes())
    return digest(emissions.tobytes())


def _item_content(item: Item) -> str | None:
    if item.data is not None:
        try:
            return digest(pickle.dumps(item.data, 5))
        except (TypeError, RuntimeError, pickle.PicklingError):  # such as an open decoder of a data set
            return None
    content = file_fingerprint(item.file)
    if content is None or not is_page_file(item.file):
        return content
    try:
        image = read_page(item.file).find_image()
    except InputError:  # reported when the page's turn comes
        return content
    scan = file_fingerprint(image) if image else None
    return scan and content + scan


def folder_fingerprint(folder: Path, whole_up_to: int = WHOLE_MODEL_BYTES) -> str:
    """That of a model's descriptions, weights and n-grams, not of results kept beside them."""
    files = [path for pattern in _MODEL_FILES for path in folder.glob(pattern) if path.name[0] != "."]
    return digest(*sorted((file_fingerprint(path, whole_up_to) or "").encode() for path in files))


def option_fingerprints(
    options: Mapping[str, object], whole_up_to: int = WHOLE_MODEL_BYTES
) -> dict[str, object]:
    """The options as JSON that is equal in two runs if they mean the same. A file goes by its content."""

    def known_by(value: object, is_file: bool, holds_files: bool) -> object:
        if isinstance(value, str | os.PathLike) and is_file:
            if (path := Path(value).expanduser()).is_dir():
                return folder_fingerprint(path, whole_up_to)
            return file_fingerprint(path, whole_up_to) or str(value)
        value = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        if isinstance(value, Mapping | list | tuple):
            parts = value.items() if isinstance(value, Mapping) else value
            return digest(repr([known_by(part, holds_files, holds_files) for part in parts]).encode())
        if value is None or isinstance(value, str | int | float):
            return value
        return type(value).__name__ if " at 0x" in repr(value) else digest(repr(value).encode())

    return {
        name: known_by(value, name not in _TEXTS, name in ("lm", "model")) for name, value in options.items()
    }


def option_values(options: Mapping[str, object]) -> list[object]:
    """The values that may name files."""
    return [value for name, value in options.items() if name not in _TEXTS]
