import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmdecode import Decoder
from lmdecode.emissions.combining import Combiner
from lmdecode.text.alphabet import Alphabet

LETTERS = ["", " ", *"abcehlortxyABCEHLORTXY.,"]
CAPITALS = ["", "|", *"ABCEHLORTXY"]


def frames(labels, *rows):
    """A row is a label, or labels with probabilities. The blank has the rest."""
    matrix = np.full((len(rows), len(labels)), 1e-7)
    for frame, row in enumerate(rows):
        for label, probability in ({row: 1} if isinstance(row, str) else row).items():
            matrix[frame, labels.index(label)] += probability
        matrix[frame, 0] += max(1 - matrix[frame].sum(), 0)
    return labels, np.log(matrix)


def spelled(labels, text, pace=2):
    return frames(labels, *(label for char in text for label in (char, *[""] * (pace - 1))))


def combined(*readings, shares=None, length=60):
    combiner = Combiner([Alphabet(labels, 0) for labels, _ in readings])
    slots = [combiner.slots(number, matrix) for number, (_, matrix) in enumerate(readings)]
    emissions = combiner.combine(slots, shares or [1] * len(slots), length, length / 4)
    return Decoder(combiner.labels, blank=0), emissions


def read(*readings, **options):
    decoder, emissions = combined(*readings, **options)
    return decoder.decode(emissions).text


@given(st.text("abl ", max_size=12), st.integers(2, 5), st.integers(2, 5))
def test_recognisers_that_agree_give_their_text_at_any_frame_rates(text, pace, other_pace):
    readings = spelled(LETTERS, text, pace), spelled(["", *"lb a"], text, other_pace)
    assert read(*readings) == " ".join(text.split())


@given(st.integers(0, 1000), st.integers(0, 30), st.integers(0, 30), st.integers(0, 40))
def test_any_emissions_give_probabilities_in_either_order(seed, first, second, length):
    random = np.random.default_rng(seed)
    one = LETTERS, 4 * random.normal(size=(first, len(LETTERS)))
    other = CAPITALS, 4 * random.normal(size=(second, len(CAPITALS)))
    matrix = np.exp(combined(one, other, shares=[2, 1], length=length)[1])
    assert len(matrix) == length
    np.testing.assert_allclose(matrix.sum(1), 1, atol=1e-3)
    swapped = np.exp(combined(other, one, shares=[1, 2], length=length)[1])
    np.testing.assert_allclose(swapped.sum(0)[1:], matrix.sum(0)[1:], atol=1e-3)


def test_relabelling_changes_no_score():
    labels = ["", "<unk>", " ", "\u3000", "b", "a"]
    matrix = np.random.default_rng(0).normal(size=(8, len(labels)))
    combiner = Combiner([Alphabet(LETTERS, 0), Alphabet(labels, 0)])
    own = Decoder(labels, blank=0).align(matrix, "ab a")
    same = Decoder(combiner.labels, blank=0).align(combiner.relabelled(1, matrix), "ab a")
    assert same.score == pytest.approx(own.score, abs=1e-4)


def test_each_mends_the_letter_that_the_other_is_unsure_of():
    one = frames(LETTERS, {"e": 0.6, "c": 0.4}, "a", "t")
    other = frames(LETTERS, "c", "", "a", "", {"l": 0.6, "t": 0.4}, "")
    assert (read(one), read(other), read(one, other)) == ("eat", "cal", "cat")


def test_a_second_choice_of_both_beats_their_first():
    assert read(frames(LETTERS, {"a": 0.55, "o": 0.45}), frames(LETTERS, {"e": 0.55, "o": 0.45})) == "o"


def test_the_larger_share_decides_between_two_that_are_sure():
    readings = spelled(LETTERS, "hello"), spelled(LETTERS, "hallo")
    assert [read(*readings, shares=shares) for shares in ([3, 2], [2, 3])] == ["hello", "hallo"]


def test_two_outvote_one():
    assert read(*(spelled(LETTERS, text) for text in ("hallo", "hello x", "hello"))) == "hello"


def test_a_letter_that_is_spread_over_two_frames_is_one_letter():
    combiner = Combiner([Alphabet(LETTERS, 0)])
    slots = combiner.slots(0, frames(LETTERS, {"a": 0.5}, {"a": 0.5}, "", "b", "b")[1])
    assert (slots.length, slots.errors) == pytest.approx((1.75, 0.25), abs=1e-3)


def test_a_recogniser_has_no_say_on_capitals_marks_and_accents_that_it_lacks():
    rich = spelled([*LETTERS, "ř"], "Hello, řeb.")
    assert read(rich, spelled(CAPITALS, "HELLO|REB"), shares=[1, 4]) == "Hello, řeb."


def test_a_last_space_does_not_part_a_word_from_its_full_stop():
    assert read(spelled(LETTERS, "Hello.", 3), spelled(CAPITALS, "|HELLO||"), shares=[1, 2]) == "Hello."


def test_word_pieces_read_together_with_characters():
    pieces = ["", "▁the", "▁cat", "▁bat", "▁", "ter", "y"]
    coarse = frames(pieces, "▁the", {"▁bat": 0.6, "▁cat": 0.4}, "ter", "y")
    assert (read(coarse), read(coarse, spelled(CAPITALS, "THE|CATTERY"))) == ("the battery", "the cattery")


def test_a_character_in_bytes_stays_whole():
    labels = ["", "▁a", "<0xC3>", "<0xA9>"]
    assert read(frames(labels, "▁a", "<0xC3>", "<0xA9>"), spelled(LETTERS, "a"), shares=[3, 1]) == "aé"


def test_words_keep_their_places_and_disagreement_lowers_confidence():
    one, other = spelled(LETTERS, "ab" + " " * 6 + "to"), spelled(LETTERS, "ab" + " " * 6 + "te", 3)
    decoder, emissions = combined(one, other, shares=[1.1, 1], length=100)
    first, second = decoder.decode(emissions, confidence=True).words
    assert first.end <= 20
    assert second.start >= 80
    assert second.confidence < 0.6 < 0.9 < first.confidence
    assert [other.text for other in second.alternatives] == ["te"]
    assert decoder.decode(emissions, hotwords=["te"]).text == "ab te"
