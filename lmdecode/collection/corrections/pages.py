"""Corrections in the ALTO or PAGE XML of a page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import regex

from lmdecode.collection.corrections.rows import Correction
from lmdecode.collection.corrections.splicing import spliced
from lmdecode.pages.geometry import Box, bounds
from lmdecode.pages.page import Page, read_page
from lmdecode.pages.xml.filling import Reading, filled_xml
from lmdecode.text.known import Status
from lmdecode.text.scripts import UNIT

_SAME_LINE = 0.5  # the least intersection over union of two boxes of one line


def corrected_page(path: Path, corrections: Sequence[Correction]) -> tuple[str | None, list[Correction]]:
    """The new content, or None if nothing changes; and the corrections whose lines the page has."""
    page = read_page(path)
    readings: list[Reading | None] = [None] * len(page.lines)
    placed = []
    for correction in corrections:
        if (index := _find_line(page, correction)) is None:
            continue
        placed.append(correction)
        line = page.lines[index]
        old = line.text or ""
        found = list(regex.finditer(UNIT, old))
        present = [match[0] for match in found]
        places = [(0, match.start(), match.end()) for match in found]
        [text] = spliced([old], places, present, correction.merged(present))
        if (text := correction.text if correction.accepted else " ".join(text.split())) != old:
            readings[index] = Reading(text, (), Status.ACCEPTED if correction.accepted else Status.EDITED)
    return filled_xml(page, readings) if any(readings) else None, placed


def _find_line(page: Page, correction: Correction) -> int | None:
    """A detector numbers its lines anew in every run, so those go by their place."""
    if correction.polygon is None:
        return next((index for index, line in enumerate(page.lines) if line.id == correction.line), None)
    box = bounds(correction.polygon)
    shares = [_overlap(box, bounds(line.polygon)) if len(line.polygon) else 0 for line in page.lines]
    return int(np.argmax(shares)) if max(shares, default=0) >= _SAME_LINE else None


def _overlap(a: Box, b: Box) -> float:
    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    common = area(max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return common / max(area(*a) + area(*b) - common, 1e-9)
