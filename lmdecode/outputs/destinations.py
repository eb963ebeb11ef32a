"""Where results go as they are finished: standard output, one file, or a folder that mirrors the inputs."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lmdecode.errors import InputError
from lmdecode.inputs.records import Item
from lmdecode.media.pages import LINE_MARK
from lmdecode.outputs.formats import FORMATS, LISTING, TEXT, XML, Format, find_format
from lmdecode.outputs.tables import one_line
from lmdecode.outputs.timed import ctm_id
from lmdecode.storage.files import StrPath, atomic_file, hidden_beside, reading, write_text


class Rendered(NamedTuple):
    """An input's result in the output format, or the reason why there is none."""

    id: str
    content: str = ""
    error: str | None = None


class Output:
    """Standard output, and the base of the other destinations."""

    def __init__(self, form: Format) -> None:
        self.format = form
        self._header = form.header

    def is_done(self, key: str, *, page: bool = False) -> bool:
        """Whether the run that this one resumes wrote the result of an input."""
        return False

    def write(self, results: Sequence[Rendered]) -> None:
        sys.stdout.write(self._text(results))
        sys.stdout.flush()

    def finish(self) -> None:
        """Called after the last result, and not when a run breaks off."""

    def _text(self, results: Sequence[Rendered]) -> str:
        header, self._header = self._header, ""
        return header + "".join(result.content for result in results)


class _Device(Output):
    """A pipe or a device, which can neither be renamed nor read back."""

    def __init__(self, form: Format, path: Path) -> None:
        super().__init__(form)
        self._file = path.open("w", encoding="utf-8")

    def write(self, results: Sequence[Rendered]) -> None:
        self._file.write(self._text(results))
        self._file.flush()

    def finish(self) -> None:
        self._file.close()


class _Files(Output):
    """A file for each input, whole or absent. The pages of an input wait in a hidden folder for the last."""

    def __init__(
        self,
        form: Format,
        path: Path,
        resume: bool,
        inputs: set[Path],
        items: Sequence[Item],
        *,
        folder: bool,
    ) -> None:
        super().__init__(form)
        self._path, self._resume, self._inputs, self._folder = path, resume, inputs, folder
        self._owners: dict[Path, str] = {}
        self._items = {item.id: item for item in items}
        self._books: dict[str, list[Item]] = {}
        for item in items:
            if item.whole is not None and (form.bind or not form.layout):
                self._books.setdefault(item.whole, []).append(item)
        self._begun: set[str] = set()

    def _target(self, key: str) -> Path:
        if not self._folder:
            return self._path
        # An id comes from a manifest or an archive, and must not lead out of the folder.
        parts = PurePosixPath(key.replace("\\", "/").replace("\0", "_")).parts
        names = [part.replace(":", "_") if os.name == "nt" else part for part in parts if part.strip("/.")]
        target = self._path / ("/".join(names or ["_"]) + self.format.suffix)
        if self._owners.setdefault(target, key) != key:
            raise InputError(f"{target}: would hold both {self._owners[target]!r} and {key!r}; rename one")
        _refuse_input(target, self._inputs)
        return target

    def is_done(self, key: str, *, page: bool = False) -> bool:
        if (book := self._book(key)) and self._spool(book).is_dir():
            return self._resume and (self._spool(book) / str(self._items[key].page)).is_file()
        return self._target(book or key).is_file() and self._resume

    def write(self, results: Sequence[Rendered]) -> None:
        for result in results:
            if (book := self._book(result.id)) is None:
                self._bind(result.id, self._items.get(result.id, Item(result.id)), [(1, result.content)])
                continue
            if not self._resume and book not in self._begun:
                shutil.rmtree(self._spool(book), ignore_errors=True)
            self._begun.add(book)
            write_text(self._spool(book) / str(self._items[result.id].page), result.content)
            if result.id == self._books[book][-1].id:
                self._close(book)

    def finish(self) -> None:
        for book in self._books if self._resume else list(self._begun):
            self._close(book)

    def _book(self, key: str) -> str | None:
        whole = self._items[key].whole if key in self._items else None
        return whole if whole in self._books else None

    def _spool(self, book: str) -> Path:
        return hidden_beside(self._target(book), "pages")

    def _close(self, book: str) -> None:
        """Join the pages. While one is missing the others are kept, so that a resumed run can add it."""
        spool, items = self._spool(book), self._books[book]
        if numbers := [item.page or 1 for item in items if (spool / str(item.page)).is_file()]:
            self._bind(book, items[0], ((n, (spool / str(n)).read_bytes().decode()) for n in numbers))
        if len(numbers) == len(items):
            shutil.rmtree(spool)

    def _bind(self, key: str, item: Item, pages: Iterable[tuple[int, str]]) -> None:
        with atomic_file(self._target(key)) as temporary:
            if self.format.bind:
                self.format.bind(item, pages, temporary)
                return
            with temporary.open("w", encoding="utf-8", newline="\n") as file:
                file.write(self.format.header)
                file.writelines(content for _, content in pages)


class _Growing(Output):
    """One file that grows by whole results. An older file of that name stays until the run is complete."""

    def __init__(self, form: Format, path: Path, resume: bool) -> None:
        super().__init__(form)
        self._path = path
        partial = path.with_name(path.name + ".partial")
        self._growing = partial if partial.exists() or (path.exists() and not resume) else path
        self._keys: set[str] = set()
        self._size = self._read_back() if resume and self._growing.exists() else 0
        self._pages = {key.rpartition(LINE_MARK)[0] for key in self._keys}
        self._has_results = self._size > 0
        if self._has_results:
            self._header = ""

    def _key(self, line: str) -> str:
        """The id in a line of this format. Raises ValueError for a line of another."""
        if self.format.name == "jsonl":
            record = json.loads(line)
            if not isinstance(record, dict) or not isinstance(record.get("id"), str):
                raise ValueError
            return record["id"]
        if self.format.name == "ctm":
            key, _, start, _, *_ = line.split(" ")
            float(start)
            return key
        key, _ = line.split("\t")
        return key

    def _read_back(self) -> int:
        """Collect the ids in the file, and return the size of the part that holds whole results."""
        header = self.format.header.encode()
        size = 0
        starts: dict[str, int] = {}
        with reading(self._growing), self._growing.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if number == 1 and not header.startswith(line[: len(header)]):
                        raise ValueError
                    if not line.endswith(b"\n"):
                        break
                    if number > 1 or not header:
                        starts.setdefault(self._key(line.decode()), size)
                except ValueError as error:
                    raise InputError(
                        f"{self._growing}: line {number} is not in the format {self.format.name}; "
                        "resume with the options of the first run, or leave out --resume"
                    ) from error
                size += len(line)
        # A torn write may have cut into the last result, if that takes several lines. It is done again.
        last = next(reversed(starts), "") if size < self._growing.stat().st_size else ""
        if self.format.name == "ctm" and last:
            size = starts[last]
        elif self.format.name != "jsonl" and LINE_MARK in last:
            page = last[: last.rindex(LINE_MARK) + 1]
            size = min(start for key, start in starts.items() if key.startswith(page))
        self._keys = {key for key, start in starts.items() if start < size}
        return size

    def is_done(self, key: str, *, page: bool = False) -> bool:
        if self.format.name == "jsonl":
            return key in self._keys
        written = ctm_id(key) if self.format.name == "ctm" else one_line(key)
        return written in (self._pages if page else self._keys)

    def write(self, results: Sequence[Rendered]) -> None:
        if not results:
            return
        content = self._text(results).encode()
        self._growing.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._growing.open("ab") as file:
                file.truncate(self._size)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except BaseException as error:
            if self._growing.exists():
                os.truncate(self._growing, self._size)
            if isinstance(error, OSError):
                error.filename = str(self._growing)
            raise
        self._size += len(content)
        self._has_results = True

    def finish(self) -> None:
        if self._has_results:
            os.truncate(self._growing, self._size)
            self._growing.replace(self._path)


def _refuse_input(target: Path, inputs: set[Path]) -> None:
    if target.resolve() in inputs:
        raise InputError(f"{target}: is an input, and the result would replace it; write to another place")


def is_folder(destination: str) -> bool:
    path = Path(destination)
    return path.is_dir() or destination.endswith(("/", os.sep)) or not (path.suffix or path.exists())


def open_output(
    destination: StrPath | None,
    format_name: str | None,
    *,
    single: bool,
    pages: bool = False,
    resume: bool = False,
    inputs: Iterable[Path] = (),
    items: Sequence[Item] = (),
) -> Output:
    """The output for `-o destination --format format_name`. Nothing is written before the first result.

    `single` says that there is one input, and `pages` that all are pages. No file of `inputs` is replaced.
    """
    path = None if destination in (None, "-") else Path(str(destination)).expanduser()
    folder = path is not None and (path.is_dir() or is_folder(str(destination)))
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
            f"the format {form.name} needs pages with lines, as in ALTO or PAGE XML; give only those"
        )
    protected = {source.resolve() for source in inputs} if path else set()
    if path is not None and folder:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file; give a folder")
        return _Files(form, path, resume, protected, items, folder=True)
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
        return Output(form) if path is None else _Device(form, path)
    _refuse_input(path, protected)
    return (
        _Growing(form, path, resume) if form.joins else _Files(form, path, resume, set(), items, folder=False)
    )
