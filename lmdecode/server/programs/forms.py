"""A program's request: a form with one file, which is worked on for as long as the program waits."""

import asyncio
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from lmdecode.server import limits
from lmdecode.server.guard import limited
from lmdecode.server.models import Hints
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.worker import Job

_OTHER_FIELDS = 50
_MOST_BYTES_A_CHARACTER = 4


@dataclass(frozen=True)
class Form:
    fields: FormData
    folder: Path
    """It is removed when the request ends."""
    job: Job = field(default_factory=Job)

    def texts(self, name: str) -> list[str]:
        """OpenAI's clients send a list as `name[]`, once for each value."""
        values = [*self.fields.getlist(name), *self.fields.getlist(f"{name}[]")]
        return [value for value in values if isinstance(value, str)]

    def text(self, name: str, default: str = "") -> str:
        return "".join(self.texts(name)[-1:]).strip() or default

    def hints(self) -> Hints:
        """Of several possible `languages`, the model is left to tell which it is."""
        languages = self.texts("languages")
        language = self.text("language", languages[0] if len(languages) == 1 else "")
        return Hints.checked(self.texts("keywords"), self.text("prompt"), language)

    @property
    def file(self) -> UploadFile:
        if not isinstance(file := self.fields.get("file"), UploadFile):
            raise Refusal(
                400, "there is no file; send multipart/form-data with its content as `file`", "file"
            )
        return file

    async def saved(self, name: str) -> Path:
        def save() -> Path:
            with (self.folder / name).open("wb") as copy:
                shutil.copyfileobj(self.file.file, copy)
            self.file.file.close()
            return self.folder / name

        return await run_in_threadpool(save)


@dataclass
class FormEndpoint:
    """An ASGI app that has `answer` reply to each form."""

    service: Service
    answer: Callable[[Service, Form], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = limited(Request(scope, receive), limits.UPLOAD_BYTES)
        with (
            self.service.admitted(),
            tempfile.TemporaryDirectory(prefix="lmdecode-", ignore_cleanup_errors=True) as folder,
        ):
            form = Form(await _fields(request), Path(folder))

            async def reply() -> None:
                response = await self.answer(self.service, form)
                await response(scope, _never, send)

            try:
                await _until_gone(receive, reply())
            finally:
                form.job.cancel.set()
                await form.fields.close()


async def _fields(request: Request) -> FormData:
    try:
        return await request.form(
            max_files=1,
            max_fields=limits.KEYWORDS + _OTHER_FIELDS,
            max_part_size=_MOST_BYTES_A_CHARACTER * limits.PROMPT_CHARACTERS,
        )
    except HTTPException as error:
        if error.detail.startswith("Too many fields") or "exceeded" in error.detail:
            most = f"{limits.KEYWORDS:,} keywords and a prompt of {limits.PROMPT_CHARACTERS:,} characters"
            raise Refusal(413, f"the form is too large; it may have {most}") from None
        raise Refusal(400, f"the form cannot be read: {error.detail}") from None


async def _never() -> Message:
    return await asyncio.Future()


async def _until_gone(receive: Receive, work: Awaitable[None]) -> None:
    """The work is cancelled if the client leaves."""

    async def left() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.ensure_future(left())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        working.cancel()
    await asyncio.wait([working])
    if not working.cancelled():
        working.result()
