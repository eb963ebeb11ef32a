"""Aligning a text that is not quite what was said."""

import random
import string

import numpy as np
import pytest

from lmdecode import Decoder, InputError

LETTERS = ["", " ", *string.ascii_lowercase]
SUBWORDS = ["", *string.ascii_lowercase, *("▁" + letter for letter in string.ascii_lowercase)]
CHINESE = ["", *map(chr, range(0x4E00, 0x4E64))]


def some_words(count, labels, seed=0):
    chooser = random.Random(seed)
    letters = [label for label in labels if len(label) == 1 and label != " "]
    return ["".join(chooser.choices(letters, k=1 if labels is CHINESE else 4)) for _ in range(count)]


def spoken(words, labels):
    tokens = list(" ".join(words)) if labels is LETTERS else "".join(words)
    if labels is SUBWORDS:
        tokens = [token for word in words for token in ("▁" + word[0], *word[1:])]
    matrix = np.full((2 * len(tokens), len(labels)), -15, np.float32)
    matrix[range(len(matrix)), [column for token in tokens for column in (labels.index(token), 0)]] = 0
    return matrix


@pytest.mark.parametrize("labels", [LETTERS, SUBWORDS, CHINESE], ids=["letters", "subwords", "chinese"])
@pytest.mark.parametrize(
    ("count", "at", "extra"), [(30, 10, 200), (30, 0, 20), (30, 30, 20), (1500, 400, 700)]
)
def test_an_unspoken_passage_takes_no_frames_from_the_rest(labels, count, at, extra):
    words, passage, decoder = some_words(count, labels), some_words(2 * extra, labels, 1), Decoder(labels)
    emissions = spoken(words, labels)
    with pytest.warns(UserWarning, match="characters of the text are not in the input"):
        result = decoder.align(emissions, " ".join(words[:at] + passage + words[at:]))
    assert [word.text for word in result.words] == words[:at] + passage + words[at:]
    heard = [word for word in result.words if word.end > word.start]
    expected = decoder.greedy(emissions).words
    assert len(heard) == count and len(set(heard) - set(expected)) <= 1
    assert all(a.end <= b.start for a, b in zip(result.words, result.words[1:], strict=False))


def test_speech_that_the_text_lacks_is_passed_over():
    words, decoder = some_words(1200, LETTERS), Decoder(LETTERS)
    emissions = spoken(words, LETTERS)
    result, expected = (
        decoder.align(emissions, " ".join(words[:300] + words[700:])),
        decoder.greedy(emissions).words,
    )
    assert result.words[:290] == expected[:290] and result.words[310:] == expected[710:]


def test_a_missed_word_is_given_frames_and_a_long_text_its_exact_score():
    words, decoder = some_words(400, LETTERS), Decoder(LETTERS)
    emissions = spoken(words, LETTERS)
    assert decoder.align(emissions, " ".join(words)).score == pytest.approx(0, abs=0.05)
    emissions[100:108] = emissions[1]
    assert all(word.end > word.start for word in decoder.align(emissions, " ".join(words)).words)


def test_another_text_that_is_too_long_is_refused():
    with pytest.raises(InputError, match="too long for them, or that of another input"):
        Decoder(LETTERS).align(spoken(some_words(8, LETTERS), LETTERS), " ".join(some_words(40, LETTERS, 1)))
