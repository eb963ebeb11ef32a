"""The files that a command's arguments stand for, each with an id of its own."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from lmdecode.datasets.listings import is_listing, listing_files, read_listing
from lmdecode.datasets.manifest import by_id
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.xml.parsing import NotAPageError
from lmdecode.records import Item
from lmdecode.storage.files import StrPath, paths_among

_LEFT_OUT = {".heic": "convert them to PNG", ".pdf": "to read PDF, pass --segmenter"}


def as_sources(inputs: Any) -> list[Any]:
    """One source or several, as a list. Samples with their rate, an array or an open file are one source."""
    pair = (
        isinstance(inputs, tuple | list)
        and len(inputs) == 2
        and any(isinstance(part, Real) for part in inputs)
    )
    whole = isinstance(inputs, str | bytes | bytearray | memoryview | Mapping) or not isinstance(
        inputs, Iterable
    )
    array = hasattr(inputs, "dtype") and getattr(inputs.dtype, "kind", "f") not in "OUT"
    return [inputs] if pair or whole or array or hasattr(inputs, "read") else list(inputs)


def is_single_file(sources: Sequence[Any]) -> bool:
    """Whether the arguments name one input outright, so that its result needs no id beside it."""
    if len(sources) != 1 or not isinstance(sources[0], str | os.PathLike):
        return len(sources) == 1
    path = Path(sources[0]).expanduser()
    return not (path.is_dir() or is_listing(path))


def find_inputs(
    sources: Sequence[Any], suffixes: Collection[str], *, skip: StrPath | None = None
) -> list[Item]:
    """Files as they are, the rows of manifests, and the files with one of `suffixes` under folders.

    The id of a file is its name without the suffix, after its place in the folder that was given. A page's
    XML stands for its image too. `skip` is a folder of results, whose pages are not taken for inputs.
    Any other source is an `Item`, or an object in memory whose id is its place in the list.
    """
    found: list[Item] = []
    listed: set[int] = set()
    for place, source in enumerate(sources, 1):
        if not isinstance(source, str | os.PathLike):
            found.append(source if isinstance(source, Item) else Item(str(place), numbered=True, data=source))
            listed.add(id(found[-1]))
        elif is_listing(path := Path(source).expanduser()):
            rows = _manifest_items(path)
            listed.update(map(id, rows))
            found += rows
        elif path.is_dir():
            found += _folder_items(path, suffixes, skip)
        else:
            found.append(Item(_id(Path(path.stem)), path))
    loose = {id(item) for item in _without_repeats([item for item in found if id(item) not in listed])}
    items = _with_distinct_ids([item for item in found if id(item) in listed or id(item) in loose])
    if not items:
        names = ", ".join(map(str, sources))
        raise InputError(f"{names}: holds no input; looked for {', '.join(sorted(suffixes))}")
    return items


def files_read(sources: Sequence[Any], items: Iterable[Item]) -> Iterator[Path]:
    """The files behind the inputs, with those that nobody named: Kaldi's lists, and the scans of pages."""
    for source in paths_among(source for source in sources if isinstance(source, str | os.PathLike)):
        yield from listing_files(source)
    for path in {item.path for item in items if item.path}:
        yield path
        if is_page_file(path) and (image := _page_image(path)):
            yield image


def walk(folder: Path) -> Iterator[Path]:
    """The visible files under a folder, with "page2" before "page10". A linked folder is entered once."""
    seen = {folder.resolve()}

    def visit(parent: Path) -> Iterator[Path]:
        for path in sorted(parent.iterdir(), key=_natural_order):
            if path.name.startswith((".", "__MACOSX")):
                continue
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen:
                seen.add(path.resolve())
                try:
                    yield from visit(path)
                except PermissionError as error:  # such as a drive's lost+found
                    warnings.warn(
                        f"{path}: left out, since it cannot be read: {error.strerror}", stacklevel=2
                    )

    return visit(folder)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def _id(path: Path) -> str:
    """A name that is not UTF-8 on disk must still be printable."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _folder_items(folder: Path, suffixes: Collection[str], skip: StrPath | None) -> list[Item]:
    paths = list(walk(folder))
    if skip and folder.resolve() in (results := Path(skip).resolve()).parents:
        paths = [
            path
            for path in paths
            if not (path.suffix.lower() in (".xml", ".pdf") and results in path.resolve().parents)
        ]
    for suffix, cure in _LEFT_OUT.items():
        if suffix not in suffixes and (left := [path for path in paths if path.suffix.lower() == suffix]):
            warnings.warn(
                f"{folder}: left out {len(left)} that cannot be read, such as {left[0].name}; {cure}",
                stacklevel=2,
            )
    return [
        Item(_id(path.relative_to(folder).with_suffix("")), path)
        for path in paths
        if path.suffix.lower() in suffixes and not _is_other_xml(path)
    ]


def _is_other_xml(path: Path) -> bool:
    try:
        if is_page_file(path):
            read_page(path)
    except InputError as error:
        return isinstance(error, NotAPageError)
    return False


def _manifest_items(path: Path) -> list[Item]:
    items = list(by_id(read_listing(path), path).values())
    if not any(item.path for item in items):
        raise InputError(
            f"{path}: has no path column, or no rows; a manifest lists a file a row under 'path'"
        )
    if lacking := next((item for item in items if not item.path), None):
        raise InputError(f"{path}: the row {lacking.id!r} has no path; fill it in or remove the row")
    return items


def _page_image(path: Path) -> Path | None:
    try:
        return read_page(path).find_image()
    except InputError:  # reported when the page's turn comes
        return None


def _without_repeats(items: list[Item]) -> Iterator[Item]:
    images = (_page_image(item.file) for item in items if is_page_file(item.file))
    seen = {os.path.abspath(image) for image in images if image}  # noqa: PTH100
    for item in items:
        # Links stay apart: a user who links one file under two names wants two results.
        if (name := os.path.abspath(item.file)) not in seen:  # noqa: PTH100
            seen.add(name)
            yield item


def _with_distinct_ids(items: list[Item]) -> list[Item]:
    """Inputs that would share an id go by their paths instead, with the suffix if it must be."""
    for keep_suffix in (False, True):
        counts = Counter(item.id for item in items)
        items = [
            replace(item, id=_id(item.file if keep_suffix else item.file.with_suffix("")))
            if counts[item.id] > 1 and item.path
            else item
            for item in items
        ]
    return list(by_id(items, "the inputs").values())
