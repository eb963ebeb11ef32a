"""The files that a command's arguments stand for, each with an id of its own."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import IO, Any

import numpy.typing as npt

from lmdecode.datasets.listings import is_listing, listing_files, read_listing
from lmdecode.datasets.manifest import by_id
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.scans import page_numbers
from lmdecode.pages.xml.parsing import NotAPageError
from lmdecode.records import Item
from lmdecode.storage.files import StrPath, paths_among

Source = StrPath | Item | bytes | IO[bytes] | Mapping[str, object] | tuple[object, object] | npt.ArrayLike
"""A file, a folder or a manifest; or sound or an image in memory."""
Sources = Source | Iterable[Source]

_LEFT_OUT = {".heic": "convert them to PNG", ".pdf": "transcribe each PDF in a run of its own"}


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
    XML stands for its image too, or for that one page of a PDF or TIFF. `skip` is a folder of results,
    whose pages are not taken for inputs. Any other source is an `Item`, or an object in memory whose id
    is its place in the list.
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
    stand_ins = _stand_ins([item for item in found if id(item) not in listed])
    items = _with_distinct_ids([each for item in found for each in stand_ins.get(id(item), [item])])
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
        if is_page_file(path) and (scan := _scan_of(path)):
            yield scan[0]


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


def _scan_of(path: Path) -> tuple[Path, int] | None:
    """The file that a page's XML describes, and which of its pages."""
    try:
        page = read_page(path)
    except InputError:  # reported when the page's turn comes
        return None
    image = page.find_image()
    return (image, page.number or 1) if image else None


def _name(path: Path) -> str:
    """Links stay apart: a user who links one file under two names wants two results."""
    return os.path.abspath(path)  # noqa: PTH100


def _stand_ins(items: list[Item]) -> dict[int, list[Item]]:
    """What takes the place of some items, by their `id()`.

    Nothing does for a repeat, nor for a scan that XML describes. A PDF or TIFF with XML for only some of its
    pages gives way to all its pages in order: the XML of those, and the others as they are.
    """
    stand_ins: dict[int, list[Item]] = {}
    distinct: dict[str, Item] = {}
    described: dict[str, dict[int, list[Item]]] = {}
    for item in items:
        if distinct.setdefault(_name(item.file), item) is not item:
            stand_ins[id(item)] = []
        elif is_page_file(item.file) and (scan := _scan_of(item.file)):
            described.setdefault(_name(scan[0]), {}).setdefault(scan[1], []).append(item)
    for name, pages in described.items():
        if (whole := distinct.get(name)) is None:
            continue
        stand_ins[id(whole)] = []
        with suppress(InputError):  # reported when the turn of its XML comes
            if bare := set(page_numbers(whole.file)) - pages.keys():
                stand_ins |= {id(xml): [] for files in pages.values() for xml in files}
                pages |= {number: [whole.at_page(number)] for number in bare}
                stand_ins[id(whole)] = [page for number in sorted(pages) for page in pages[number]]
    return stand_ins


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
