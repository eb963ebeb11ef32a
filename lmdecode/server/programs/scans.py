"""`POST /v1/scans/transcriptions`."""

import mimetypes
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response, StreamingResponse

from lmdecode.collection.formats.table import Format
from lmdecode.pages.suffixes import IMAGE_SUFFIXES
from lmdecode.records import Document
from lmdecode.server.downloads import archive, begun, check_fits, format_named, one_file
from lmdecode.server.models import Hints, Models
from lmdecode.server.names import stem_and_suffix
from lmdecode.server.programs.forms import Form
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.worker import Job

SCAN_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
"""ALTO and PAGE are not among them, since they name an image for the server to open."""


async def transcription(service: Service, form: Form) -> Response:
    hints, wanted = form.hints(), form.text("response_format", "json").lower()
    output = None if wanted == "json" else format_named(wanted, "response_format")
    if output and output.timed:
        raise Refusal(400, f"the format {output.name} needs times, which a scan has not", "response_format")
    service.models.check_reads("image")
    stem, suffix = stem_and_suffix(form.file.filename or "")
    if suffix not in SCAN_SUFFIXES:
        suffix = mimetypes.guess_extension(form.file.content_type or "") or suffix
    if suffix not in SCAN_SUFFIXES:
        message = "is no image or PDF by its name or its content type; name it like page.jpg or book.pdf"
        raise Refusal(400, f"{stem}{suffix}: {message}", "file")
    reading = _read(service.models, await form.saved(stem + suffix), hints, output, form.job)
    pages = [page async for page in service.worker.steps(form.job, reading)]
    if output is None:
        listed = [{"id": page.id, "text": page.text, "language": page.language} for page in pages]
        content: dict[str, object] = {"text": "\n".join(page.text for page in pages), "pages": listed}
        if form.job.notices:
            content["warnings"] = list(map(service.discretion, form.job.notices))
        return JSONResponse(content)
    if output.layout and not output.bind and len(pages) > 1:
        download = archive(stem, (one_file(page.id, [page], output) for page in pages))
    else:
        download = one_file(stem, pages, output)
    download = await run_in_threadpool(begun, download)
    return StreamingResponse(download.content, headers=download.headers)


def _read(
    models: Models, path: Path, hints: Hints, output: Format | None, job: Job
) -> Generator[Document, None, None]:
    inputs = models.inputs(path.stem, path, "image")
    transcriber = models.transcriber(inputs, hints)
    if output and output.confidence and not transcriber.greedy:
        transcriber = replace(transcriber, confidence=True)
    for unread in inputs.documents():
        [page] = transcriber.batch([unread], job.advance)
        if page.error:
            raise Refusal(400, page.error, "file")
        if output:
            check_fits(page, output)
        yield page
