"""The search meets a right-to-left line from the left, and its LMs must read it so too."""

import numpy as np
import pytest

from lmdecode import Decoder, InputError
from lmdecode.lm import train_ngram

LETTERS = [chr(point) for point in range(0x5D0, 0x5EB)]
LABELS = ["", " ", *LETTERS]
TEXT = "אני הולך אל הבית של אבא שלום"


def misread(text):
    """With the last word's ו more likely taken for ז."""
    rows = np.eye(len(LABELS))[[column for letter in text for column in (LABELS.index(letter), 0)]]
    rows[2 * (len(text) - 2), [LABELS.index("ז"), LABELS.index("ו")]] = 0.6, 0.4
    return rows


@pytest.mark.parametrize("lm", ["he", "auto"])
def test_a_languages_model_serves_lines_and_speech(lm, tmp_path):
    spoken, written = Decoder(LABELS, lm=lm), Decoder(LABELS, lm=lm, direction="rtl")
    assert written.greedy(misread(TEXT)[::-1]).text != TEXT
    written.save(tmp_path / "saved")
    assert spoken.decode(misread(TEXT)).text == TEXT
    for decoder in (written, spoken.replace(direction="rtl"), Decoder.load(tmp_path / "saved")):
        assert decoder.decode(misread(TEXT)[::-1]).text == TEXT


@pytest.mark.filterwarnings("ignore:the counts leave")
def test_an_ngram_in_reading_order_is_refused(tmp_path):
    (tmp_path / "text.txt").write_text(" ".join(f"{letter}לום" for letter in "אבגדהוזחטילמנ") + "\n")
    plain, turned = (
        train_ngram(tmp_path / "text.txt", tmp_path / f"{way}.arpa", order=2, direction=way)
        for way in ("ltr", "rtl")
    )
    assert Decoder(LABELS, lm=turned, direction="rtl").lms
    with pytest.raises(InputError, match="--direction rtl"):
        Decoder(LABELS, lm=plain, direction="rtl")
