import random

import pytest

from lmdecode import Decoder
from tests.decoding.toys import spelled


# The automaton sorts symbols by their low five bits, which the letters of the last two share.
@pytest.mark.parametrize("letters", ["abc", "aáāġ", "一丠乀习亀丁"])
@pytest.mark.parametrize("seed", range(5))
def test_a_text_earns_the_weight_of_every_phrase_in_it(letters, seed):
    chooser = random.Random(seed)

    def words(count):
        return " ".join("".join(chooser.choices(letters, k=chooser.randint(1, 2))) for _ in range(count))

    hotwords = {words(chooser.randint(1, 3)): chooser.uniform(-2, 2) for _ in range(60)}
    text, labels = words(40), ["", " ", *letters]
    # In a script without spaces, a phrase may begin anywhere, and spaces do not count.
    delimited = (lambda text: text.replace(" ", "")) if "一" in letters else " {} ".format
    weights = {delimited(phrase): weight for phrase, weight in hotwords.items()}
    expected = sum(
        weight * delimited(text).startswith(phrase, start)
        for phrase, weight in weights.items()
        for start in range(len(text) + 2)
    )
    result = Decoder(labels).decode(spelled(text, labels), hotwords=hotwords)
    assert (result.text, result.score) == (text, pytest.approx(expected, abs=1e-3))
