"""A file for each input, whole or absent."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.journal import Entry, Journal, conflict, is_same_file, measure, source_of
from lmdecode.collection.outputs.streams import Output, fingerprinted, keep_copy
from lmdecode.datasets.media import media_of
from lmdecode.datasets.sampled_fingerprints import is_other_input
from lmdecode.errors import InputError
from lmdecode.records import Document, Item
from lmdecode.storage.files import Protected, atomic_file, hidden_beside, write_text

logger = logging.getLogger(__name__)


def book_pages(items: Iterable[Item], form: Format) -> dict[str, Item]:
    """The items that share a file of this format with others, by their ids: each as a page of its book."""
    if not form.bind:
        return {item.id: item for item in items if item.whole is not None and not form.layout}
    pages = {}
    for item in items:
        scan, number = media_of(item)
        if scan and number:
            folder = PurePosixPath(item.id).parent
            named_after_scan = folder if folder.name == scan.stem else folder / scan.stem
            pages[item.id] = Item(item.id, scan, page=number, whole=item.whole or str(named_after_scan))
    return pages


class SeparateFiles(Output):
    """One named file, or a folder that mirrors the ids. Pages wait in a hidden folder for their last.

    A file that the journal does not vouch for is kept as a copy. Beside the inputs, where it may be a
    reference, it is refused instead, unless the user named it.
    """

    def __init__(
        self,
        form: Format,
        path: Path,
        journal: Journal,
        inputs: Protected,
        items: Sequence[Item],
        *,
        resume: bool,
        folder: bool,
    ) -> None:
        super().__init__(form)
        self._path, self._resume, self._inputs, self._folder = path, resume, inputs, folder
        self._journal = journal
        self._owners: dict[Path, str] = {}
        self._input_folders = {place.resolve() for place in {item.path.parent for item in items if item.path}}
        self._pages = book_pages(items, form)
        self._books: dict[str, list[Item]] = {}
        for page in self._pages.values():
            pages = self._books.setdefault(str(page.whole), [])
            if pages and pages[0].file.resolve() != page.file.resolve():
                raise InputError(f"{pages[0].path} and {page.path} would share one file; rename one")
            pages.append(page)
        self._begun: set[str] = set()
        self._closed: set[str] = set()
        self._refused: dict[str, str] = {}
        """Why, for each book whose waiting or joined pages are those of another file."""
        self._copies: list[Path] = []
        self._unknown: set[Path] = set()

    def _target(self, key: str) -> Path:
        if not self._folder:
            return self._path
        # An id comes from a manifest or an archive, and must not lead out of the folder.
        parts = PurePosixPath(key.replace("\\", "/").replace("\0", "_")).parts
        names = [part.replace(":", "_") if os.name == "nt" else part for part in parts if part.strip("/.")]
        target = self._path / ("/".join(names or ["_"]) + self.format.suffix)
        if target not in self._owners:
            self._inputs.refuse(target)
            beside = target.is_file() and target.parent.resolve() in self._input_folders
            if beside and not self._resume and not self._journal.matching(key, target):
                raise InputError(
                    f"{target}: lies beside the inputs, and is not lmdecode's or was edited; "
                    "move it away, write to another folder, or keep it with --resume"
                )
        if self._owners.setdefault(target, key) != key:
            raise InputError(f"{target}: would hold both {self._owners[target]!r} and {key!r}; rename one")
        return target

    def _book(self, key: str) -> str | None:
        return self._pages[key].whole if key in self._pages else None

    def _spool(self, book: str) -> Path:
        return hidden_beside(self._target(book), "pages")

    def _holder(self, key: str) -> Path:
        """The file that holds the result of an id, if any does."""
        if (book := self._book(key)) and self._spool(book).is_dir():
            return self._spool(book) / str(self._pages[key].page)
        return self._target(book or key)

    def _entry(self, key: str) -> Entry | None:
        # A kill may have left the older of two results in place.
        older = len(self._journal.versions(key)) > 1 and not self._book(key)
        return (older and self._journal.matching(key, self._holder(key))) or self._journal.latest(key)

    def pending(self, document: Document) -> Document | None:
        document, book = fingerprinted(document), self._book(document.id)
        if book is not None and book in self._refused:
            return replace(document, error=self._refused[book])
        if not ((holder := self._holder(document.id)).is_file() and self._resume):
            return document
        if (entry := self._entry(document.id)) is None:
            self._unknown.add(holder)
            entry = None if self._folder else self._journal.latest()
        elif self._journal.changes(entry):
            if not self._journal.continues:
                raise self._journal.other_options(entry, self._path)
            return document  # the run that this one resumes had set out to replace it
        waiting = book is not None and self._spool(book).is_dir()
        if not (complaint := conflict(entry, document, holder.parent if waiting else holder)):
            return None
        if book is not None:
            self._refused[book] = complaint
        return replace(document, error=complaint)

    def write(self, documents: Sequence[Document]) -> None:
        for document in documents:
            target = self._target(self._book(document.id) or document.id)
            with self._failing_alone():
                self._write(document, target)

    @contextmanager
    def _failing_alone(self) -> Iterator[None]:
        """In a folder, a file that cannot be made costs the others nothing."""
        try:
            yield
        except InputError as error:
            if not self._folder:
                raise
            self.failures.append(str(error))

    def _write(self, document: Document, target: Path) -> None:
        """A page's XML must find its image from where it is written."""
        if document.page and self.format.layout and not self.format.bind:
            document = replace(document, page=document.page.seen_from(target.parent))
        content = self.format.render(document)
        if (book := self._book(document.id)) is None:
            self._bind(document, [content])
            return
        if not self._resume and book not in self._begun:
            shutil.rmtree(self._spool(book), ignore_errors=True)
        self._begun.add(book)
        self._journal.note([(document, measure(content.encode()))])
        write_text(self._spool(book) / str(self._pages[document.id].page), content, alone=True)
        if document.id == self._books[book][-1].id:
            self._close(book)

    def finish(self, failed: Sequence[str] = ()) -> None:
        for book in self._books:
            if (self._resume or book in self._begun) and not (book in self._closed or book in self._refused):
                with self._failing_alone():
                    self._close(book)
        if self._copies:
            more = f", and {len(self._copies) - 1} more like it" if len(self._copies) > 1 else ""
            logger.warning(
                "kept a file that was edited, or not made from these inputs, as %s%s", self._copies[0], more
            )
        if self._unknown:
            logger.warning(
                "%d files are taken for done, though it is not known what they were made from, such as %s",
                len(self._unknown),
                min(self._unknown),
            )

    def close(self) -> None:
        self._journal.close()

    def _close(self, book: str) -> None:
        """Join the pages. While one is missing the others are kept, so that a resumed run can add it."""
        spool, items = self._spool(book), self._books[book]
        self._closed.add(book)
        numbers = sorted({item.page or 1 for item in items})
        if present := [number for number in numbers if (spool / str(number)).is_file()]:
            pages = ((spool / str(number)).read_bytes().decode() for number in present)
            self._bind(Document(book, item=items[0]), pages, complete=present == numbers)
        if present == numbers:
            shutil.rmtree(spool)

    def _bind(self, document: Document, pages: Iterable[str], *, complete: bool = True) -> None:
        target = self._target(document.id)
        with atomic_file(target, alone=True) as temporary:
            if self.format.bind:
                scan = document.page.find_image() if document.page else source_of(document)
                assert scan is not None
                self.format.bind(scan, pages, temporary)
            else:
                with temporary.open("w", encoding="utf-8", newline="\n") as file:
                    file.write(self.format.header)
                    file.writelines(pages)
            expendable = self._is_own(document, target) and (complete or self._resume)
            if not expendable and (copy := keep_copy(target, temporary)):
                self._copies.append(copy)
            self._journal.note([(document, measure(temporary))])
        self.files.append(target)

    def _is_own(self, document: Document, target: Path) -> bool:
        """Whether a file is as we last wrote it. In a folder, that must have been for this input."""
        if not target.is_file():
            return True
        if not self._folder:
            return measure(target) in {entry.written for entry in self._journal.all()}
        entry = self._journal.matching(document.id, target)
        return bool(
            entry and (is_same_file(entry, document) or not is_other_input(entry.fingerprint, document))
        )
