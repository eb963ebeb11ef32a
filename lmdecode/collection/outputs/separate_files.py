"""A file for each input, whole or absent."""

import filecmp
import logging
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.journal import Entry, Journal, Provenance, measure, other_input
from lmdecode.collection.outputs.streams import Output, Rendered
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import Protected, atomic_file, hidden_beside, write_text

logger = logging.getLogger(__name__)


class SeparateFiles(Output):
    """One named file, or a folder that mirrors the ids. Pages wait in a hidden folder for their last.

    In a folder the user has not named the files, so one that the journal does not vouch for is never lost:
    beside the inputs it is refused, and elsewhere it is kept as a backup.
    """

    journaled = True

    def __init__(
        self,
        form: Format,
        path: Path,
        resume: bool,
        inputs: Protected,
        items: Sequence[Item],
        options: Mapping[str, Any] | None,
        *,
        folder: bool,
    ) -> None:
        super().__init__(form)
        self._path, self._resume, self._inputs, self._folder = path, resume, inputs, folder
        journal = path / f".lmdecode-{form.name}" if folder else hidden_beside(path.resolve(), "lmdecode")
        self._journal = Journal(journal, options)
        self._owners: dict[Path, str] = {}
        self._items = {item.id: item for item in items}
        self._input_folders = {place.resolve() for place in {item.path.parent for item in items if item.path}}
        self._books: dict[str, list[Item]] = {}
        for item in items:
            if item.whole is not None and (form.bind or not form.layout):
                self._books.setdefault(item.whole, []).append(item)
        self._begun: dict[str, Provenance] = {}
        self._closed: set[str] = set()
        self._refused: dict[str, str] = {}
        """Why, for each book whose waiting or joined pages are those of another file."""
        self._backups: list[Path] = []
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

    def _holder(self, key: str) -> Path:
        """The file that holds the result of an id, if any does."""
        if (book := self._book(key)) and self._spool(book).is_dir():
            return self._spool(book) / str(self._items[key].page)
        return self._target(book or key)

    def _entry(self, key: str) -> Entry | None:
        # A kill may have left the older of two results in place.
        older = len(self._journal.entries.get(key, ())) > 1 and not self._book(key)
        return (older and self._journal.matching(key, self._holder(key))) or self._journal.latest(key)

    def is_done(self, key: str, *, page: bool = False) -> bool:
        if self._book(key) in self._refused:
            return True
        if not (self._holder(key).is_file() and self._resume):
            return False
        if (entry := self._entry(key)) is None:
            self._unknown.add(self._holder(key))
        elif entry.options != self._journal.options:
            if not self._journal.continues:
                raise self._journal.other_options(entry, self._path)
            return False  # the run that this one resumes had set out to replace it
        return True

    def conflict(self, key: str, provenance: Provenance) -> str | None:
        if (book := self._book(key)) is not None and book in self._refused:
            return self._refused[book]
        entry = self._entry(key)
        if entry is None and not self._folder:
            # A book's own entry has no fingerprint, but those of its pages do.
            latest = (versions[-1] for versions in reversed(self._journal.entries.values()))
            entry = next((other for other in latest if other.fingerprint), None)
        if entry is None or not entry.differs_from(provenance):
            return None
        holder = self._spool(book) if book and self._spool(book).is_dir() else self._holder(key)
        complaint = other_input(entry, provenance, holder)
        if book is not None:
            self._refused[book] = complaint
        return complaint

    def write(self, results: Sequence[Rendered]) -> None:
        for key, content, _, provenance in results:
            if (book := self._book(key)) is None:
                self._bind(key, self._items.get(key, Item(key)), provenance, [(1, content)])
                continue
            if not self._resume and book not in self._begun:
                shutil.rmtree(self._spool(book), ignore_errors=True)
            self._begun[book] = provenance
            self._journal.note([(key, provenance, measure(content.encode()))])
            write_text(self._spool(book) / str(self._items[key].page), content, alone=True)
            if key == self._books[book][-1].id:
                self._close(book)

    def finish(self) -> None:
        for book in self._books if self._resume else self._begun:
            if book not in self._closed and book not in self._refused:
                self._close(book)
        if self._backups:
            logger.warning(
                "%d files that were edited, or not made from these inputs, "
                "are replaced and kept under names such as %s",
                len(self._backups),
                self._backups[0],
            )
        if self._unknown:
            logger.warning(
                "%d files are taken for done, though it is not known what they were made from, such as %s",
                len(self._unknown),
                min(self._unknown),
            )

    def _book(self, key: str) -> str | None:
        whole = self._items[key].whole if key in self._items else None
        return whole if whole in self._books else None

    def _spool(self, book: str) -> Path:
        return hidden_beside(self._target(book), "pages")

    def _close(self, book: str) -> None:
        """Join the pages. While one is missing the others are kept, so that a resumed run can add it."""
        spool, items = self._spool(book), self._books[book]
        self._closed.add(book)
        if numbers := [item.page or 1 for item in items if (spool / str(item.page)).is_file()]:
            pages = ((number, (spool / str(number)).read_bytes().decode()) for number in numbers)
            try:
                self._bind(book, items[0], Provenance(self._begun.get(book, Provenance()).place), pages)
            except InputError as error:
                if not self._folder:
                    raise
                logger.error("%s", error)
                self.failures += 1
                return
        if len(numbers) == len(items):
            shutil.rmtree(spool)

    def _bind(self, key: str, item: Item, provenance: Provenance, pages: Iterable[tuple[int, str]]) -> None:
        target = self._target(key)
        with atomic_file(target, alone=True) as temporary:
            if self.format.bind:
                self.format.bind(item, pages, temporary)
            else:
                with temporary.open("w", encoding="utf-8", newline="\n") as file:
                    file.write(self.format.header)
                    file.writelines(content for _, content in pages)
            if self._folder and target.is_file():
                self._back_up(key, provenance, target, temporary)
            self._journal.note([(key, provenance, measure(temporary))])

    def _back_up(self, key: str, provenance: Provenance, target: Path, new: Path) -> None:
        entry = self._journal.matching(key, target)
        ours = entry and not (entry.differs_from(provenance) and entry.place != provenance.place)
        if not ours and not filecmp.cmp(target, new, shallow=False):
            names = (target.with_name(f"{target.name}.bak{number or ''}") for number in count())
            self._backups.append(next(name for name in names if not name.exists()))
            shutil.copy2(target, self._backups[-1])
