"""An n-gram leaves alone what it could not foresee, and still mends what it knows."""

import numpy as np
import pytest

from lmdecode import Decoder, NgramLM
from lmdecode.lm.loading import load_lm
from tests.decoding.oracles import enumerate_texts, lm_score, spelling_model
from tests.decoding.toys import EXACT, noise

LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz0123456789/:%.-éñøабвгдеимпрт"]
NO_BONUS = {"word_bonus": 0, "token_bonus": 0}


@pytest.fixture(scope="module", params=["english", "char8.arpa.gz", "word4.probing.bin"])
def decoder(request):
    source = (
        request.param
        if request.param == "english"
        else request.getfixturevalue("data") / "kenlm" / request.param
    )
    return Decoder(LABELS, {load_lm(source): 0.5}, **NO_BONUS)


def nearly_sure(text):
    """Each character could be missing, at odds of 1 in 1000."""
    rows = np.zeros((2 * len(text), len(LABELS)), np.float32)
    rows[:, 0] = [0.001, 1] * len(text)
    rows[range(0, len(rows), 2), [LABELS.index(char) for char in text]] = 0.999
    return rows


@pytest.mark.parametrize(
    "text",
    [
        "he paid 1050 pounds in 1984",
        "on 12/03/2021 at 9:45 it rose 3.5% to 1 200 000",
        "the part is xk42b7 or 7zq-19",
        "fly via kigali entebbe on monday",
        "ask oyelaran adewunmi mbeki about it",
        "so uh we um think so",
        "she said привет мир to me",
        "then señor bjørn came in",
    ],
)
def test_what_the_recogniser_is_sure_of_survives(decoder, text):
    assert decoder.decode(nearly_sure(text)).text == text


def test_a_digit_inside_a_known_word_is_still_mended(decoder):
    rows = nearly_sure("a little house")
    rows[4, [LABELS.index("l"), LABELS.index("1")]] = 0.199, 0.8
    assert decoder.greedy(rows).text == "a 1ittle house"
    assert decoder.decode(rows).text == "a little house"


def test_in_a_code_the_recogniser_decides_between_capitals_and_digits():
    labels, text = ["", " ", *"Réf.-KOIU01458"], "Réf. K4O5-8I0U"
    rows = np.zeros((2 * len(text), len(labels)), np.float32)
    rows[1::2, 0] = 1
    for row, char in zip(rows[::2], text, strict=True):
        row[labels.index(char)] += 0.8
        row[labels.index({"O": "0", "0": "O", "I": "1"}.get(char, char))] += 0.2
    assert Decoder(labels, {"french": 0.5}, **NO_BONUS).decode(rows).text == text


@pytest.mark.parametrize("seed", range(4))
def test_numbers_equal_brute_force(words, chars, seed):
    labels, by_words, by_chars = ["", " ", "1", "2"], NgramLM(words), NgramLM(chars)
    spelling, emissions = spelling_model([w for w in by_words.words if w[0] != "<"]), noise(seed, 6, 4)
    expected = {
        text: acoustic + 0.5 * lm_score(by_words, text, spelling) + 0.3 * lm_score(by_chars, text)
        for text, acoustic in enumerate_texts(
            emissions, lambda path: "".join(labels[i] for i in path)
        ).items()
    }
    decoder = Decoder([*labels, "a"], {words: 0.5, chars: 0.3}, **NO_BONUS, **EXACT)
    found = decoder.nbest(np.pad(emissions, ((0, 0), (0, 1)), constant_values=-np.inf), 20)
    assert [t.score for t in found] == pytest.approx(sorted(expected.values())[::-1][:20], abs=2e-4)
    assert [t.score for t in found] == pytest.approx([expected[t.text] for t in found], abs=2e-4)
