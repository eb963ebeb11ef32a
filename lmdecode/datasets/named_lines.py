"""The columns by which a manifest's row names a page of its file, or one line of a page."""

import json
from dataclasses import replace

import numpy as np

from lmdecode.errors import InputError
from lmdecode.pages.geometry import Points
from lmdecode.pages.page import is_page_file
from lmdecode.records import Item


def with_place(item: Item, row: str) -> Item:
    """The item with the page and the line that its columns name. `row` is what a message calls it."""
    if is_page_file(item.file):
        return replace(item, line=str(item.extra.get("line") or "") or None)
    # Of other files than these, the column is a note.
    if (page := item.extra.get("page")) and item.file.suffix.lower() in (".pdf", ".tif", ".tiff"):
        if not str(page).strip().isdecimal() or not int(page):
            raise InputError(f"{row}: has the page {page!r:.40}; pages are counted from 1")
        item = replace(item, page=int(page))
    if str(item.extra.get("polygon")).startswith("["):
        return replace(item, polygon=_points(item, "polygon", row), baseline=_points(item, "baseline", row))
    return item


def _points(item: Item, column: str, row: str) -> Points:
    given = item.extra.get(column) or []
    try:
        points = np.array(json.loads(given) if isinstance(given, str) else given, np.float64).reshape(-1, 2)
        return np.asarray_chkfinite(points)
    except (TypeError, ValueError) as error:
        raise InputError(f"{row}: the {column} of {item.id!r} is not a list of [x, y]") from error
