"""Corrections in a collection."""

from collections.abc import Iterable
from dataclasses import replace

from lmdecode.collection.corrections.merging import Standing, is_alike, locate, merged
from lmdecode.collection.corrections.outcome import Outcome
from lmdecode.collection.corrections.places import best_share, line_at, time_share
from lmdecode.collection.corrections.rows import Correction
from lmdecode.collection.store import Collection
from lmdecode.records import Document, Segment
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import join_words, words_of

_SLACK = 12
"""Words. Those that were added at the edge of a part of an utterance may lie on its neighbour's frames."""


def correct_collection(collection: Collection, rows: Iterable[Correction]) -> Outcome:
    """Record the corrections, all or none."""
    outcome, names = Outcome(), set(collection.names())
    with collection.transaction():
        for row in rows:
            if row.document not in names:
                continue
            document = collection.document(row.document)
            segment = _segment_of(row, document)
            if segment is None or (part := _part_of(row, segment)) is None:
                continue
            old, scan = shown_text(segment), collection.source_fingerprint(row.document)
            own = old.part(part)
            if not (row.fingerprint == scan if row.fingerprint and scan else is_alike(row, own.text)):
                continue
            first = shown_text(replace(segment, correction=None))
            changed = collection.corrected_at(segment.place) if own.proofread else None
            if (new := merged(row, Standing(own, first.text, changed))) is None:
                outcome.overtaken.append(row)
                continue
            outcome.placed.append(row)
            known = new.known if own is old else _joined(old, part, new.known)
            if known != old:
                is_undone = known == first or known.status is Status.MACHINE
                collection.correct(segment.place, None if is_undone and not first.proofread else known)
    return outcome


def shown_text(segment: Segment) -> KnownText:
    """What a proofreader is shown for a segment of a collection: a person's text, or else the machine's."""
    known = segment.known
    return known if known and known.status is not Status.MACHINE else KnownText(segment.text, Status.MACHINE)


def _segment_of(row: Correction, document: Document) -> Segment | None:
    places = [segment.place for segment in document.segments]
    name = row.id.rpartition("#")[0] if row.frames else row.id
    index = next((at for at, place in enumerate(places) if place.id == name), None)
    if row.box and any(place.polygon is not None for place in places):
        index = line_at(
            row, [place.line or place.part for place in places], [place.polygon for place in places]
        )
    elif row.end < float("inf") and not row.frames and all(place.end is not None for place in places):
        shares = [time_share(row, own.start, own.end or 0) * (own.channel == row.channel) for own in places]
        index = best_share(shares, index)
    return None if index is None else document.segments[index]


def _part_of(row: Correction, segment: Segment) -> range | None:
    """Which of the segment's words the row is for."""
    words = words_of(shown_text(segment).text)
    if row.frames is None:
        return range(len(words))
    spans = [span for span in segment.words for _ in words_of(span.text)]
    start, end = (sum(span.start + span.end < 2 * frame for span in spans) for frame in row.frames)
    first, last = max(start - _SLACK, 0), min(end + _SLACK, len(words))
    found = locate(row, words[first:last], start - first + _SLACK, min(last - end + _SLACK, last - first))
    return None if found is None else range(first + found.start, first + found.stop)


def _joined(whole: KnownText, part: range, new: KnownText) -> KnownText:
    """A text with one part replaced. It is accepted once all of its words are."""
    if new == whole.part(part):
        return whole
    marked = []
    for known in (whole, new):
        words = words_of(known.text)
        marked.append([(word, known.checked or at in known.confirmed) for at, word in enumerate(words)])
    old, typed = marked
    old[part.start : part.stop] = typed
    text, confirmed = (
        join_words(word for word, _ in old),
        tuple(at for at, (_, sure) in enumerate(old) if sure),
    )
    if len(confirmed) == len(old):
        return KnownText(text, Status.ACCEPTED)
    return KnownText(text, Status.EDITED if confirmed or new.proofread else Status.MACHINE, confirmed)
