"""Results as JSON Lines."""

import json
import math
from typing import Any

from lmdecode.collection.formats.layouts import word_boxes
from lmdecode.pages.geometry import bounds
from lmdecode.records import Document, Segment
from lmdecode.text.transcript import Span


def _number(value: float) -> float | None:
    return round(value, 4) if math.isfinite(value) else None


def _word_record(word: Span, segment: Segment) -> dict[str, Any]:
    digits = 3 if segment.unit == "seconds" else None
    start, end = (round(segment.position(frame), digits) for frame in (word.start, word.end))
    record: dict[str, Any] = {"text": word.text, "start": start, "end": end}
    if word.confidence is not None:
        record["confidence"] = _number(word.confidence)
    if word.alternatives:
        record["alternatives"] = [
            {"text": rival.text, "probability": _number(rival.probability)} for rival in word.alternatives
        ]
    return record


def _segment_record(document: Document, index: int) -> dict[str, Any]:
    segment = document.segments[index]
    words = [_word_record(word, segment) for word in segment.words]
    for word, box in zip(words, word_boxes(document, index) or [], strict=False):
        word["box"] = [round(edge) for edge in box]
    record: dict[str, Any] = {
        "id": segment.id,
        "text": segment.text,
        "score": _number(segment.transcript.score),
        "unit": segment.unit,
        "words": words,
    }
    if segment.proofread:
        record["status"] = segment.proofread.status
    if document.page is not None and len(polygon := document.page.lines[index].polygon):
        polygon = polygon.clip(0, document.page.size)
        record["box"] = [round(edge) for edge in bounds(polygon)]
        record["polygon"] = polygon.round().astype(int).tolist()
    if segment.unit == "seconds" and segment.place.part is not None and words:
        record |= {"start": words[0]["start"], "end": words[-1]["end"]}
    if segment.channel is not None:
        for part in (record, *words):
            part["channel"] = segment.channel
    return record


def json_line(document: Document) -> str:
    lines = [_segment_record(document, index) for index in range(len(document.segments))]
    if document.has_lines:
        words = [word | {"line": line["id"]} for line in lines for word in line.pop("words")]
        lines = [{"id": document.id, "text": document.text, "lines": lines, "words": words}]
        if document.page is not None and document.page.size:
            lines[0]["size"] = [round(side) for side in document.page.size]
        if document.segments and document.segments[0].unit == "seconds":
            score = _number(sum(segment.transcript.score for segment in document.segments))
            spoken = [line for line in lines[0]["lines"] if line["text"]]
            lines[0] |= {"lines": spoken or lines[0]["lines"][:1], "score": score, "unit": "seconds"}
    if document.language:
        lines[0]["language"] = document.language
    if document.recognizer and document.recognizer.revision:
        lines[0] |= {"model": document.recognizer.model, "revision": document.recognizer.revision}
    if document.shares:
        lines[0]["shares"] = {name: round(share, 3) for name, share in document.shares.items()}
    text = json.dumps(lines[0], ensure_ascii=False)
    # JSON allows these raw, but many readers of lines break at them.
    return text.translate({point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}) + "\n"


def row_id(line: str) -> str:
    record = json.loads(line)
    if not isinstance(record, dict) or not isinstance(record.get("id"), str):
        raise ValueError("no id")
    return record["id"]
