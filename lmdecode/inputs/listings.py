"""Files that list inputs, as items with their stretches and channels."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.inputs.manifest import read_manifest
from lmdecode.inputs.records import Item


def read_listing(path: Path) -> list[Item]:
    """The rows of a manifest. Stretches of one file that have no ids of their own go by their offsets."""
    items = [_with_stretch(item, path) for item in read_manifest(path)]
    counts = Counter(item.id for item in items)
    return [
        replace(item, id=f"{item.id}@{item.offset:.10g}")
        if counts[item.id] > 1 and item.offset is not None
        else item
        for item in items
    ]


def _with_stretch(item: Item, manifest: Path) -> Item:
    def seconds(column: str) -> float | None:
        if (cell := item.extra.get(column)) in (None, ""):
            return None
        try:
            value = float(str(cell).replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(
                f"{manifest}: the {column} of {item.id!r} is {cell!r:.40}, not a number of seconds"
            )
        return value

    channel = str(item.extra.get("channel"))
    return replace(
        item,
        offset=seconds("offset"),
        duration=seconds("duration") or None,
        channel=int(channel) if channel.isdecimal() else None,
    )
