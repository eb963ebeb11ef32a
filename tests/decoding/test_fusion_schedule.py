"""When LMs in Python are asked, and about what."""

import numpy as np
import pytest

from lmdecode import Decoder, InputError
from lmdecode.decoding.lms import fusion
from tests.decoding.test_delayed_fusion import unsure
from tests.decoding.toys import LABELS, Extending, noise, spelled

PLAIN = {"word_bonus": 0, "token_bonus": 0}


class Recording(Extending):
    def __init__(self, table):
        super().__init__(table)
        self.calls = []

    def extend(self, states, texts):
        self.calls.append(sorted(texts))
        return super().extend(states, texts)


def test_a_sure_stretch_is_read_in_one_call_when_a_doubt_follows(toy):
    sure, lm = "ab " * 20, Recording({})
    stream = Decoder(LABELS, toy | {lm: 1}, **PLAIN).stream()
    stream.push(spelled(sure))
    assert lm.calls == []
    stream.push(unsure("[a.5/b.5] " + sure, LABELS))
    assert [text[: len(sure) + 1] for text in lm.calls[0]] == [sure + "a", sure + "b"]
    assert stream.finish().scores["Recording"] == -41


def test_a_stream_that_is_never_in_doubt_keeps_no_long_backlog(toy):
    lm = Recording({})
    result = Decoder(LABELS, toy | {lm: 1}, **PLAIN).decode(spelled("ab " * 1000))
    assert result.scores["Recording"] == -1000
    assert len(lm.calls) < 8 and max(len(text) for call in lm.calls for text in call) < 600


def test_an_lm_states_what_a_call_costs(toy):
    calls = {}
    for cost in ("low", "high"):
        lm = Recording({})
        lm.cost = cost
        Decoder(LABELS, toy | {lm: 1}).decode(spelled("ab " * 10))
        calls[cost] = len(lm.calls)
    assert calls == {"low": 10, "high": 1}
    lm.cost = "dear"
    with pytest.raises(InputError, match="'low' or 'high'"):
        Decoder(LABELS, lm)


def test_a_text_well_behind_survives_until_the_next_words_are_scored(words):
    table = {"a": 0.0, "b": -2.0, "a cab cab cab": -1.0, "a cab cab": -9.0}
    decoder = Decoder(LABELS, {words: 0.01, Extending(table): 1}, **PLAIN)
    for lead in range(10):
        emissions = np.concatenate([spelled(" ")[[1] * lead], unsure("[a.5/b.5] cab cab cab", LABELS)])
        assert decoder.decode(emissions).text == "b cab cab cab"


def test_a_batch_takes_up_inputs_as_others_end(words, monkeypatch):
    monkeypatch.setattr(fusion, "GROUP", 6)
    decoder = Decoder(LABELS, [words, Extending({"a": -0.1, "a b": -3.0})], beam_size=6)
    batch = [noise(seed, seed * 7 % 60, scale=4) for seed in range(25)]
    assert decoder.decode_batch(batch) == [decoder.decode(item) for item in batch]


@pytest.mark.parametrize("seed", range(10))
def test_every_entry_of_a_list_has_the_lms_score_of_its_whole_text(words, seed):
    found = Decoder(LABELS, [words, Extending({})]).nbest(noise(seed, 45, scale=4), 30)
    assert [t.scores["Extending"] for t in found] == [-len(t.text.split()) for t in found]


def test_a_wrapper_that_passes_attributes_through_is_of_its_models_kind(toy):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(inner, name)

    inner = Recording({})
    assert Decoder(LABELS, toy | {Wrapper(): 1}).decode(spelled("ab c")).scores["Wrapper"] == -2
    assert inner.calls == [["ab c"]]
