"""Inputs that are objects in memory: which kind they are, and a form that can be read twice and pickled."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError
from lmdecode.records import Item, Modality


def held(item: Item) -> Item:
    """The item with an open file read, and with what a row of a Hugging Face dataset holds taken out."""
    data = item.data
    if isinstance(data, Mapping):
        if data.get("array") is not None or data.get("raw") is not None:
            return item
        inner = next(
            (data[key] for key in ("audio", "image", "bytes", "path") if data.get(key) is not None), None
        )
        return item if inner is None else held(replace(item, data=inner))
    if isinstance(data, str | os.PathLike):
        return replace(item, path=Path(data), data=None)
    if hasattr(data, "read") and not _is_pillow(data):
        try:
            if not isinstance(data.read(0), bytes):
                raise InputError(f"{item.name}: the file is open as text; open it with the mode 'rb'")
            data = data.read()
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(f"{item.name}: cannot read the file ({error}); open it with 'rb'") from error
    return replace(item, data=bytes(data) if isinstance(data, bytearray | memoryview) else data)


def _is_pillow(data: Any) -> bool:
    return hasattr(data, "getbands")


def modality_in_memory(data: Any) -> Modality | None:
    """None for the bytes of a file and for a bare array, which could be either."""
    if isinstance(data, tuple | list | Mapping) or hasattr(data, "get_all_samples"):
        return "audio"
    return "image" if _is_pillow(data) else None
