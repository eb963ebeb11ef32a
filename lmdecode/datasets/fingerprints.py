"""Short digests that tell whether an input or a model is the one that an earlier run had."""

import hashlib
import os
import pickle
import stat
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from lmdecode.records import Item

_PIECES, _PIECE_BYTES = 16, 1 << 14
"""A file larger than these together is known by its size and by that many evenly spread pieces."""
_MODEL_FILES = (
    "*.json",
    "*.safetensors",
    "*.onnx",
    "*.yml",
    "lm[0-9]*/**/*",
    "decoder/*.json",
    "language_model/*",
)


def digest(*parts: bytes) -> str:
    hashed = hashlib.blake2b(digest_size=8)
    for part in parts:
        hashed.update(part)
    return hashed.hexdigest()


def file_fingerprint(path: Path) -> str | None:
    """It goes by content, so a file may be moved or copied. None for what is not a readable, regular file."""
    try:
        status = path.stat()
        return (
            _sampled(path.absolute(), status.st_size, status.st_ctime_ns)
            if stat.S_ISREG(status.st_mode)
            else None
        )
    except (OSError, ValueError):
        return None


@lru_cache(64)
def _sampled(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        if size <= _PIECES * _PIECE_BYTES:
            return digest(file.read())
        pieces = [str(size).encode()]
        for index in range(_PIECES):
            file.seek(index * (size - _PIECE_BYTES) // (_PIECES - 1))
            pieces.append(file.read(_PIECE_BYTES))
    return digest(*pieces)


def folder_fingerprint(folder: Path) -> str:
    """That of a model's descriptions, weights and n-grams, not of results kept beside them."""
    files = [path for pattern in _MODEL_FILES for path in folder.glob(pattern)]
    return digest(*sorted((file_fingerprint(path) or "").encode() for path in files if path.name[0] != "."))


def item_fingerprint(item: Item) -> str | None:
    try:
        content = file_fingerprint(item.file) if item.data is None else digest(pickle.dumps(item.data, 5))
    except (TypeError, RuntimeError, pickle.PicklingError):  # such as an open decoder of a data set
        return None
    return content and digest(repr((content, item.offset, item.duration, item.channel, item.page)).encode())


def item_place(item: Item) -> str:
    return os.fsencode(os.path.abspath(item.path)).decode(errors="replace") if item.path else item.name  # noqa: PTH100


def option_fingerprint(value: Any, is_file: bool, holds_files: bool) -> Any:
    """An option's value as JSON that is equal in two runs if they mean the same. A file goes by content."""
    if isinstance(value, str | os.PathLike) and is_file:
        path = Path(value).expanduser()
        return folder_fingerprint(path) if path.is_dir() else file_fingerprint(path) or str(value)
    value = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    if isinstance(value, Mapping | list | tuple):
        parts = value.items() if isinstance(value, Mapping) else value
        return digest(repr([option_fingerprint(part, holds_files, holds_files) for part in parts]).encode())
    if value is None or isinstance(value, str | int | float):
        return value
    return type(value).__name__ if " at 0x" in repr(value) else digest(repr(value).encode())
