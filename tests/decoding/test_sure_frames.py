"""The shortcuts and the narrower pruning for frames that the recogniser is sure of."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmdecode import Decoder
from tests.decoding.oracles import prefix_search
from tests.decoding.toys import EXACT, LABELS, frames, spelled

SURE, FAINT = ["a", "b", "␣", "_"], ["a.3/_.7", "a.8/_.2", "b.4/_.6", "␣.3/_.7", "␣.9/_.1", "a.6/b.4"]
scripts = st.lists(st.sampled_from(SURE + FAINT), max_size=14).map(";".join)


@settings(max_examples=150)
@given(scripts)
def test_doubt_about_timing_sums_exactly(script):
    emissions = frames(script)
    found = Decoder(LABELS, **EXACT).nbest(emissions, 1000)
    assert {t.text: t.score for t in found} == pytest.approx(prefix_search(emissions, LABELS), abs=2e-4)


def test_a_token_has_the_frames_in_which_it_leads():
    tokens = Decoder(LABELS).decode(frames("a.3/_.7; a; a.8/_.2; b.9/_.1; b; b.4/_.6")).tokens
    assert [(token.start, token.end) for token in tokens] == [(1, 3), (3, 5)]


@settings(max_examples=40)
@given(st.lists(scripts, min_size=4, max_size=12), st.integers(1, 40))
def test_a_stream_narrows_and_waits_as_one_call_does(words, parts, step):
    emissions = np.concatenate([matrix for part in parts for matrix in (spelled("ab ab a "), frames(part))])
    decoder = Decoder(LABELS, words)
    stream = decoder.stream()
    for start in range(0, len(emissions), step):
        stream.push(emissions[start : start + step])
    assert stream.finish() == decoder.decode(emissions)


def test_a_stream_shows_a_label_that_has_only_begun():
    assert [word.text for word in Decoder(LABELS).stream().push(frames("a; b.9/_.1"))[1]] == ["ab"]


def test_pruning_narrows_only_after_sure_frames(words):
    decoder = Decoder(LABELS, {words: 5}, word_bonus=0, token_bonus=0)
    slip = frames("␣; a; c.998/b.002")
    sure, unsure = spelled("ab " * 12), frames("a.6/c.4; b.6/c.4; ␣;" * 24)

    def last_word(decoder, before, **options):
        return decoder.decode(np.concatenate([before, slip]), **options).words[-1].text

    assert last_word(decoder, sure) == "ac"
    assert last_word(decoder, unsure) == "ab"
    assert last_word(decoder, sure, hotwords=["ab"]) == "ab"
    assert last_word(decoder.replace(label_threshold=8), sure) == "ab"


def test_pruning_adapts_only_for_speech_with_no_threshold_given(tmp_path):
    Decoder(LABELS).save(tmp_path)
    assert Decoder.load(tmp_path).adaptive_pruning
    assert pickle.loads(pickle.dumps(Decoder(LABELS).replace(beam_size=8))).adaptive_pruning
    assert not Decoder(LABELS, beam_threshold=12).adaptive_pruning
    assert not Decoder([*LABELS, *"ABC"]).adaptive_pruning
