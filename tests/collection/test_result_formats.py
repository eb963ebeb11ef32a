import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmdecode import InputError, Span, Transcript
from lmdecode.audio.subtitles import LINE_LENGTH, TimedWord, cues
from lmdecode.collection.formats.table import FORMATS
from lmdecode.records import Document
from tests.segments import segment


def result(*words, key="my clip", unit="seconds", joint=" "):
    transcript = Transcript(joint.join(word.text for word in words), -1.5, words=words)
    return Document(key, [segment(key, transcript, unit, 0.02)])


SPEECH = result(Span("GOOD", 10, 20, 0.9), Span("DAY", 25, 40, 0.5), Span("BYE", 180_000, 180_010, 1.0))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("text", "GOOD DAY BYE\n"),
        ("tsv", "my clip\tGOOD DAY BYE\n"),
        (
            "ctm",
            "my_clip 1 0.200 0.200 GOOD 0.9000\nmy_clip 1 0.500 0.300 DAY 0.5000\n"
            "my_clip 1 3600.000 0.200 BYE 1.0000\n",
        ),
        ("srt", "1\n00:00:00,200 --> 00:00:01,300\nGOOD DAY\n\n2\n01:00:00,000 --> 01:00:00,700\nBYE\n\n"),
        (
            "vtt",
            "WEBVTT\n\n00:00:00.200 --> 00:00:01.300\nGOOD DAY\n\n01:00:00.000 --> 01:00:00.700\nBYE\n\n",
        ),
    ],
)
def test_each_format(name, expected):
    assert FORMATS[name].render(SPEECH) == expected


def test_json_has_times_in_seconds():
    record = json.loads(FORMATS["jsonl"].render(SPEECH))
    assert (record["id"], record["text"], record["unit"]) == ("my clip", "GOOD DAY BYE", "seconds")
    assert record["words"][1] == {"text": "DAY", "start": 0.5, "end": 0.8, "confidence": 0.5}


def test_text_stays_text():
    odd = result(Span("<b>&", 0, 1), Span("-->", 2, 3), Span("{\\an8}\u2028x\ty", 4, 5), key="a\tb\nc")
    assert FORMATS["vtt"].render(odd).splitlines()[3] == "&lt;b&gt;&amp; --&gt; {\\an8} x y"
    assert FORMATS["srt"].render(odd).splitlines()[2] == "<\u2060b>& --\u2060> {\u2060\\an8} x y"
    assert FORMATS["tsv"].render(odd) == "a b c\t<b>& --> {\\an8} x y\n"
    assert [len(line.split()) for line in FORMATS["ctm"].render(odd).splitlines()] == [5, 5, 5]
    [line] = FORMATS["jsonl"].render(odd).splitlines()
    assert json.loads(line)["text"] == odd.text


def test_a_script_without_spaces_gets_none():
    assert "\n你好\n" in FORMATS["srt"].render(result(Span("你", 0, 1), Span("好", 2, 3), joint=""))


def test_timed_formats_need_seconds():
    with pytest.raises(InputError, match="--frame-rate"):
        FORMATS["ctm"].render(result(Span("a", 0, 1), unit="frames"))


@given(st.lists(st.tuples(st.text("ab.", min_size=1, max_size=15), st.floats(0, 1), st.floats(0.02, 1))))
def test_cues_keep_every_word_fit_the_screen_and_never_overlap(spoken):
    words, clock = [], 0.0
    for text, pause, duration in spoken:
        words.append(TimedWord(text, clock + pause, clock + pause + duration))
        clock = words[-1].end
    found = cues(words)
    assert " ".join(line for cue in found for line in cue.lines).split() == [word.text for word in words]
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= LINE_LENGTH for cue in found)
    assert all(first.start < first.end <= second.start for first, second in pairwise(found))
