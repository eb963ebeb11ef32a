"""Where results go as they are finished: standard output, a collection, one file, or a folder of files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lmdecode.collection.formats.table import COLLECTION, FORMATS, LISTING, TEXT, XML, Format, find_format
from lmdecode.collection.outputs.collecting import Collecting
from lmdecode.collection.outputs.growing_file import GrowingFile
from lmdecode.collection.outputs.journal import Journal
from lmdecode.collection.outputs.separate_files import SeparateFiles, book_pages
from lmdecode.collection.outputs.streams import Device, Output
from lmdecode.collection.store import is_collection
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import Protected, StrPath, hidden_beside
from lmdecode.storage.locks import locked, locked_within


@dataclass(frozen=True)
class Destination:
    """What `-o` and `--format` name."""

    path: Path | None
    """None for standard output."""
    format: Format
    is_folder: bool = False

    @classmethod
    def named(cls, output: StrPath | None, format_name: str | None, *, pages: bool = False) -> "Destination":
        """`pages` says that all the inputs are pages."""
        path = None if output in (None, "-") else Path(str(output)).expanduser()
        folder = path is not None and (
            path.is_dir() or str(output).endswith(("/", os.sep)) or not (path.suffix or path.exists())
        )
        if path and folder and path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file; give a folder")
        if is_collection(path) and not folder:
            if format_name is not None and format_name.lower() != COLLECTION.name:
                raise InputError(f"{path}: a collection takes no --format; `lmdecode export` writes any")
            return cls(path, COLLECTION)
        if format_name is not None:
            if (form := find_format(format_name)) is None:
                raise InputError(f"unknown format {format_name!r}; use {', '.join(FORMATS)}")
        elif path is None or folder or not path.suffix:
            form = XML if folder and pages else TEXT
        elif (form := find_format(path.suffix)) is None:
            raise InputError(
                f"{path}: its suffix names no format; pass --format ({', '.join(FORMATS)}), "
                "or end the name with / for a folder"
            )
        return cls(path, form, folder)

    @property
    def is_stream(self) -> bool:
        return self.path is None or (self.path.exists() and not self.is_folder and not self.path.is_file())

    def journal(self, options: Mapping[str, object]) -> Journal:
        assert self.path is not None
        inside = self.path / f".lmdecode-{self.format.name}"
        return Journal(inside if self.is_folder else hidden_beside(self.path.resolve(), "lmdecode"), options)

    def earlier_options(self) -> dict[str, object]:
        """The fingerprints of the options of the last run that wrote here."""
        if self.is_stream or self.format is COLLECTION:
            return {}
        with closing(self.journal({})) as journal:
            return journal.last_options()

    @contextmanager
    def open(
        self,
        items: Sequence[Item] = (),
        *,
        single: bool,
        resume: bool = False,
        inputs: Iterable[Path] = (),
        options: Mapping[str, object] | None = None,
    ) -> Iterator[Output]:
        """The output, held against other runs. Nothing is written before the first result.

        `single` says that there is one input. No file of `inputs` is replaced. `options` are those that
        decide the results; a resumed run must have the same.
        """
        with ExitStack() as stack:
            if self.path and not self.is_stream:
                if self.is_folder and single and items:
                    stack.enter_context(locked_within(self.path, items[0].whole or items[0].id))
                else:
                    stack.enter_context(locked(self.path, folder=self.is_folder))
            yield stack.enter_context(closing(self._output(items, single, resume, inputs, options or {})))

    def _output(
        self,
        items: Sequence[Item],
        single: bool,
        resume: bool,
        inputs: Iterable[Path],
        options: Mapping[str, object],
    ) -> Output:
        path, form = self.path, self.format
        if path is not None and form is COLLECTION:
            return Collecting(path, items, options)
        protected = Protected(inputs if path else ())
        if path is not None and self.is_folder:
            return SeparateFiles(
                form, path, self.journal(options), protected, items, resume=resume, folder=True
            )
        if form.bind and len(pages := book_pages(items, form)) == len(items):
            single = single or len({page.whole for page in pages.values()}) == 1
        if form is TEXT and not single:
            form = LISTING
        cure = f"pass --format {form.name} -o FOLDER/"
        if form.layout and not form.bind and len(items) > 1 and single:
            raise InputError(f"the format {form.name} takes a file for each page; {cure}")
        if not (form.rows or single):
            raise InputError(f"the format {form.name} takes a file for each input; {cure}")
        if path is None or self.is_stream:
            if form.bind:
                raise InputError(f"the format {form.name} is written to a file; pass -o FILE or -o FOLDER/")
            if resume:
                raise InputError("--resume reads what is done from the output; pass -o FILE or -o FOLDER/")
            return Output(form) if path is None else Device(form, path)
        protected.refuse(path)
        if form.rows:
            return GrowingFile(form, path, self.journal(options), resume=resume)
        return SeparateFiles(form, path, self.journal(options), protected, items, resume=resume, folder=False)
