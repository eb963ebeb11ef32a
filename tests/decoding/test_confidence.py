import math
from collections import Counter

import numpy as np
import pytest

from lmdecode import Decoder, tune
from lmdecode.decoding.confidence import Calibration, usual_calibration
from tests.decoding.toys import EXACT, LABELS, TableLM, frames, noise, spelled

POSTERIOR = Calibration(posterior=1, evidence=0, unknown=0, bias=0)


def rivals(word):
    return {rival.text: pytest.approx(rival.probability, abs=1e-3) for rival in word.alternatives}


def test_a_coin_toss_is_somewhat_below_a_half_and_a_certain_word_near_one():
    result = Decoder(LABELS).decode(frames("a.5/b.5; ␣; c"), confidence=True)
    toss, certain = result.words
    assert 0.3 < toss.confidence < 0.5  # both readings may be wrong
    assert rivals(toss) == {"b" if toss.text == "a" else "a": 0.5}
    assert certain.confidence > 0.99 and not certain.alternatives
    assert [token.confidence > 0.99 for token in result.tokens] == [False, True, True]


def test_alternatives_come_likeliest_first_with_their_posteriors():
    decoder = Decoder(LABELS, calibration=POSTERIOR)
    _, word, _ = decoder.decode(frames("c; ␣; a.6/b.1/c.3; ␣; c; a; b"), confidence=True).words
    assert word.confidence == pytest.approx(0.6, abs=1e-3)
    assert [rival.text for rival in word.alternatives] == ["c", "b"]
    assert rivals(word) == {"c": 0.3, "b": 0.1}


def test_a_rival_may_drop_split_or_join_words():
    decoder = Decoder(LABELS, calibration=POSTERIOR)

    def found(script):
        return [rivals(word) for word in decoder.decode(frames(script), confidence=True).words]

    assert found("a; ␣; b.7/_.3; ␣; c") == [{}, {"": 0.3}, {}]
    assert found("a; _.8/␣.2; b") == [{"a b": 0.2}]
    assert found("a; _.2/␣.8; b") == [{"ab": 0.2}, {"ab": 0.2}]


def test_an_alternative_says_which_neighbours_it_replaces():
    def found(script, labels=LABELS, **options):
        words = Decoder(labels, **options).decode(frames(script, labels), confidence=True).words
        return [{other.text: (other.before, other.after) for other in word.alternatives} for word in words]

    assert found("a; _.2/␣.8; b") == [{"ab": (0, 1)}, {"ab": (1, 0)}]
    assert found("א; _.2/␣.8; ב", ["", " ", "א", "ב"], direction="rtl") == [{"בא": (0, 1)}, {"בא": (1, 0)}]
    # A rival that changes a word and joins the next two is two alternatives.
    assert found("a.6/b.4; ␣; c; _.4/␣.6; a") == [{"b": (0, 0)}, {"ca": (0, 1)}, {"ca": (1, 0)}]


def test_a_reading_that_is_crowded_out_stays_an_alternative():
    # This LM's hypotheses never merge, so those of the first word must give way to those of the last.
    emissions = frames("a.8/b.2; ␣; c; a; ␣; a.6/b.4; ␣; c")
    decoder = Decoder(
        LABELS, {TableLM({}): 1}, beam_size=2, word_bonus=0, token_bonus=0, calibration=POSTERIOR
    )
    assert not any(reading.text.startswith("b") for reading in decoder.nbest(emissions, 50))
    first = decoder.decode(emissions, confidence=True).words[0]
    assert rivals(first) == {"b": 0.2 * 0.6 / (0.8 + 0.2 * 0.6)}


def test_no_more_than_five_alternatives():
    [word] = Decoder(LABELS).decode(frames("a.5/b.3/c.2; _; a.5/b.3/c.2"), confidence=True).words
    assert len(word.alternatives) == 5


def test_every_reading_of_a_long_list_has_confidences():
    emissions = frames("a.7/b.3; ␣; c; ␣; " + "a.5/b.5; _; " * 6)
    readings = Decoder(LABELS, beam_size=128, calibration=POSTERIOR).nbest(emissions, 128, confidence=True)
    first, certain, _ = readings[-1].words
    assert len(readings) == 128 and first.text == "b" and first.confidence < 0.3
    assert first.alternatives[0].text == "a" and certain.confidence > 0.99


def test_the_lms_count(toy):
    emissions = frames("a; b.5/c.5")
    assert Decoder(LABELS, toy).decode(emissions, confidence=True).words[0].confidence > 0.55
    decoder = Decoder(LABELS, {TableLM({"ac": math.log(0.9), "ab": math.log(0.1)}): 1}, calibration=POSTERIOR)
    [word] = decoder.decode(emissions, confidence=True).words
    assert (word.text, word.confidence, rivals(word)) == ("ac", pytest.approx(0.9, abs=1e-3), {"ab": 0.1})


def test_a_neural_lms_posteriors_are_trusted_less_unless_a_calibration_is_given():
    fused = Decoder(LABELS, {TableLM({}): 1})
    alone = fused.replace(weights={"TableLM": 0})
    doubted, plain = (each.decode(frames("a.8/b.2"), confidence=True).words[0] for each in (fused, alone))
    assert doubted.confidence < plain.confidence - 0.03 and alone.calibration == usual_calibration("speech")
    assert fused.replace(calibration=POSTERIOR).replace(beam_size=4).calibration == POSTERIOR


def test_an_unknown_word_is_trusted_less(toy):
    known, unknown = Decoder(LABELS, toy).decode(spelled("ab cc"), confidence=True).words
    assert unknown.confidence < known.confidence


def test_posteriors_follow_the_sum_over_all_texts(words):
    emissions = frames("a.6/b.4; ␣; c; a; ␣; b.7/a.3; _; b.5/a.2/_.3; ␣; c; a; b")
    decoder = Decoder(LABELS, {words: 0.5}, calibration=POSTERIOR)
    shares = Counter()
    for reading in decoder.replace(**EXACT).nbest(emissions, 100):
        shares.update(dict.fromkeys(enumerate(reading.text.split()), math.exp(reading.score)))
    for place, word in enumerate(decoder.decode(emissions, confidence=True).words):
        assert word.confidence == pytest.approx(shares[place, word.text] / shares[1, "ca"], abs=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_confidence_changes_no_result_and_stays_a_probability(words, seed):
    decoder, emissions = Decoder(LABELS, words), noise(seed, 40)
    plain, result = decoder.decode(emissions), decoder.decode(emissions, confidence=True)
    assert (result.text, result.score) == (plain.text, plain.score)
    assert all(0 <= span.confidence <= 1 for span in result.words + result.tokens)
    assert all(word.text not in rivals(word) for word in result.words)


def test_tuning_learns_that_a_recogniser_is_too_sure(tmp_path):
    # It says 95% and is right 60% of the time.
    emissions = frames("a.95/b.05; ␣; c")
    references = ["a c"] * 120 + ["b c"] * 80
    decoder = Decoder(LABELS)
    assert decoder.decode(emissions, confidence=True).words[0].confidence > 0.75
    tune(decoder, [emissions] * 200, references).save(tmp_path / "tuned")
    words = Decoder.load(tmp_path / "tuned").decode(emissions, confidence=True).words
    np.testing.assert_allclose([word.confidence for word in words], [0.6, 1], atol=0.03)
