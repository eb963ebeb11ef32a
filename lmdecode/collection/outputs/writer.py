"""Writing results as they are finished, with a progress bar and an account of the inputs that failed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lmdecode.collection.outputs.streams import Output
from lmdecode.errors import InputError
from lmdecode.progress import progress_bar
from lmdecode.records import Document

logger = logging.getLogger(__name__)


class Writer:
    def __init__(self, output: Output, total: int | None, single: bool) -> None:
        self._output, self._single = output, single
        self.bar = progress_bar()
        self._row = self.bar.add_task("working", total=total)
        self.written = self.skipped = 0
        self.failed: list[str] = []
        self._last_error = ""

    def advance(self, inputs: float) -> None:
        """Show progress within a batch."""
        self.bar.advance(self._row, inputs)

    def pending(self, document: Document) -> Document | None:
        """An unread document as it is to be read. None if its result is there, or if it has failed."""
        wanted = document if document.error else self._output.pending(document)
        if wanted is None:
            self.skipped += 1
        elif wanted.error:
            self._fail(wanted, at_once=self._single and bool(document.error))
        self._count()
        return None if wanted is None or wanted.error else wanted

    def write(self, documents: Sequence[Document]) -> list[Document]:
        """Returns those that had no error."""
        for document in documents:
            if document.error:
                self._fail(document, at_once=self._single)
        good = [document for document in documents if not document.error]
        self._output.write(good)
        self.written += len(good)
        self._count()
        return good

    def _fail(self, document: Document, *, at_once: bool) -> None:
        if at_once:
            raise InputError(document.error)
        if (error := " ".join(str(document.error).splitlines())) != self._last_error:
            logger.error("%s", error)  # all the pages of a book may fail for one reason
        self._last_error = error
        self.failed.append(document.id)

    def _count(self) -> None:
        self.bar.update(self._row, completed=self.written + self.skipped + len(self.failed))


@contextmanager
def writing(output: Output, total: int | None, *, single: bool = False) -> Iterator[Writer]:
    """Raises InputError at the end if any input failed, or at once if it is the `single` one."""
    writer = Writer(output, total, single)
    with writer.bar:
        yield writer
    output.finish(writer.failed)
    for failure in output.failures:
        logger.error("%s", failure)
    if writer.skipped:
        inputs = "input that was" if writer.skipped == 1 else "inputs that were"
        logger.info("skipped %d %s done already", writer.skipped, inputs)
    if failed := len(writer.failed) + len(output.failures):
        tried = writer.written + len(writer.failed) + writer.skipped * bool(output.failures)
        raise InputError(f"{failed} of {tried} inputs failed, as listed above")
