"""Where the recogniser reads nothing for long, nothing is written."""

import math

import numpy as np
import pytest

from lmdecode import Decoder
from lmdecode.text.spoken import timed_by_sound
from tests.decoding.toys import frames, spelled

LABELS = ["", " ", *"aeit"]


def silence(length):
    """As wav2vec2 reads it: the blank leads in every frame, but not by much."""
    return np.log(np.tile(np.float32([0.7, 0.06, 0.07, 0.05, 0.07, 0.05]), (length, 1)))


@pytest.fixture(scope="module")
def english():
    return Decoder(LABELS, "english")


@pytest.mark.parametrize("length", [9, 17, 200])
@pytest.mark.parametrize("hotwords", [None, ["AI"], {"tea": 50}])
def test_silence_gives_no_word(english, length, hotwords):
    for decoder in (Decoder(LABELS), english, english.replace(token_bonus=5)):
        assert decoder.decode(silence(length), hotwords=hotwords).text == ""


def test_a_long_pause_is_not_filled(english):
    emissions = np.concatenate([silence(90), spelled("eat ", LABELS), silence(90), spelled(" tea", LABELS)])
    words = english.decode(emissions, hotwords=["AI"]).words
    assert [word.text for word in words if word.text != "AI"] == ["eat", "tea"]
    assert not [word for word in words if word.start < 85 or 102 < word.start < 183]


def test_a_faint_letter_beside_a_long_pause_is_still_found(english):
    faint = frames("e.3/_.7; _; a; t", LABELS)
    assert english.decode(np.concatenate([silence(40), faint]), hotwords=["eat"]).text == "eat"


def test_a_lone_full_stop_is_no_speech():
    labels = [*LABELS, "."]
    result = timed_by_sound(Decoder(labels).decode(spelled(".", labels)))
    assert (result.text, result.words) == ("", [])


def test_without_pruning_the_paths_are_summed_as_they_are():
    assert Decoder(LABELS, label_threshold=math.inf).decode(silence(60)).text != ""


@pytest.mark.parametrize("chunks", [2, 7, 50])
def test_a_stream_finds_the_same_silences(english, chunks):
    word = spelled("eat", LABELS)
    emissions = np.concatenate([silence(30), word, silence(12), word, silence(40), word, silence(20)])
    stream = english.stream()
    for chunk in np.array_split(emissions, chunks):
        stream.push(chunk)
    assert stream.finish() == english.decode(emissions)
