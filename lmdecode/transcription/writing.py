"""Writing results as they are finished, with a progress bar and an account of the inputs that failed."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from lmdecode.collection.formats.table import Format
from lmdecode.collection.outputs.journal import Provenance
from lmdecode.collection.outputs.streams import Output, Rendered
from lmdecode.collection.results import Result
from lmdecode.errors import InputError
from lmdecode.progress import progress_bar

logger = logging.getLogger(__name__)


def render(results: Iterable[Result], form: Format) -> list[Rendered]:
    return [
        Rendered(result.id, error=result.error) if result.error else Rendered(result.id, form.render(result))
        for result in results
    ]


class Writer:
    def __init__(self, output: Output, total: int | None) -> None:
        self.output = output
        self.bar = progress_bar()
        self._row = self.bar.add_task("transcribing", total=total)
        self.written = self.skipped = 0
        self.errors: list[str] = []

    def advance(self, inputs: float) -> None:
        """Show progress within a batch."""
        self.bar.advance(self._row, inputs)

    def skip(self, count: int = 1) -> None:
        self.skipped += count
        self._count()

    def is_settled(self, key: str, provenance: Callable[[], Provenance], *, page: bool) -> bool:
        """Whether an input needs no work: its result is there, or it fails since its id is another's."""
        if not self.output.is_done(key, page=page):
            return False
        if conflict := self.output.conflict(key, provenance()):
            self.write([Rendered(key, error=conflict)])
        else:
            self.skip()
        return True

    def write(self, results: Sequence[Rendered], *, single: bool = False) -> None:
        errors = [result.error for result in results if result.error]
        if single and errors:
            raise InputError(errors[0])
        for error in errors:
            if [error] != self.errors[-1:]:  # all the pages of a book may fail for one reason
                logger.error("%s", " ".join(error.splitlines()))
            self.errors.append(error)
        self.output.write([result for result in results if not result.error])
        self.written += len(results) - len(errors)
        self._count()

    def _count(self) -> None:
        self.bar.update(self._row, completed=self.written + self.skipped + len(self.errors))


@contextmanager
def writing(output: Output, total: int | None) -> Iterator[Writer]:
    """Raises InputError at the end if any input failed."""
    writer = Writer(output, total)
    with writer.bar:
        yield writer
    output.finish()
    if writer.skipped:
        logger.info("skipped %d inputs that were done already", writer.skipped)
    if failed := len(writer.errors) + output.failures:
        tried = writer.written + len(writer.errors) + writer.skipped * bool(output.failures)
        raise InputError(f"{failed} of {tried} inputs failed, as listed above")
