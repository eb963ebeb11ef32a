"""Results and errors as the `openai` package expects them."""

import json
import math
import zlib
from collections.abc import Collection, Iterable
from http import HTTPStatus

from lmdecode.lm.languages.names import LANGUAGES
from lmdecode.records import Document, Segment
from lmdecode.server.refusals import Refusal
from lmdecode.text.scripts import join_words

Json = dict[str, object]

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_LEAST_CONFIDENCE = 1e-9
"""JSON has no minus infinity."""


def error(refusal: Refusal) -> Json:
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    code = "invalid_api_key" if refusal.status == 401 else HTTPStatus(refusal.status).name.lower()
    kind = _ERROR_TYPES.get(refusal.status, kind)
    return {"error": {"message": refusal.message, "type": kind, "param": refusal.field, "code": code}}


def model(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "lmdecode"}


def event(content: Json) -> bytes:
    """A server-sent event."""
    return f"data: {json.dumps(content)}\n\n".encode()


def text(document: Document) -> str:
    return join_words(document.speaker(part) + part.text for part in document.segments if part.text)


def logprobs(segments: Iterable[Segment]) -> list[Json]:
    """Each word stands for a token, with the logarithm of its confidence."""
    return [
        {
            "token": word.text,
            "bytes": list(word.text.encode()),
            "logprob": round(math.log(max(word.confidence, _LEAST_CONFIDENCE)), 4),
        }
        for segment in segments
        for word in segment.words
        if word.confidence is not None
    ]


def plain(document: Document, seconds: float) -> Json:
    languages = {"languages": [{"code": document.language}]} if document.language else {}
    return {"text": text(document), **languages, "usage": {"type": "duration", "seconds": math.ceil(seconds)}}


def verbose(document: Document, seconds: float, granularities: Collection[str]) -> Json:
    language = LANGUAGES.get(document.language or "", document.language or "unknown").lower()
    spoken = [segment for segment in document.segments if segment.words]
    found = plain(document, seconds) | {"task": "transcribe", "language": language}
    found["duration"] = round(seconds, 3)
    found["segments"] = [_segment(*pair, document) for pair in enumerate(spoken)]
    if "word" in granularities:
        found["words"] = [
            {"word": word.text, "start": _time(segment, word.start), "end": _time(segment, word.end)}
            for segment in spoken
            for word in segment.words
        ]
    return found


def _time(segment: Segment, frame: int) -> float:
    return round(segment.position(frame), 3)


def _segment(number: int, segment: Segment, document: Document) -> Json:
    """Whisper's fields. Clients use three of them to drop what it made up, so those have true values."""
    content, transcript = segment.text.encode(), segment.transcript
    acoustic = transcript.scores.get("acoustic", transcript.score) / max(len(transcript.tokens), 1)
    return {
        "id": number,
        "seek": 0,
        "start": _time(segment, segment.words[0].start),
        "end": _time(segment, segment.words[-1].end),
        "text": document.speaker(segment) + segment.text,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": round(max(acoustic, math.log(_LEAST_CONFIDENCE)), 4),
        "compression_ratio": round(len(content) / len(zlib.compress(content)), 3),
        "no_speech_prob": 0.0,
    }
