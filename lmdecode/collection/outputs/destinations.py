"""Where results go as they are finished: standard output, one file, or a folder that mirrors the inputs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lmdecode.collection.formats.table import FORMATS, LISTING, TEXT, XML, find_format
from lmdecode.collection.outputs.growing_file import GrowingFile
from lmdecode.collection.outputs.separate_files import SeparateFiles
from lmdecode.collection.outputs.streams import Device, Output
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import Protected, StrPath
from lmdecode.storage.locks import locked


def is_folder(destination: str) -> bool:
    path = Path(destination)
    return path.is_dir() or destination.endswith(("/", os.sep)) or not (path.suffix or path.exists())


def _located(destination: StrPath | None) -> tuple[Path | None, bool]:
    """The path, which is None for standard output, and whether it is to be a folder."""
    path = None if destination in (None, "-") else Path(str(destination)).expanduser()
    folder = path is not None and (path.is_dir() or is_folder(str(destination)))
    if path and folder and path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; give a folder")
    return path, folder


@contextmanager
def reserved(destination: StrPath | None, *, only: str | None = None) -> Iterator[None]:
    """Keep other runs from the destination. In a folder, a run of `only` one id holds just its files."""
    path, folder = _located(destination)
    if path is None or (path.exists() and not folder and not path.is_file()):
        yield
        return
    with locked(path / only.replace("/", "_")) if folder and only else locked(path, folder=folder):
        yield


def open_output(
    destination: StrPath | None,
    format_name: str | None,
    *,
    single: bool,
    pages: bool = False,
    resume: bool = False,
    inputs: Iterable[Path] = (),
    items: Sequence[Item] = (),
    options: Mapping[str, Any] | None = None,
) -> Output:
    """The output for `-o destination --format format_name`. Nothing is written before the first result.

    `single` says that there is one input, and `pages` that all are pages. No file of `inputs` is replaced.
    `options` are those that decide the results; a resumed run must have the same.
    """
    path, folder = _located(destination)
    if format_name is not None:
        form = find_format(format_name)
        if form is None:
            raise InputError(f"unknown format {format_name!r}; use {', '.join(FORMATS)}")
    elif path is None or folder or not path.suffix:
        form = XML if folder and pages else TEXT
    elif (form := find_format(path.suffix)) is None:
        raise InputError(
            f"{path}: its suffix names no format; pass --format ({', '.join(FORMATS)}), "
            "or end the name with / for a folder"
        )
    if form.layout and not pages:
        raise InputError(
            f"the format {form.name} needs ALTO or PAGE files; give only those, or pass --segmenter"
        )
    protected = Protected(inputs if path else ())
    if path is not None and folder:
        return SeparateFiles(form, path, resume, protected, items, options, folder=True)
    if form is TEXT and not single:
        form = LISTING
    if form.layout and not form.bind and len(items) > 1 and single:
        raise InputError(f"the format {form.name} takes a file for each page; pass -o FOLDER/")
    if not (form.joins or single):
        raise InputError(f"the format {form.name} takes a file for each input; pass -o FOLDER/")
    if path is None or (path.exists() and not path.is_file()):
        if form.bind:
            raise InputError(f"the format {form.name} is written to a file; pass -o FILE or -o FOLDER/")
        if resume:
            raise InputError("--resume reads what is done from the output; pass -o FILE or -o FOLDER/")
        return Output(form) if path is None else Device(form, path)
    protected.refuse(path)
    if form.joins:
        return GrowingFile(form, path, resume, options)
    return SeparateFiles(form, path, resume, protected, items, options, folder=False)
