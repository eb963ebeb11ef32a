"""Explanations as one HTML file that needs nothing else.

Users' text reaches the page through the template's escaping or as JSON, which the scripts show as text nodes.
"""

import base64
import hashlib
import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import groupby
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from lmdecode.pages.page import is_page_file
from lmdecode.records import Document
from lmdecode.report import records
from lmdecode.report.analysis import Explainer, Explanation
from lmdecode.report.findings import find
from lmdecode.report.media import Loader
from lmdecode.report.places import Places, place_of
from lmdecode.report.summary import ADVICE, MEANINGS, STATISTICS_NOTE, Summary
from lmdecode.report.terminal import DOUBTFUL

MEDIA_BYTES = 100_000_000
"""Images and audio are embedded up to this size, those with the most expected errors first."""
_SCRIPTS = (
    "lines",
    "work",
    "corrections",
    "keeper",
    "media",
    "reasons",
    "editor",
    "list",
    "address",
    "proofreading",
)
"""They are joined in this order. keeper.js says how to put another in its place."""

logger = logging.getLogger(__name__)


def render_page(
    title: str,
    explainer: Explainer,
    items: Sequence[Explanation],
    summary: Summary,
    media: Mapping[str, Loader],
    places: Places | None = None,
    keeper: str | None = None,
    top: str | None = None,
) -> str:
    """For a server: `keeper` is a script in the place of keeper.js, which may talk to it, and `top` is HTML
    in the place of the header and the findings, with a button whose id is `start`.
    """
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # A page or a recording that has several lines is a group; any other line has the group -1.
    groups = {name: at for at, name in enumerate(dict.fromkeys(filter(None, map(_group, items))))}
    decoder = explainer.decoder
    data = {
        "key": _fingerprint(title, items),
        "direction": "rtl" if decoder.direction == "rtl" else "auto",
        "stages": [stage.title for stage in explainer.plan],
        "lms": (lms := [stage.lm or "the search" for stage in explainer.plan[1:]]),
        "time": round(1000 * time.time()),
        "scored": summary.scored,
        "labels": decoder.labels,
        "blank": decoder.blank,
        "documents": list(groups),
        "items": [records.index_entry(item, groups.get(_group(item), -1)) for item in items],
    }
    script = "\n".join(keeper if keeper and name == "keeper" else _asset(f"{name}.js") for name in _SCRIPTS)
    page = environment.get_template("page.html").render(
        title=title,
        summary=summary,
        findings=find(explainer, items),
        advice=ADVICE,
        metrics=MEANINGS,
        statistics_note=STATISTICS_NOTE,
        doubtful=DOUBTFUL,
        data=data,
        details=_details(explainer, items, places or Places(), lms),
        connects=bool(keeper),
        top=top,
        media=_embedded(items, groups, media),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file name need not be valid Unicode.
    return page.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return files("lmdecode.report").joinpath("assets", name).read_text("utf-8")


def _group(item: Explanation) -> str:
    return item.document.id if item.document and item.document.id != item.utterance.id else ""


def _fingerprint(title: str, items: Sequence[Explanation]) -> str:
    """Names the browser's store of corrections. It depends on the inputs, and not on how they were read."""
    documents = filter(None, dict.fromkeys(item.document for item in items))
    return hashlib.sha256(json.dumps([title, *map(_identity, documents)]).encode()).hexdigest()[:16]


def _identity(document: Document) -> tuple[str, str, int]:
    """Names are reused, so a size goes with them. That of an XML file would change as it is corrected."""
    path = document.item.path if document.item else None
    if path is None:
        return document.id, "", sum(len(utterance.matrix) for utterance in document.segments)
    return document.id, str(path.absolute()), 0 if is_page_file(path) else path.stat().st_size


def _details(
    explainer: Explainer, items: Sequence[Explanation], places: Places, lms: Sequence[str]
) -> Iterator[dict[str, Any]]:
    for document, own in groupby(items, lambda item: item.document):
        shared = places.of_document(document) if document else {}
        for item in own:
            logprobs = explainer.comparer.logprobs(item.utterance.matrix)
            yield records.details(item, logprobs, shared | place_of(item), lms)


def _embedded(
    items: Sequence[Explanation], groups: Mapping[str, int], media: Mapping[str, Loader]
) -> dict[str, str]:
    """By the id of the element that holds it. A page is taken or left with all its lines."""
    bundles: dict[str, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        if item.utterance.id in media:
            bundles[_group(item) if _group(item) in media else item.utterance.id].append(index)

    def trouble(name: str) -> float:
        return sum(sum(items[index].doubts) for index in bundles[name]) / len(bundles[name])

    found: dict[str, str] = {}
    size, left = 0, sum(map(len, bundles.values()))
    for name in sorted(bundles, key=trouble, reverse=True):
        urls = {f"media{index}": media[items[index].utterance.id]() for index in bundles[name]}
        if name in groups:
            urls[f"page{groups[name]}"] = media[name]()
        if (size := size + sum(map(len, urls.values()))) > MEDIA_BYTES:
            logger.warning(
                "the page holds at most %d MB of images or audio, so %d items lack theirs; "
                "make a report of each part of the input",
                MEDIA_BYTES // 1_000_000,
                left,
            )
            break
        found |= urls
        left -= len(bundles[name])
    return found
