"""Corrections in the ALTO or PAGE XML of a page."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lmdecode.collection.corrections.merging import Standing, is_alike, merged
from lmdecode.collection.corrections.outcome import Outcome, backup_of
from lmdecode.collection.corrections.places import line_at
from lmdecode.collection.corrections.rows import Correction
from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.errors import InputError
from lmdecode.pages.page import Page, is_page_file, read_page
from lmdecode.pages.xml.filling import Reading, filled_xml
from lmdecode.text.known import KnownText, Status


def corrected_page(path: Path, rows: Sequence[Correction], is_source: bool) -> Outcome:
    """`is_source` says that this is the very file that the report was made from."""
    page, original, outcome = read_page(path), _original(path), Outcome()
    image = page.find_image()
    scan = file_fingerprint(image) if image else None
    originals = {line.id: line.text or "" for line in original.lines} if original else {}
    ids, polygons = [line.id for line in page.lines], [line.polygon for line in page.lines]
    readings: list[Reading | None] = [None] * len(page.lines)
    for row in rows:
        if (index := line_at(row, ids, polygons)) is None:
            continue
        line = page.lines[index]
        old = line.known or KnownText("", Status.MACHINE)
        if not _is_its_page(row, old.text, scan, is_source):
            continue
        changed = path.stat().st_mtime if old.proofread else None
        if (new := merged(row, Standing(old, originals.get(line.id), changed))) is None:
            outcome.overtaken.append(row)
            continue
        outcome.placed.append(row)
        if new.known != old:
            readings[index] = Reading(new.known.text, (), new.known.status, new.known.confirmed)
    outcome.content = filled_xml(page, readings, original=original) if any(readings) else None
    return outcome


def _original(path: Path) -> Page | None:
    with suppress(InputError):
        return read_page(backup_of(path))
    return None


def _is_its_page(row: Correction, text: str, scan: str | None, is_source: bool) -> bool:
    """Books share the names of their pages and the ids of their lines, so the scan or the text must agree."""
    same_scan = row.fingerprint == scan if row.fingerprint and scan else None
    if is_source:
        return same_scan is not False or is_alike(row, text)
    if same_scan is False:
        return False
    from_xml = row.path is not None and is_page_file(row.path)
    if not text:
        return bool(same_scan) or not from_xml or is_alike(row, text)
    return (bool(same_scan) and not from_xml) or is_alike(row, text)


def accepted_page(path: Path) -> str | None:
    """The page with all of its text marked as checked. None if all of it is."""
    page = read_page(path)
    readings = [
        Reading(line.text, (), Status.ACCEPTED) if line.text and line.reference is None else None
        for line in page.lines
    ]
    return filled_xml(page, readings) if any(readings) else None
