import pickle
import random
import unicodedata

import pytest
from bidi import get_display

from lmdecode import Decoder
from lmdecode.text.direction import to_frame_order, to_reading_order
from lmdecode.text.forms import decomposed
from tests.text.test_other_scripts import said

RIGHT_TO_LEFT = ["אבג", "שָׁלוֹם", "سنة", "عَلَّمَ", "می\u200cرود", "ܫܠܡܐ", "ދިވެހި"]
OTHERS = ["New York", "1990-1995", "۱۳۹۰-۱۳۹۵", "50%", "٥٠٪", "3.5", "$20", "1/2/2020", '"a b"', "Windows 10"]
# Frames have a mark on the left of its letter. Only some versions of python-bidi do, so it is given letters.
MARKS = sorted({char for word in RIGHT_TO_LEFT for char in word if unicodedata.category(char) == "Mn"})
AS_LETTERS = {ord(mark): (0x7CA if mark < "\u0600" else 0x750) + at for at, mark in enumerate(MARKS)}
AS_MARKS = {letter: mark for mark, letter in AS_LETTERS.items()}


def test_both_orders_follow_the_bidirectional_algorithm():
    chooser = random.Random(0)
    for _ in range(300):
        line = " ".join(chooser.choice(words) for words in [RIGHT_TO_LEFT, OTHERS] * 2 + [RIGHT_TO_LEFT])
        shown = get_display(line.translate(AS_LETTERS), base_dir="R").translate(AS_MARKS)
        assert (to_frame_order(line), to_reading_order(shown)) == (shown, line)


@pytest.mark.parametrize("line", ["رشد 12% در «Le Monde» بود.", "שנים (1990-1995), book(s) כאן"])
def test_a_line_is_decoded_aligned_and_boosted_in_reading_order(line):
    shown = to_frame_order(line)
    labels = ["", *sorted(set(shown))]
    decoder, emissions = Decoder(labels, direction="rtl"), said(labels, shown)
    result = decoder.decode(emissions)
    assert result.text == "".join(token.text for token in result.tokens) == line
    assert [word.text for word in result.words] == line.split()
    assert result.words[0].end == len(emissions) - 1
    assert decoder.align(emissions, line).text == line
    assert decoder.decode(emissions, hotwords={line: 2}).score == pytest.approx(result.score + 2, abs=1e-4)


def test_an_lm_is_trained_in_the_order_of_the_frames(cli, tmp_path):
    (tmp_path / "text.txt").write_text("سال 1402 بود\n" * 10, "utf-8")
    assert (
        cli("lm", "train", tmp_path / "text.txt", "-o", tmp_path / "lm.arpa", "--direction", "rtl").status
        == 0
    )
    shown = to_frame_order("سال 1402 بود")
    labels = ["", "ش", *sorted(set(shown))]
    emissions = said(labels, [{"ش": 0.6, "س": 0.4} if char == "س" else char for char in shown])
    assert (
        Decoder(labels, {tmp_path / "lm.arpa": 0.5}, direction="rtl").decode(emissions).text == "سال 1402 بود"
    )


def misread(line, right, wrong):
    """Labels, and emissions that lean towards a wrong letter."""
    shown = to_frame_order(line)
    labels = ["", *sorted({*shown, wrong})]
    return labels, said(labels, [{wrong: 0.6, right: 0.4} if char == right else char for char in shown])


@pytest.mark.parametrize("spell", [str, lambda word: f"{word} {' '.join(word)}"], ids=["letters", "labels"])
@pytest.mark.parametrize("order", [str, to_frame_order], ids=["as read", "reversed"])
@pytest.mark.parametrize("line", ["גר עם צה״ל 1990", "בָּרָא גַּן", "آن گل می\u200cرود PDF", "گل سرخ"])
def test_a_lexicon_is_in_either_order(tmp_path, line, order, spell):
    labels, emissions = misread(line, *("גנ" if "ג" in line else "گک"))
    decoder = Decoder(labels, lexicon=[spell(order(word)) for word in line.split()]).replace(direction="rtl")
    decoder.save(tmp_path / "decoder")
    for copy in (decoder, pickle.loads(pickle.dumps(decoder)), Decoder.load(tmp_path / "decoder")):
        assert copy.decode(emissions).text == line


@pytest.mark.parametrize("order", [str, to_frame_order])
def test_a_lexicon_whose_order_shows_has_no_word_backwards(order):
    decoder = Decoder(["", *"גרעם"], lexicon=map(order, ["גר", "עם"]), direction="rtl")
    assert decoder.lexicon.words == {"רג", "םע"}


def test_labels_that_write_a_hamza_apart():
    labels, emissions = misread(line := decomposed("آمن أحمد"), "ح", "خ")
    decoder = Decoder(labels, direction="rtl")
    assert decoder.decode(emissions, hotwords=["أحمد"]).text == line
    assert decoder.align(emissions, "آمن أحمد").text == line
    assert decoder.replace(lexicon=["آمن", "أحمد"]).decode(emissions).text == line
