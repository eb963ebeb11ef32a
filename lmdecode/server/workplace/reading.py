"""Reading the uploads into the collection, one after another, for as long as the server runs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Generator
from contextlib import aclosing, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from lmdecode.collection.outputs.collecting import Collecting
from lmdecode.datasets.media import modality_of
from lmdecode.errors import Cancelled, InputError
from lmdecode.server.models import Hints, growing
from lmdecode.server.service import Service
from lmdecode.server.worker import Job
from lmdecode.server.workplace.uploads import State, Upload, Uploads
from lmdecode.transcription.options import deciding

_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass
class Progress:
    """Of the upload that is being read."""

    key: int
    job: Job = field(default_factory=Job)
    total: int = 0
    """Its pages, or 1 for a recording. It is 0 until its model is loaded."""
    errors: list[str] = field(default_factory=list)
    """Of the pages that could not be read."""


class Reading:
    def __init__(self, collection: Path, uploads: Uploads, service: Service) -> None:
        self._collection, self._uploads, self._service = collection, uploads, service
        self._more = asyncio.Event()
        self.progress: Progress | None = None

    def wake(self) -> None:
        """Call it once there is more in the queue."""
        self._more.set()

    def interrupt(self, key: int | None) -> None:
        """Call it once an upload has been cancelled; with None, once all have."""
        if self.progress and key in (None, self.progress.key):
            self.progress.job.cancel.set()

    @asynccontextmanager
    async def going_on(self) -> AsyncIterator[None]:
        """At the end, the upload in hand goes back into the queue. Its finished pages are not read again."""
        task = asyncio.create_task(self._keep_reading())
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            with suppress(InputError):  # the next start finds it unfinished
                await self._service.worker.run(Job(), lambda: self._uploads.end("waiting"))

    async def _keep_reading(self) -> None:
        worker = self._service.worker
        while True:
            self._more.clear()
            try:
                await worker.run(Job(), lambda: self._uploads.end("waiting"))  # if its end was not recorded
                while upload := await worker.run(Job(), self._uploads.begin_next):
                    await run_in_threadpool(self._uploads.end, *await self._outcome(upload))
                await self._more.wait()
            except InputError as error:  # another program holds the collection, or the disk is full
                logger.error("%s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _outcome(self, upload: Upload) -> tuple[State, str]:
        progress = self.progress = Progress(upload.key)
        discretion = self._service.discretion

        def discreet(message: str) -> str:
            """It is shown beside the name of its file."""
            return discretion(message).rpartition(f"{upload.file}: ")[2]

        try:
            async with aclosing(
                self._service.worker.steps(progress.job, self._read(upload, progress))
            ) as steps:
                async for _ in steps:
                    pass
        except Cancelled:
            return "waiting", ""  # the queue has it as cancelled, unless it was tried again at once
        except Exception as error:
            return "failed", discreet(discretion.refusal(error).message)
        finally:
            self.progress = None
        if not (errors := progress.errors):
            return "done", "\n".join(map(discreet, progress.job.notices))
        share = f"{len(errors):,} of {progress.total:,} pages could not be read. " * (progress.total > 1)
        return "failed", share + discreet(errors[0])

    def _read(self, upload: Upload, progress: Progress) -> Generator[bool, None, None]:
        """It yields after each page, and after each minute of speech."""
        models, job, path = self._service.models, progress.job, self._uploads.path(upload.file)
        inputs = models.inputs(path.stem, path, modality_of(path) or "audio")
        transcriber = models.transcriber(inputs, Hints())
        transcriber = replace(transcriber, keep_emissions=True, confidence=not transcriber.greedy)
        progress.total = len(inputs.items)
        with closing(Collecting(self._collection, inputs.items, deciding(inputs.options))) as output:
            for number, found in enumerate(inputs.documents(), 1):
                unread = output.pending(found)
                for document in growing(transcriber, unread, job) if unread else ():
                    if not self._uploads.is_being_read(upload.key):
                        raise Cancelled
                    if document.unfinished:
                        yield True
                    elif document.error:
                        progress.errors.append(document.error)
                    else:
                        output.write([transcriber.polished(document)])
                job.done = number
                yield True
