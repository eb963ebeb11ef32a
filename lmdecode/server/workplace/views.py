"""The addresses of the workplace. Slow work runs on other threads, each with its own connection."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Self

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from lmdecode.collection.store import SUFFIX, is_collection
from lmdecode.datasets.media import modality_of
from lmdecode.errors import InputError
from lmdecode.server import limits
from lmdecode.server.downloads import format_named
from lmdecode.server.guard import POLICY, limited
from lmdecode.server.names import stem_and_suffix
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.worker import Job, Worker
from lmdecode.server.workplace import browsing, corrections, exports, pictures
from lmdecode.server.workplace.catalog import Catalog
from lmdecode.server.workplace.editor import Editor
from lmdecode.server.workplace.reading import Reading
from lmdecode.server.workplace.uploads import Uploads
from lmdecode.storage.locks import locked
from lmdecode.transcription.options import Options

_UPLOADS_SHOWN = 30
_PICTURES_AT_ONCE = 2
"""Each holds a whole scan in memory."""
_MOST_DIGITS = 18
_EDITOR_POLICY = POLICY.replace("script-src 'self'", "script-src 'unsafe-inline'").replace(
    "media-src 'self'", "media-src data:"
)
"""The editor's page has a policy of its own too, which allows just its one script."""


def check_name(collection: Path) -> None:
    if not is_collection(collection):
        name = collection.with_suffix(SUFFIX).name if collection.name else f"letters{SUFFIX}"
        raise InputError(f"{collection}: not a collection; give a name such as {name}, new or existing")


class Workplace:
    """Close it, or use it in a `with`."""

    def __init__(self, collection: Path, service: Service, options: Options) -> None:
        self._path, self._service = collection.expanduser().resolve(), service
        self._uploads = Uploads(self._path)
        self.reading = Reading(self._path, self._uploads, service)
        self._editor = Editor(self._path, options, service.discretion)
        with ExitStack() as stack:
            self._hold(stack)
            self._uploads.recover()
            self._editing = Worker("editor")
            stack.callback(self._editing.close)
            self._drawing = stack.enter_context(ThreadPoolExecutor(_PICTURES_AT_ONCE, "pictures"))
            self._resources = stack.pop_all()

    def _hold(self, stack: ExitStack) -> None:
        """Two servers would read each upload twice. Commands may still add to the collection."""
        try:
            stack.enter_context(locked(self._uploads.folder))
        except InputError as error:
            if error.__cause__:
                raise
            raise InputError(f"{self._path}: another server has it open; use that one, or stop it") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/", self._documents),
            Route("/documents", self._documents),
            Route("/documents/{key:int}", self._document),
            Route("/documents/{key:int}/picture", self._picture),
            Route("/documents/{key:int}/proofread", self._proofread),
            Route("/documents/{key:int}/corrections", self._changes),
            Route("/documents/{key:int}/corrections", self._save, methods=["POST"]),
            Route("/lines/{key:int}/sound", self._sound),
            Route("/lines/{key:int}/cutout", self._cutout),
            Route("/search", self._search),
            Route("/export", self._export),
            Route("/uploads", self._queue),
            Route("/uploads", self._upload, methods=["POST"]),
            Route("/uploads/{action}", self._act, methods=["POST"]),
        ]

    def _documents(self, request: Request) -> Response:
        named, number = request.query_params.get("name", "").strip(), _whole(request, "page") or 1
        alone = request.url.path == "/documents"
        return browsing.documents_page(self._path, self._service, named, number, alone=alone)

    def _document(self, request: Request) -> Response:
        key, number = request.path_params["key"], _whole(request, "page") or None
        return browsing.document_page(self._path, self._service, key, number)

    def _search(self, request: Request) -> Response:
        query, top = request.query_params.get("q", "").strip(), _whole(request, "top") or browsing.FIRST_HITS
        unlikely = "unlikely" in request.query_params
        return browsing.search_page(self._path, self._service, query, top, unlikely=unlikely)

    def _export(self, request: Request) -> Response:
        form = format_named(request.query_params.get("format", "text"), "format")
        key, whole = _whole(request, "document"), bool(request.query_params.get("whole"))
        download = exports.export(self._path, form, key, whole, self._service.discretion)
        return StreamingResponse(download.content, headers=download.headers)

    async def _picture(self, request: Request) -> Response:
        reply = await self._media(partial(pictures.page_picture, self._path, request.path_params["key"]))
        reply.headers["Cache-Control"] = "private, max-age=600"
        return reply

    async def _sound(self, request: Request) -> Response:
        return await self._media(partial(pictures.utterance_sound, self._path, request.path_params["key"]))

    async def _cutout(self, request: Request) -> Response:
        start, end = sorted(_distance(request, name) for name in ("start", "end"))
        return await self._media(
            partial(pictures.hit_cutout, self._path, request.path_params["key"], start, end)
        )

    async def _media(self, make: Callable[[], pictures.Media]) -> Response:
        content, media_type = await asyncio.wrap_future(self._drawing.submit(make))
        return Response(content, media_type=media_type)

    async def _proofread(self, request: Request) -> Response:
        render = partial(self._editor.page, request.path_params["key"], _whole(request, "line"))
        page = await self._editing.run(Job(), render)
        return Response(page, media_type="text/html", headers={"Content-Security-Policy": _EDITOR_POLICY})

    def _changes(self, request: Request) -> Response:
        reading, since = _whole(request, "reading") or 0, _whole(request, "since") or 0
        with Catalog(self._path) as catalog:
            document = catalog.listed(request.path_params["key"])
            return JSONResponse(corrections.changes(catalog, document, reading, since))

    async def _save(self, request: Request) -> Response:
        try:
            rows = await limited(request, limits.CORRECTIONS_BYTES).json()
        except (ValueError, RecursionError):
            rows = None

        def save() -> Response:
            with Catalog(self._path) as catalog:
                document = catalog.listed(request.path_params["key"])
                return JSONResponse(
                    corrections.save(catalog, document, _whole(request, "reading") or 0, rows)
                )

        return await run_in_threadpool(save)

    def _queue(self, _: Request) -> Response:
        (shown, counts), progress = self._uploads.overview(_UPLOADS_SHOWN), self.reading.progress
        rows = [asdict(upload) for upload in shown]
        for row in rows:
            if progress and (row["key"], row["state"]) == (progress.key, "reading"):
                row |= {"done": progress.job.done, "total": progress.total}
        return JSONResponse({"uploads": rows, "counts": counts})

    async def _upload(self, request: Request) -> Response:
        """The body is the file itself."""
        stem, suffix = stem_and_suffix(request.query_params.get("name", ""))
        if suffix not in browsing.uploadable(self._service):
            if suffix != ".xml" and (modality := modality_of(Path(stem + suffix))):
                self._service.models.check_reads(modality)
            raise Refusal(415, "not a kind of file that can be read; add images, PDFs or recordings")
        body = limited(request, limits.UPLOAD_BYTES).stream()
        with self._service.admitted():
            partial_file = await run_in_threadpool(self._uploads.new_partial)
            try:
                with partial_file.open("xb") as file:
                    async for block in body:
                        await run_in_threadpool(file.write, block)
                upload = await run_in_threadpool(self._uploads.add, partial_file, stem, suffix)
            finally:
                partial_file.unlink(missing_ok=True)
        self.reading.wake()
        return JSONResponse(asdict(upload), 202)

    async def _act(self, request: Request) -> Response:
        """On the upload with a `key`, or else on all."""
        name, key = request.path_params["action"], _whole(request, "key")
        actions = {
            "cancel": self._uploads.cancel,
            "retry": self._uploads.retry,
            "remove": self._uploads.remove,
        }
        if name not in actions:
            raise Refusal(404, f"an upload has the actions {', '.join(actions)}")
        await run_in_threadpool(actions[name], key)
        if name == "cancel":
            self.reading.interrupt(key)
        self.reading.wake()
        return Response(status_code=204)


def _whole(request: Request, name: str) -> int | None:
    if (text := request.query_params.get(name)) is None:
        return None
    if not (text.isascii() and text.isdecimal() and len(text) <= _MOST_DIGITS):
        raise Refusal(400, f"{name} is a whole number, not {text!r:.40}", name)
    return int(text)


def _distance(request: Request, name: str) -> float:
    """In seconds or pixels."""
    try:
        value = float(request.query_params.get(name, ""))
    except ValueError:
        value = math.nan
    if not 0 <= value < 10**_MOST_DIGITS:
        raise Refusal(400, f"{name} is a number from 0 up", name)
    return value
