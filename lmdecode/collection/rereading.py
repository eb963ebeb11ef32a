"""Carrying a person's text from a document over to a new reading of it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from rapidfuzz.distance import Indel

from lmdecode.collection.cells import line_of
from lmdecode.pages.geometry import bounds
from lmdecode.records import Document, Place, Segment

_SAME_PLACE = 0.8
"""The least share of each of two lines or stretches that lies in the other, for them to be one."""
_COVERED = 0.5
"""A new segment gives way to a proofread one that covers more than this share of it."""
_ALIKE = 0.9
"""Once the source has changed, a place holds the same words only if the two readings are this much alike."""


class Carried(NamedTuple):
    document: Document
    heirs: dict[int, int]
    """For each old segment that a person had worked on, which of the document's has that text now."""
    complete: bool
    """False if the source no longer has some of those."""


def carried(old: Document, new: Document, *, same_source: bool) -> Carried:
    """`new`, with the text that people gave the segments of `old`.

    Where the new reading is cut otherwise, the old segment stays, in the place of those that it covers.
    """
    people = dict(_persons_texts(old, new))
    found: dict[int, Segment] = {}
    kept: dict[int, Segment] = {}
    for index, segment in people.items():
        free = (other for other in new.segments if other not in found.values())
        heir = next((other for other in free if _is_same(segment.place, other.place)), None)
        if heir is not None and (same_source or _are_alike(segment, heir)):
            found[index] = heir
        elif heir is None and same_source and _can_hold(new, segment):
            kept[index] = segment if old.recognizer == new.recognizer else _bare(segment)
    staying = set(found.values())
    document = new.keeping(
        lambda part: (
            part in staying or all(_share(part.place, own.place) <= _COVERED for own in kept.values())
        )
    )
    for index, segment in kept.items():
        document, found[index] = _inserted(document, segment, new)
    heirs = {index: document.segments.index(heir) for index, heir in found.items()}
    segments = list(document.segments)
    for index, at in heirs.items():
        segments[at] = _inheriting(
            segments[at], people[index], is_newer=old.segments[index].correction is None
        )
    reference = new.reference or (old.reference if same_source else None)
    return Carried(
        replace(document, segments=segments, reference=reference), heirs, len(heirs) == len(people)
    )


def _persons_texts(old: Document, new: Document) -> Iterator[tuple[int, Segment]]:
    """The old segments that hold a person's text, with only that; a proofreader's is its correction.

    What came with an input gives way to what the same XML says now, and references to those of any input.
    """
    paths = [document.page.path.resolve() for document in (old, new) if document.page and document.page.xml]
    same_xml = len(paths) == 2 and paths[0] == paths[1]
    has_references = any(segment.given and segment.given.checked for segment in new.segments)
    for index, segment in enumerate(old.segments):
        given = None if same_xml else segment.given
        correction = segment.correction or (given if given and given.proofread else None)
        reference = given if given and given.checked and not (given.proofread or has_references) else None
        if correction or reference:
            yield index, replace(segment, correction=correction, given=reference)


def _inheriting(heir: Segment, person: Segment, *, is_newer: bool) -> Segment:
    """With `is_newer`, a proofreader's text that came with the heir counts before that of `person`."""
    correction = heir.correction if is_newer and heir.proofread else person.correction or heir.correction
    return replace(heir, correction=correction, given=person.given or heir.given)


def _bare(segment: Segment) -> Segment:
    return replace(segment, emissions=None)


def _can_hold(document: Document, segment: Segment) -> bool:
    """A page's own XML has only its own lines."""
    return document.page is None or (document.page.xml is None and segment.place.polygon is not None)


def _are_alike(old: Segment, new: Segment) -> bool:
    texts = [new.transcript.text, *([new.given.text] if new.given else [])]
    pairs = ((a.casefold(), b.casefold()) for a in (old.text, old.transcript.text) for b in texts)
    return any(Indel.normalized_similarity(*pair) >= _ALIKE for pair in pairs)


def _is_same(old: Place, new: Place) -> bool:
    if old.line is not None and new.line is not None:
        return old.line == new.line
    if (old.part is None and new.part is None) or not (_extent(old) and _extent(new)):
        return old.part == new.part and old.channel == new.channel
    return min(_share(old, new), _share(new, old)) >= _SAME_PLACE


def _extent(place: Place) -> list[tuple[float, float]]:
    """From where to where it reaches: across and down, or in time. Empty if that is not known."""
    if place.polygon is not None and len(place.polygon):
        left, top, right, bottom = bounds(place.polygon)
        return [(left, right), (top, bottom)]
    return [] if place.end is None else [(place.start, place.end)]


def _share(place: Place, other: Place) -> float:
    """How much of a place lies in another."""
    own, others = _extent(place), _extent(other)
    if not own or len(own) != len(others) or (place.apart and other.apart and place.channel != other.channel):
        return 0.0
    return math.prod(
        max(min(high, end) - max(low, start), 0) / max(high - low, 1e-9)
        for (low, high), (start, end) in zip(own, others, strict=True)
    )


def _inserted(document: Document, segment: Segment, whole: Document) -> tuple[Document, Segment]:
    """The document with a segment of an older reading, and that segment under a name of its own.

    It goes where `whole`, the document with none left out, has the most of it, or else by time or height.
    """
    taken = {part.place.part for part in document.segments}
    stem = segment.place.part or "1"
    name = next(name for n in count() if (name := f"{stem}_{n}" if n else stem) not in taken)
    segment = replace(segment, place=replace(segment.place, part=name, line=None))
    if any(shares := [_share(segment.place, part.place) for part in whole.segments]):
        later = set(whole.segments[shares.index(max(shares)) :])
    else:
        later = {part for part in whole.segments if _extent(part.place)[-1:] > _extent(segment.place)[-1:]}
    at = next((at for at, part in enumerate(document.segments) if part in later), len(document.segments))
    if (page := document.page) is not None:
        block = page.lines[min(at, len(page.lines) - 1)].block if page.lines else 0
        page = replace(page, lines=[*page.lines[:at], line_of(segment, block), *page.lines[at:]])
    segments = [*document.segments[:at], segment, *document.segments[at:]]
    return replace(document, segments=segments, page=page), segment
