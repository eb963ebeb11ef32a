"""Corrections in a collection."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lmdecode.collection.corrections.merging import Standing, is_alike, locate, merged
from lmdecode.collection.corrections.outcome import Outcome
from lmdecode.collection.corrections.places import best_share, line_at, time_share
from lmdecode.collection.corrections.rows import Correction
from lmdecode.collection.store import Collection
from lmdecode.records import Segment
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import join_words, words_of

_SLACK = 12
"""Words. Those that were added at the edge of a part of an utterance may lie on its neighbour's frames."""


def correct_collection(collection: Collection, rows: Iterable[Correction]) -> Outcome:
    """Record the corrections, all or none."""
    outcome, by_document = Outcome(), defaultdict(list)
    for row in rows:
        by_document[row.document].append(row)
    with collection.transaction():
        for name in filter(by_document.__contains__, collection.names()):
            segments = collection.document(name).segments
            for row in by_document[name]:
                if (index := _segment_at(row, segments)) is not None:
                    segments[index] = _corrected(collection, segments[index], row, outcome)
    return outcome


def _corrected(collection: Collection, segment: Segment, row: Correction, outcome: Outcome) -> Segment:
    if (part := _part_of(row, segment)) is None:
        return segment
    old, first = shown_text(segment), shown_text(replace(segment, correction=None))
    own, source = old.part(part), collection.source_fingerprint(row.document)
    if not (row.fingerprint == source if row.fingerprint and source else is_alike(row, own.text)):
        return segment
    changed = collection.corrected_at(segment.place) if own.proofread else None
    if (new := merged(row, Standing(own, first.text, changed))) is None:
        outcome.overtaken.append(row)
        return segment
    outcome.placed.append(row)
    known = new.known if own is old else _joined(old, part, new.known)
    is_undone = known == first or (known.status is Status.MACHINE and first.status is Status.MACHINE)
    correction = None if is_undone else known
    if known == old or correction == segment.correction:
        return segment
    collection.correct(segment.place, correction)
    return replace(segment, correction=correction)


def shown_text(segment: Segment) -> KnownText:
    """What a proofreader is shown for a segment of a collection: a person's text, or else the machine's."""
    known = segment.known
    return known if known and known.status is not Status.MACHINE else KnownText(segment.text, Status.MACHINE)


def _segment_at(row: Correction, segments: Sequence[Segment]) -> int | None:
    places = [segment.place for segment in segments]
    name = row.id.rpartition("#")[0] if row.frames else row.id
    index = next((at for at, place in enumerate(places) if place.id == name), None)
    if row.box and any(place.polygon is not None for place in places):
        index = line_at(
            row, [place.line or place.part for place in places], [place.polygon for place in places]
        )
    elif row.end < float("inf") and not row.frames and all(place.end is not None for place in places):
        shares = [time_share(row, own.start, own.end or 0) * (own.channel == row.channel) for own in places]
        index = best_share(shares, index)
    return index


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
