"""What a decoder chooses when it is not told, with and without emissions to go by."""

import pickle
import random
import string

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM, tune
from lmdecode.text.error_rates import error_rate
from tests.decoding.toys import TableLM, train

LABELS = ["", " ", *string.ascii_lowercase]
SUBWORDS = ["", *string.ascii_lowercase, *(f"▁{a}{b}" for a in "abcdefgh" for b in "aeiou")]


def language(seed, lines):
    """Sentences of a made-up language, whose words follow Zipf's law."""
    chooser = random.Random(seed)
    words = ["".join(chooser.choices(string.ascii_lowercase, k=chooser.randint(3, 7))) for _ in range(150)]
    return [" ".join(chooser.choices(words, [1 / n for n in range(1, 151)], k=8)) for _ in range(lines)]


def read(lines, doubt=0.0):
    """A recogniser that, on a share of the letters, prefers a wrong one or the blank."""
    chooser, batch = random.Random(0), []
    for line in lines:
        rows = np.full((2 * len(line), len(LABELS)), 1e-6)
        rows[1::2, 0] = 1
        for row, char in zip(rows[::2], line, strict=True):
            row[LABELS.index(char)] = 1
            if chooser.random() < doubt:
                row[chooser.choice([0, chooser.randrange(2, len(LABELS))])] += 1.5
        batch.append(np.log(rows / rows.sum(1, keepdims=True)))
    return batch


TEXT, FOREIGN = language(0, 640), language(1, 40)


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lms")
    return {
        unit: NgramLM(train(folder, f"{unit}.arpa", TEXT[40:], unit=unit, order=3))
        for unit in ("word", "char")
    }


def errors(decoder, batch):
    return error_rate(TEXT[:40], [result.text for result in decoder.decode_batch(batch, threads=1)], "cer")


@pytest.mark.parametrize("units", [["word"], ["char"], ["word", "char"]])
def test_an_lm_helps_with_nothing_given_and_after_tuning_without_references(lms, units):
    batch, decoder = read(TEXT[:40], 0.1), Decoder(LABELS, [lms[unit] for unit in units])
    unaided = errors(Decoder(LABELS), batch)
    assert errors(decoder, batch) < unaided / 3
    ruinous = decoder.replace(weights=dict.fromkeys(decoder.lms, 0.01), token_bonus=-9)
    tuned = tune(ruinous, batch)
    assert errors(tuned, batch) < unaided / 3 < errors(ruinous, batch)
    assert tuned.describe() == tune(decoder, batch).describe() and not tuned.chosen


def test_the_bonus_follows_the_labels_and_the_weight(lms):
    def bonus(labels, weight):
        return Decoder(labels, {lms["char"]: weight}).token_bonus

    assert bonus(LABELS, 0.8) == pytest.approx(2 * bonus(LABELS, 0.4), abs=0.02)
    assert bonus(SUBWORDS, 0.4) > 1.2 * bonus(LABELS, 0.4)
    assert bonus([*LABELS, *string.ascii_uppercase], 0.4) > bonus(LABELS, 0.4) + 1
    assert bonus([*LABELS, *string.ascii_uppercase], 0) == Decoder(LABELS).token_bonus == 0


def test_several_lms_share_the_weight_unless_one_is_off(lms):
    alone = Decoder(LABELS, lms["char"])
    together = Decoder(LABELS, [lms["char"], TableLM({})])
    assert together.weights["char.arpa"] < alone.weights["char.arpa"] < sum(together.weights.values())
    assert together.replace(weights={"TableLM": 0}).chosen == alone.chosen


def test_a_word_ngram_gives_way_to_a_stronger_lm(lms):
    def share(unit, stated):
        neural = TableLM({})
        neural.default_weight = stated
        together = Decoder(LABELS, [lms[unit], neural]).weights
        alone = Decoder(LABELS, lms[unit]).weights[f"{unit}.arpa"]
        return together[f"{unit}.arpa"] / together["TableLM"] * stated / alone

    assert share("word", 0.9) == pytest.approx(0.3, abs=0.02)
    assert share("word", 0.2) == pytest.approx(1, abs=0.02)
    assert share("char", 0.9) == pytest.approx(1, abs=0.02)


def test_the_beam_is_wider_for_a_costly_lm_of_words(lms):
    costly = TableLM({})
    costly.cost, costly.unit = "high", "word"
    assert Decoder(LABELS, lms["word"]).beam_size == Decoder(LABELS, costly).beam_size == 32
    assert Decoder(LABELS, {lms["word"]: None, costly: 0}).beam_size == 32
    wide = Decoder(LABELS, [lms["word"], costly], beam_threshold=5)
    assert (wide.beam_size, wide.beam_threshold, wide.label_threshold) == (128, 5, 12)


def test_given_values_stay_and_chosen_ones_are_chosen_again(lms):
    decoder = Decoder(LABELS, lms["word"], word_bonus=-0.25)
    assert list(decoder.chosen) == ["word.arpa", "token_bonus"]
    heavier = decoder.replace(weights={"word.arpa": 2})
    assert (heavier.word_bonus, heavier.chosen) == (-0.25, {"token_bonus": heavier.token_bonus})
    assert heavier.token_bonus > decoder.token_bonus
    assert decoder.replace(labels=SUBWORDS).chosen == Decoder(SUBWORDS, lms["word"], word_bonus=-0.25).chosen
    # A word bonus that pays for everything leaves nothing to the labels.
    assert decoder.replace(word_bonus=9).token_bonus == 0


def test_chosen_values_are_printed_once_and_stored_as_numbers(lms, tmp_path, caplog):
    decoder = Decoder(LABELS, lms["word"])
    decoder.replace(beam_size=4).decode_batch(read(TEXT[:40]))
    decoder.save(tmp_path / "saved")
    saved, copy = Decoder.load(tmp_path / "saved"), pickle.loads(pickle.dumps(decoder))
    assert (saved.describe(), saved.chosen, saved.fallback) == (decoder.describe(), {}, True)
    assert (copy.describe(), copy.chosen) == (decoder.describe(), decoder.chosen)
    (message,) = caplog.messages
    assert f"token bonus {decoder.token_bonus:.3g}" in message


@pytest.mark.parametrize("unit", ["word", "char"])
def test_an_lm_stands_down_in_a_document_of_another_language_unless_its_weight_is_given(lms, caplog, unit):
    decoder, name = Decoder(LABELS, lms[unit]), f"{unit}.arpa"
    own, foreign = read(TEXT[:40], 0.02), read(FOREIGN, 0.02)
    caplog.clear()
    assert decoder.for_document(own).weights[name] > 0.5 and not caplog.messages
    assert decoder.for_document(foreign).weights[name] == 0
    assert decoder.for_document(foreign[:20]) is decoder.for_document(foreign)
    assert [text.text for text in decoder.for_document(foreign).decode_batch(foreign)] == [
        text.text for text in Decoder(LABELS).decode_batch(foreign)
    ]
    (notice,) = caplog.messages
    assert name in notice and "--lm auto" in notice
    assert decoder.replace(weights={name: 0.3}).for_document(foreign).weights == {name: 0.3}
    assert pickle.loads(pickle.dumps(decoder)).for_document(foreign).weights[name] == 0
    assert tune(decoder, foreign).weights[name] < tune(decoder, own).weights[name] / 3


def test_tuning_without_references_needs_an_lm_and_some_text(lms, caplog):
    with pytest.raises(InputError, match="give one, or references"):
        tune(Decoder(LABELS), read(TEXT[:9]))
    decoder = Decoder(LABELS, lms["word"])
    assert tune(decoder, read(TEXT[:1])) is decoder
    assert "too few" in caplog.text


def test_the_tune_command_needs_no_references(lms, cli, tmp_path):
    batch = read(TEXT[:40], 0.1)
    np.savez(tmp_path / "calls.npz", *batch)
    (tmp_path / "labels.txt").write_text("\n".join(["<blank>", "<space>", *LABELS[2:]]))
    arguments = "--labels", tmp_path / "labels.txt", "--lm", lms["char"].path, "-o", tmp_path / "tuned"
    outcome = cli("tune", tmp_path / "calls.npz", *arguments)
    assert (outcome.status, outcome.out) == (0, "") and "no references" in outcome.err
    assert Decoder.load(tmp_path / "tuned").weights == tune(Decoder(LABELS, lms["char"]), batch).weights
