"""A person's text on the frames of the machine's, and across a new reading."""

from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lmdecode import Document, KnownText, Place, Segment, Span, Transcript
from lmdecode.collection.cells import line_of
from lmdecode.collection.rereading import carried
from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Page
from lmdecode.text.known import Status, corrected_words

WORDS = st.lists(st.text("abc", min_size=1, max_size=3), max_size=6)


@given(WORDS, WORDS, st.booleans())
def test_corrected_words_are_the_text_and_lie_in_order_where_the_old_ones_did(read, typed, backwards):
    starts = [100 * (len(read) - 1 - at if backwards else at) for at in range(len(read))]
    spans = [Span(word, start, start + 90) for word, start in zip(read, starts, strict=True)]
    words = corrected_words(spans, KnownText(" ".join(typed), Status.ACCEPTED), 600)
    assert [word.text for word in words] == typed
    assert all(0 <= word.start < word.end <= 600 and word.confidence == 1 for word in words)
    found = [word.start for word in words]
    assert found == sorted(found, reverse=backwards and len(read) > 1)


def test_words_that_stay_keep_their_frames_and_confidence():
    read = [Span("a", 0, 2, 0.5), Span("kat", 4, 10, 0.2), Span("sat", 12, 16, 0.7)]
    words = corrected_words(read, KnownText("a big cat sat", Status.EDITED, (1, 2)))
    assert words == [read[0], Span("big", 4, 7, 1.0), Span("cat", 7, 10, 1.0), read[2]]


def page(*boxes, corrected=None):
    segments = [
        Segment(
            Place("p", f"line_{at + 1}", polygon=corners(box), baseline=np.zeros((0, 2))),
            Transcript("read"),
            correction=KnownText("typed", Status.EDITED) if at == corrected else None,
        )
        for at, box in enumerate(boxes)
    ]
    return Document(
        "p", segments, page=Page(Path("p.png"), [line_of(part, 0) for part in segments], "", None)
    )


def test_a_correction_follows_its_line_when_the_lines_are_numbered_anew():
    old = page((0, 0, 100, 10), (0, 20, 100, 30), corrected=1)
    document, heirs, _ = carried(old, page((1, 20, 100, 30)), same_source=True)
    assert (len(document.segments), heirs) == (1, {1: 0})


def test_a_proofread_line_stays_where_the_new_reading_is_cut_otherwise():
    old = page((0, 20, 100, 30), corrected=0)
    new = page((0, 0, 100, 10), (0, 20, 50, 30), (50, 20, 100, 30), (0, 40, 100, 50))
    document, heirs, _ = carried(old, new, same_source=True)
    assert [part.text for part in document.segments] == ["read", "typed", "read"]
    assert [line.id for line in document.page.lines] == ["line_1", "line_1_1", "line_4"]
    assert heirs == {0: 1}
    assert not carried(old, new, same_source=False).complete
