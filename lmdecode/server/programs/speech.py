"""`POST /v1/audio/transcriptions`."""

from collections.abc import AsyncGenerator, AsyncIterator, Generator
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse

from lmdecode.collection.formats.table import FORMATS
from lmdecode.datasets.media import SUFFIXES
from lmdecode.datasets.recordings import seconds
from lmdecode.records import Document
from lmdecode.server.downloads import one_file
from lmdecode.server.models import Hints, Models, growing
from lmdecode.server.names import stem_and_suffix
from lmdecode.server.programs import openai_shapes as shapes
from lmdecode.server.programs.forms import Form
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.worker import Job
from lmdecode.text.scripts import needs_space

_RESPONSE_FORMATS = ("json", "text", "srt", "vtt", "verbose_json", "jsonl", "tsv", "ctm")
"""OpenAI's, and then ours."""
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class _Heard(NamedTuple):
    document: Document
    """With only the utterances of one step."""
    seconds: float
    """The length of the whole recording."""


async def transcription(service: Service, form: Form) -> Response:
    hints, wanted = form.hints(), form.text("response_format", "json").lower()
    granularities = form.texts("timestamp_granularities")
    streams = _TRUTH.get(form.text("stream", "false").lower())
    _check(wanted, granularities, streams)
    service.models.check_reads("audio")
    stem, suffix = stem_and_suffix(form.file.filename or "")
    # A recording's format is told from its content, whatever its name says.
    path = await form.saved(stem + (suffix if suffix in SUFFIXES["audio"] else ".wav"))
    scored = "logprobs" in form.texts("include")
    parts = service.worker.steps(form.job, _hear(service.models, path, hints, scored, form.job))
    heard = [await anext(parts)]  # so that a file that cannot be read gets a status of its own
    if streams:
        return StreamingResponse(_events(service, form.job, heard[0], parts), media_type="text/event-stream")
    heard += [part async for part in parts]
    last, length = heard[-1]
    whole = replace(last, segments=[segment for part in heard for segment in part.document.segments])
    if wanted == "text":
        return PlainTextResponse(shapes.text(whole) + "\n")
    if wanted in FORMATS:
        download = one_file(stem, [whole], FORMATS[wanted])
        return Response(b"".join(download.content), headers=download.headers)
    content = (
        shapes.plain(whole, length) if wanted == "json" else shapes.verbose(whole, length, granularities)
    )
    if scored:
        content["logprobs"] = shapes.logprobs(whole.segments)
    return JSONResponse(content | _warnings(service, form.job))


def _check(wanted: str, granularities: list[str], streams: bool | None) -> None:
    if wanted not in _RESPONSE_FORMATS:
        message = f"the response_format {wanted!r:.40} is not offered; use {', '.join(_RESPONSE_FORMATS)}"
        raise Refusal(400, message, "response_format")
    if not set(granularities) <= {"word", "segment"}:
        raise Refusal(400, "the timestamp_granularities are word and segment", "timestamp_granularities")
    if streams is None:
        raise Refusal(400, "stream is true or false", "stream")
    if streams and wanted not in ("json", "text"):
        raise Refusal(400, f"a stream holds only text; leave it out to get {wanted}", "stream")


def _hear(models: Models, path: Path, hints: Hints, scored: bool, job: Job) -> Generator[_Heard, None, None]:
    inputs = models.inputs(path.stem, path, "audio")
    length = seconds(inputs.items[0])
    transcriber = models.transcriber(inputs, hints)
    if scored and not transcriber.greedy:
        transcriber = replace(transcriber, confidence=True)
    given = 0
    for document in growing(transcriber, next(inputs.documents()), job):
        if document.error:
            raise Refusal(400, document.error, "file")
        yield _Heard(transcriber.polished(replace(document, segments=document.segments[given:])), length)
        given = len(document.segments)


async def _events(
    service: Service, job: Job, first: _Heard, rest: AsyncGenerator[_Heard, None]
) -> AsyncIterator[bytes]:
    """A delta for each utterance. Together they are the text of the last event."""
    text = ""
    part: _Heard | None = first
    try:
        async with aclosing(rest):
            while part is not None:
                for segment in filter(lambda segment: segment.text, part.document.segments):
                    said = part.document.speaker(segment) + segment.text
                    delta = " " * needs_space(text, said) + said
                    text += delta
                    scores = {"logprobs": found} if (found := shapes.logprobs([segment])) else {}
                    yield shapes.event({"type": "transcript.text.delta", "delta": delta, **scores})
                part = await anext(rest, None)
    except Exception as error:
        yield shapes.event(shapes.error(service.discretion.refusal(error)))
    else:
        yield shapes.event({"type": "transcript.text.done", "text": text, **_warnings(service, job)})


def _warnings(service: Service, job: Job) -> shapes.Json:
    return {"warnings": list(map(service.discretion, job.notices))} if job.notices else {}
