"""Corrections in the ALTO or PAGE XML of a page."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import regex

from lmdecode.collection.corrections.rows import Correction
from lmdecode.collection.corrections.splicing import spliced
from lmdecode.pages.geometry import Box, bounds, corners
from lmdecode.pages.page import read_page
from lmdecode.pages.xml.filling import Reading, Word, filled_xml
from lmdecode.pages.xml.parsing import XmlLine, XmlPage, line_words, parse_page
from lmdecode.text.differences import stretches
from lmdecode.text.scripts import UNIT, words_of

_SAME_LINE = 0.5  # the least intersection over union of two boxes of one line


def corrected_page(path: Path, corrections: Sequence[Correction]) -> tuple[str | None, list[Correction]]:
    """The new content, or None if nothing changes; and the corrections whose lines the page has."""
    page = parse_page(read_page(path).xml or b"", path)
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
            readings[index] = Reading(text, _words(page, line, text, correction.accepted))
    return filled_xml(page, readings) if any(readings) else None, placed


def _find_line(page: XmlPage, correction: Correction) -> int | None:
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


def _words(page: XmlPage, line: XmlLine, text: str, accepted: bool) -> list[Word]:
    """Words that stay keep their boxes, and new ones share the boxes of those that they replace."""
    old = [Word(*fields) for fields in line_words(line.element)]
    if not old or any(" " in word.text for word in old):
        # The file gives its text by the line. ALTO then has one String for all of it.
        whole = bounds(line.polygon) if len(line.polygon) else (0, 0, 0, 0)
        return [Word(text, whole, None)] if page.is_alto else []
    new = words_of(text) if all(len(words_of(word.text)) == 1 for word in old) else text.split()
    words = [Word(word.text, word.box, 1.0) for word in old] if accepted else list(old)
    leftwards = any(unicodedata.bidirectional(char) in ("R", "AL") for char in text)
    for start, end, other in reversed(stretches([word.text for word in old], new)):
        typed = [Word(text, old[0].box, 1.0) for text in other]
        if start == end:
            # New words take their room from the word before them, or from the first.
            typed = [words[start - 1], *typed] if start else [*typed, words[0]]
            start, end = max(start - 1, 0), max(end, 1)
        if len(typed) == end - start:
            boxes = [word.box for word in words[start:end]]
        else:
            boxes = list(
                _shares(bounds(np.vstack([corners(w.box) for w in words[start:end]])), typed, leftwards)
            )
        words[start:end] = [replace(word, box=box) for word, box in zip(typed, boxes, strict=True)]
    return words


def _shares(box: Box, words: Sequence[Word], leftwards: bool) -> Iterator[Box]:
    """A part of the box for each word, as wide as its letters need."""
    left, top, right, bottom = box
    ends = [0, *accumulate(len(word.text) for word in words)]
    edges = np.interp(ends, (0, ends[-1]), (right, left) if leftwards else (left, right))
    return ((min(pair), top, max(pair), bottom) for pair in pairwise(edges.tolist()))
