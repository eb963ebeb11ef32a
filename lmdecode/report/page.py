"""Explanations as one HTML file that needs nothing else.

Users' text reaches the page through the template's escaping or as JSON, which the script shows as text nodes.
"""

import base64
import hashlib
import logging
import zlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from lmdecode.inputs.emissions import Matrix
from lmdecode.report.analysis import Explainer, Explanation, Margins
from lmdecode.report.media import Loader
from lmdecode.report.summary import ADVICE, Summary

MEDIA_BYTES = 100_000_000
"""Images and audio are embedded up to this size, those of the worst items first."""
_HEAT_LABELS, _HEAT_COLUMNS, _HEAT_LEVELS = 60, 4000, 15

logger = logging.getLogger(__name__)


def render_page(
    title: str,
    explainer: Explainer,
    items: Sequence[Explanation],
    summary: Summary,
    media: Mapping[str, Loader],
) -> str:
    folder = files("lmdecode.report")
    template, style, script = (
        folder.joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    labels = explainer.decoder.labels
    records = [
        _record(item) | {"heat": _heat_map(explainer.comparer.logprobs(item.utterance.emissions))}
        for item in items
    ]
    page = environment.from_string(template).render(
        title=title,
        summary=summary,
        advice=ADVICE,
        data={"stages": summary.stages, "labels": labels, "blank": explainer.decoder.blank, "items": records},
        media=_embedded(items, media),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file name need not be valid Unicode.
    return page.encode(errors="replace").decode()


def _rounded(margins: Margins | None) -> list[tuple[str, float]]:
    return [(name, round(value, 2)) for name, value in (margins or {}).items() if np.isfinite(value)]


def _record(item: Explanation) -> dict[str, Any]:
    utterance = item.utterance
    words = [
        [
            word.text,
            round(word.confidence or 0, 3),
            round(word.start * utterance.frame_size, 2),
            [(rival.text, round(rival.probability, 3)) for rival in word.alternatives],
        ]
        for word in item.result.words
    ]
    last = len(item.rows) - 1 - bool(item.edits)
    return {
        "id": utterance.id,
        # A plain cell is just its text. The result's cells name their words.
        "rows": [
            [cell if row == last else cell[:2] if cell.mark else cell.text for cell in cells]
            for row, cells in enumerate(item.rows)
        ],
        "words": words,
        "errors": [edits.errors for edits in item.edits["wer"]] if item.edits else None,
        "changes": [(c.verdict, c.before, c.after, _rounded(c.margins), c.gain) for c in item.changes],
        "mistakes": [(m.cause, m.expected, m.written, _rounded(m.margins)) for m in item.mistakes],
    }


def _heat_map(logprobs: Matrix) -> dict[str, Any] | None:
    """The likeliest labels' probabilities, a deflated byte each, row by row. A column may pool frames."""
    if not len(logprobs):
        return None
    step = -(-len(logprobs) // _HEAT_COLUMNS)
    pooled = np.maximum.reduceat(logprobs, np.arange(0, len(logprobs), step)) if step > 1 else logprobs
    # The square root keeps weak rivals visible.
    levels = np.rint(np.exp(pooled / 2) * _HEAT_LEVELS).astype(np.uint8)
    peaks = levels.max(0)
    rows = sorted(
        int(label) for label in np.argsort(peaks, kind="stable")[-_HEAT_LABELS:] if peaks[label] > 1
    )
    content = zlib.compress((levels[:, rows].T * (255 // _HEAT_LEVELS)).tobytes())
    return {"labels": rows, "columns": len(levels), "levels": base64.b64encode(content).decode()}


def _embedded(items: Sequence[Explanation], media: Mapping[str, Loader]) -> dict[int, str]:
    def trouble(index: int) -> float:
        item = items[index]
        if item.edits:
            return item.edits["wer"][-1].errors
        return sum(1 - (word.confidence or 0) for word in item.result.words)

    wanted = [index for index, item in enumerate(items) if item.utterance.id in media]
    found: dict[int, str] = {}
    size = 0
    for index in sorted(wanted, key=trouble, reverse=True):
        url = media[items[index].utterance.id]()
        if (size := size + len(url)) > MEDIA_BYTES:
            left, limit = len(wanted) - len(found), MEDIA_BYTES // 1_000_000
            logger.warning(
                "the page holds at most %d MB of images or audio, so %d items lack theirs", limit, left
            )
            break
        found[index] = url
    return found
