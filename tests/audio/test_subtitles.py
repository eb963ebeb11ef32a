import pytest

from lmdecode import Span, Transcript
from lmdecode.audio.subtitles import LINE_LENGTH, MAX_SECONDS, TimedWord, cues
from lmdecode.text.scripts import display_width
from lmdecode.text.sentences import SentenceCase


def spoken(text, pace=0.25):
    """A slash is a pause of a second, and a bar one of a third."""
    words, clock = [], 0.0
    for word in text.split():
        if word in "/|":
            clock += 1 if word == "/" else 0.33
        else:
            words.append(TimedWord(word, clock, clock + pace))
            clock += pace
    return words


def texts(words):
    return [" ".join(cue.lines) for cue in cues(words)]


@pytest.mark.parametrize("pace", [0.2, 0.6])
def test_no_cue_or_line_is_a_lone_last_word(pace):
    for count in range(2, 60):
        found = cues(spoken("words " * count, pace))
        assert min(len(line.split()) for cue in found for line in cue.lines) >= 2
        assert max(cue.end - cue.start for cue in found) <= MAX_SECONDS + 0.5


def test_cues_break_at_pauses_and_sentence_ends():
    assert texts(spoken("Well. I met Dr. Lee. Did you? I did / not")) == [
        "Well. I met Dr. Lee.",
        "Did you?",
        "I did",
        "not",
    ]
    first, second = (
        "when all the figures had come in",
        "we saw that the year had been far better than we had feared",
    )
    assert texts(spoken(f"{first} | {second}")) == [first, second]
    assert texts(spoken(f"{first}, {second}")) == [f"{first},", second]


@pytest.mark.parametrize(
    "text", ["「今日は、ちょっと天気がいいですね」と彼は言った。", "วันนี้อากาศดีมากเราจะไปเดินเล่นที่สวน"]
)
@pytest.mark.parametrize("size", [1, 1000])
def test_scripts_without_spaces(text, size):
    text *= 6
    parts = [text[start : start + size] for start in range(0, len(text), size)]
    found = cues(
        TimedWord(part, 0.2 * index, 0.2 * (index + len(part)), spaced=False)
        for index, part in enumerate(parts)
    )
    lines = [line for cue in found for line in cue.lines]
    assert "".join(lines) == text
    assert max(map(display_width, lines)) <= LINE_LENGTH
    assert max(cue.end - cue.start for cue in found) <= MAX_SECONDS + 0.5
    assert not [line for line in lines if line[0] in "、。」ょっัี้่ิา" or line[-1] in "「เไ"]


def test_channels_that_speak_at_once_keep_their_own_cues():
    left = [word._replace(channel=0) for word in spoken("as i was saying")]
    right = [TimedWord("yes", 0.3, 0.4, channel=1)]
    assert texts(left + right) == ["as i was saying", "yes"]


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("I'M IN NEW YORK AND I SAID SO", ["New York"], "I'm in New York and I said so"),
        ("iphone sales rose. did mr. lee know", ["iPhone"], "iPhone sales rose. Did mr. lee know"),
        ("ОН ПРИШЁЛ", [], "Он пришёл"),
        ("İYİ BİR IŞIK", [], "İyi bir ışık"),
        ("TY I ŻONA", [], "Ty i żona"),
        ("ΚΑΛΟΣ ΚΑΙΡΟΣ", [], "Καλος καιρος"),
        ("as NASA wrote", [], "as NASA wrote"),
    ],
)
def test_sentence_case(text, names, expected):
    words = [Span(word, index, index + 1) for index, word in enumerate(text.split())]
    cased = SentenceCase(text, names)(Transcript(text, words=words))
    assert cased.text == " ".join(word.text for word in cased.words) == expected
