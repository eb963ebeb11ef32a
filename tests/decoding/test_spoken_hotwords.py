import string
import warnings

import numpy as np
import pytest

from lmdecode import Decoder
from tests.decoding.toys import frames

LABELS = ["", " ", *string.ascii_uppercase]


def misheard(right, wrong, labels=LABELS):
    """Emissions that lean to `wrong`, which is as long as `right`."""
    rows = np.full((2 * len(right), len(labels)), 1e-7)
    rows[1::2, 0] = 1
    for row, good, bad in zip(rows[::2], right, wrong, strict=True):
        row[labels.index(good)] += 0.2
        row[labels.index(bad)] += 0.8
    return np.log(rows).astype(np.float32)


@pytest.mark.parametrize(
    ("hotword", "right", "wrong"),
    [
        ("Office 365", "OFFICE THREE SIXTY FIVE", "OFFICE THREE SIXTY DIVE"),
        ("COVID-19", "COVID NINETEEN", "COVIT NINETEEN"),
        ("AT&T", "A T AND T", "A T AND D"),
        ("C++", "C PLUS PLUS", "C PLUS PLUM"),
    ],
)
def test_digits_and_signs_are_spelt_as_spoken(hotword, right, wrong):
    decoder, emissions = Decoder(LABELS), misheard(right, wrong)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert decoder.decode(emissions).text == wrong
        assert decoder.decode(emissions, hotwords=[hotword]).text == hotword


@pytest.mark.parametrize(
    ("labels", "hotword", "message"),
    [
        ([*LABELS, "É"], "A380", "'A380' is taken for 'A three hundred and eighty'"),
        (["", " ", *"АБВ"], "АБ2", "cannot spell the hotword 'АБ2'"),
        (["", " ", *"АБВ"], "А&Б", "lack the & of the hotword 'А&Б'"),
    ],
)
def test_other_languages_are_warned(labels, hotword, message):
    with pytest.warns(match=message):
        Decoder(labels).decode(misheard("  ", "  ", labels), hotwords=[hotword])


def test_the_default_weight_grows_with_the_phrase_on_subwords_too():
    labels = ["", "▁te", "am", "▁tea", "viewer", "▁viewed", "▁ab"]
    decoder = Decoder(labels)
    emissions = frames("▁te; am; ▁viewed.9999/viewer.0004; ▁ab", labels)
    assert decoder.decode(emissions, hotwords={"TeamViewer": 6}).text == "team viewed ab"
    assert decoder.decode(emissions, hotwords=["TeamViewer"]).text == "TeamViewer ab"
    plain = decoder.decode(emissions).score
    assert decoder.decode(emissions, hotwords=["ab"]).score == pytest.approx(plain + 6)


def test_a_hotword_outlives_pruning_until_a_neural_lm_has_seen_it_but_earns_no_more():
    class Admirer:
        unit, cost = "word", "high"

        def start(self, context):
            return 0

        def score(self, states, units):
            return [-30.0 * (unit.lower() != "abb") for unit in units], states

        def finish(self, states):
            return [0.0] * len(states)

    decoder = Decoder(LABELS, {Admirer(): 1}, word_bonus=0, token_bonus=0, beam_threshold=1)
    emissions = frames("A; B; _; D.999/B.001; ␣; A" + "; _" * 30, LABELS)
    assert decoder.decode(emissions).text == "ABD A"
    result = decoder.decode(emissions, hotwords={"ABB": 5})
    assert result.text == "ABB A"
    assert result.score == pytest.approx(sum(result.scores.values()) + 5, abs=1e-3)
