"""Corrections between the editor and the collection.

The rising id of a line's last correction is its revision. A save names the revision that its tab has seen,
and is refused if there is a later one, so nobody replaces work that they have not been shown.
"""

from collections.abc import Sequence
from dataclasses import replace

import regex

from lmdecode.collection.corrections.rows import Correction, correction_of
from lmdecode.collection.corrections.stored import correct_collection, shown_text
from lmdecode.server.refusals import Refusal
from lmdecode.server.workplace.catalog import Catalog, Listed
from lmdecode.text.known import Status
from lmdecode.text.scripts import UNIT

Json = dict[str, object]

_REVISED = """SELECT segment, max(corrections.id) FROM segments JOIN corrections ON segment = segments.id
WHERE document = ? AND corrections.id > ? GROUP BY segment"""
_LAST_ROW = (1 << 63) - 1


def last_revision(catalog: Catalog) -> int:
    return catalog.rows("SELECT coalesce(max(id), 0) FROM corrections")[0][0]


def changes(catalog: Catalog, document: Listed, reading: int, since: int) -> Json:
    """The lines that have a later revision than `since`. `reading` is the key of the tab's first line."""
    with catalog.transaction(writing=False):
        _check_reading(catalog, document, reading)
        return {"changed": _changed(catalog, document, since), "revision": last_revision(catalog)}


def save(catalog: Catalog, document: Listed, reading: int, sent: object) -> Json:
    """`sent` is a list of rows of corrections.jsonl, each with the `revision` that it was typed over.

    Returns the new revision of each line that was saved, and the state of each that someone else has changed.
    """
    if not isinstance(sent, list):
        raise Refusal(400, "corrections come as a JSON list of rows")
    # The revisions tell which work is the later, and a browser's clock may be wrong.
    rows = [replace(correction_of(cells, "a row"), time=None, document=document.name) for cells in sent]
    seen = [cells.get("revision") for cells in sent]
    if not all(type(revision) is int for revision in seen):
        raise Refusal(400, "each row needs the revision that it was typed over")
    with catalog.transaction():
        _check_reading(catalog, document, reading)
        since = min(seen, default=_LAST_ROW)
        later = {line["id"]: line for line in _changed(catalog, document, since)}
        disputed = {
            _line_id(row): line
            for row, revision in zip(rows, seen, strict=True)
            if (line := later.get(_line_id(row))) and line["revision"] > revision
        }
        free = [row for row in rows if _line_id(row) not in disputed]
        _write(catalog, free)
        saved = dict.fromkeys(map(_line_id, free), last_revision(catalog))
    return {"saved": saved, "changed": list(disputed.values())}


def _line_id(row: Correction) -> str:
    """A long utterance is edited in parts, whose ids have a number after its own."""
    return row.id.rpartition("#")[0] if row.frames else row.id


def _write(catalog: Catalog, rows: Sequence[Correction]) -> None:
    if len(correct_collection(catalog, rows).placed) < len(rows):
        raise Refusal(409, "the collection no longer has this line as it is shown here")


def _check_reading(catalog: Catalog, document: Listed, reading: int) -> None:
    if catalog.value("SELECT min(id) FROM segments WHERE document = ?", document.key) != reading:
        raise Refusal(409, "this document has been read again since you opened it")


def _changed(catalog: Catalog, document: Listed, since: int) -> list[Json]:
    found: list[Json] = []
    for key, revision in catalog.rows(_REVISED, document.key, min(max(since, 0), _LAST_ROW)):
        [segment] = catalog.line(key).segments
        known = shown_text(segment)
        words = [unit.span() for unit in regex.finditer(UNIT, known.text)]
        found.append(
            {
                "id": segment.id,
                "revision": revision,
                "text": known.text,
                "accepted": known.status is Status.ACCEPTED,
                "confirmed": [span for at, span in enumerate(words) if at in known.confirmed],
            }
        )
    return found
