"""LMs in Python, in the first pass."""

import json
import math
import pickle

import numpy as np
import pytest

from lmdecode import Decoder, InputError, tune
from lmdecode.lm.neural.loading import load_neural_lm
from lmdecode.text.error_rates import error_rate
from tests.decoding.toys import LABELS, Extending, TableLM, frames, spelled, unigrams

ENGLISH = ["", *" 'ABCDEFGHIJKLMNOPQRSTUVWXYZ"]


def unsure(text, labels):
    """Frames for a text in which "[b.4/c.6]" is one doubtful letter."""
    parts = text.replace("]", "[").split("[")
    return np.concatenate(
        [frames(p + ";_", labels) if i % 2 else spelled(p, labels) for i, p in enumerate(parts)]
    )


@pytest.fixture(scope="module")
def gpt2(hub):
    return load_neural_lm(hub("distilbert/distilgpt2"), precision="float32")


def test_a_pretrained_lm_rescues_a_word_that_rescoring_never_sees(gpt2, tmp_path):
    text = "THE PRESIDENT OF THE UNITED S[T.2/K.8]ATES SAID THAT HE WOULD"
    emissions = unsure(text + " S[I.5/E.5]T AND S[I.5/E.5]T" * 4, ENGLISH)
    known = [
        *text.lower().split()[:5],
        "skates",
        "states",
        "said",
        "that",
        "he",
        "would",
        "sit",
        "set",
        "and",
    ]
    ngram = unigrams(tmp_path / "lm.arpa", dict.fromkeys(known, -2), -8)
    first_pass = Decoder(ENGLISH, {ngram: 0.3}, beam_size=8, beam_threshold=math.inf)
    assert not any("STATES" in t.text for t in first_pass.nbest(emissions, 8))
    fused = first_pass.replace(lm={ngram: 0.3, gpt2: 0.5})
    assert "SKATES" in fused.rescore([emissions], 8)[0].text
    assert "UNITED STATES" in fused.decode(emissions).text


def test_a_pretrained_lm_lowers_the_error_rate_on_real_speech(data, hub):
    folder = data / "emissions" / "wav2vec2"
    rows = [line.split("\t") for line in (folder / "dev-other.tsv").read_text().splitlines()[1::20]]
    with np.load(folder / "dev-other.npz") as archive:
        batch = [archive[row[0]] for row in rows]
    ngram = Decoder(json.loads((folder / "labels.json").read_text()), data / "kenlm" / "word4.probing.bin")
    fused = ngram.replace(lm=[*ngram.lms.values(), hub("HuggingFaceTB/SmolLM2-135M")])
    rates = [
        error_rate([row[2] for row in rows], [t.text for t in d.decode_batch(batch)]) for d in (ngram, fused)
    ]
    assert rates[1] < rates[0]


def test_streams_batches_pickles_and_saved_folders_agree_in_float32(gpt2, tmp_path):
    batch = [
        unsure(text, ENGLISH) for text in ("A CUP OF [T.4/S.6]EA AND A B[U.5/A.5]N", "GOOD [N.3/M.7]IGHT")
    ]
    decoder = Decoder(ENGLISH, gpt2)
    expected = [decoder.decode(item) for item in batch]
    assert [t.text[:12] for t in expected] == ["A CUP OF TEA", "GOOD NIGHT"]
    stream = decoder.stream()
    for chunk in np.array_split(batch[0], 7):
        stream.push(chunk)
    copy = pickle.loads(pickle.dumps(decoder))
    others = [
        stream.finish(),
        decoder.decode_batch(batch)[0],
        copy.decode(batch[0]),
        decoder.align(batch[0], expected[0].text),
    ]
    for other in others:
        assert (other.text, other.score) == (expected[0].text, pytest.approx(expected[0].score, abs=1e-3))
    decoder.save(tmp_path)
    assert json.loads((tmp_path / "decoder.json").read_text())["lms"][0]["hub"].startswith(
        "distilbert/distilgpt2@"
    )
    assert Decoder.load(tmp_path).decode(batch[1]).text == "GOOD NIGHT"


@pytest.mark.parametrize("kind", [TableLM, Extending])
def test_equal_ngram_states_do_not_drop_what_a_longer_memory_prefers(toy, kind):
    middle = " ab" * 12
    lm = kind({f"a{middle} c": -9.0})
    result = Decoder(LABELS, toy | {lm: 1}).decode(unsure(f"[a.6/b.4]{middle} c", LABELS))
    assert result.text == f"b{middle} c"
    assert result.scores[kind.__name__] == -14


def test_a_character_lm_without_an_ngram_steers_every_frame():
    class AgainstA(TableLM):
        unit = "char"

        def extend(self, states, texts):
            return [-3.0 * text.count("a") for text in texts], states

    decoder = Decoder(LABELS, {AgainstA({}): 1}, beam_size=2)
    assert decoder.decode(frames("a.7/b.3; c;" * 8)).text == "bc" * 8


def test_a_vocabulary_decides_the_case_that_an_lm_sees():
    lm = TableLM({"AB": 0.0, "AC": -9.0})
    lm.vocabulary = ["AB", "AC", "</s>"]
    assert Decoder(LABELS, lm).decode(frames("a; b.2/c.8")).text == "ab"


def test_an_impossible_word_is_avoided_and_nan_is_refused():
    emissions = frames("a.99/b.01; ␣; c")
    assert Decoder(LABELS, TableLM({"a": -math.inf})).decode(emissions).text == "b c"
    with pytest.raises(InputError, match="TableLM must give"):
        Decoder(LABELS, TableLM({"a": math.nan})).decode(emissions)


def test_tuning_a_delayed_lm():
    start = Decoder(LABELS, {Extending({"ac": -3.0}): 0})
    emissions = [frames("a; b.1/c.9")]
    assert tune(start, emissions, ["ab"]).decode(emissions[0]).text == "ab"


def test_tuning_keeps_the_start_if_the_fitted_weight_prunes_the_right_text():
    middle = " ab" * 12
    start = Decoder(LABELS, {Extending({"a": 0.0, f"a{middle} c": -3.5}): 1})
    emissions, right = unsure(f"[a.5/b.5]{middle} c", LABELS), f"b{middle} c"
    assert start.decode(emissions).text == right
    assert tune(start, [emissions], [right]).decode(emissions).text == right
