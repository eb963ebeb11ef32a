"""Results as JSON Lines."""

import json
import math
from typing import Any

from lmdecode.collection.results import Result, Segment, word_boxes
from lmdecode.pages.geometry import bounds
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


def _segment_record(result: Result, index: int) -> dict[str, Any]:
    segment = result.segments[index]
    words = [_word_record(word, segment) for word in segment.transcript.words]
    for word, box in zip(words, word_boxes(result, index) or [], strict=False):
        word["box"] = [round(edge) for edge in box]
    record: dict[str, Any] = {
        "id": segment.id,
        "text": segment.transcript.text,
        "score": _number(segment.transcript.score),
        "unit": segment.unit,
        "words": words,
    }
    if result.page is not None and len(polygon := result.page.lines[index].polygon):
        polygon = polygon.clip(0, result.page.size)
        record["box"] = [round(edge) for edge in bounds(polygon)]
        record["polygon"] = polygon.round().astype(int).tolist()
    if segment.unit == "seconds" and segment.id != result.id and words:
        record |= {"start": words[0]["start"], "end": words[-1]["end"]}
    if segment.channel is not None:
        for part in (record, *words):
            part["channel"] = segment.channel
    return record


def json_line(result: Result) -> str:
    lines = [_segment_record(result, index) for index in range(len(result.segments))]
    if result.has_lines:
        words = [word | {"line": line["id"]} for line in lines for word in line.pop("words")]
        lines = [{"id": result.id, "text": result.text, "lines": lines, "words": words}]
        if result.page is not None and result.page.size:
            lines[0]["size"] = [round(side) for side in result.page.size]
        if result.segments and result.segments[0].unit == "seconds":
            score = _number(sum(segment.transcript.score for segment in result.segments))
            spoken = [line for line in lines[0]["lines"] if line["text"]]
            lines[0] |= {"lines": spoken or lines[0]["lines"][:1], "score": score, "unit": "seconds"}
    text = json.dumps(lines[0], ensure_ascii=False)
    # JSON allows these raw, but many readers of lines break at them.
    return text.translate({point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}) + "\n"
