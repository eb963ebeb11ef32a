import json

import numpy as np
import pytest

from lmdecode import InputError, NgramLM
from lmdecode.text.numbers import languages, spell_numbers, spoken_forms
from tests.decoding.toys import spelled


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("In 1984, 2005 and 2021.", "In nineteen eighty four, two thousand and five and twenty twenty one."),
        ("1,984 or 4500", "one thousand nine hundred and eighty four or four thousand five hundred"),
        ("$5 million, £2.5bn, $1", "five million dollars, two point five billion pounds, one dollar"),
        ("$3.05 or $0.10 or 7 €", "three dollars and five cents or ten cents or seven euros"),
        ("up 12.5% (-3%), 5-7%", "up twelve point five percent (minus three percent), five to seven percent"),
        ("the 21st, on March 3", "the twenty first, on March third"),
        ("the 1990s and 80's", "the nineteen nineties and eighties"),
        ("Q3 of COVID-19, 5G", "Q three of COVID-nineteen, five G"),
        ("at 9:05 or 10:30am", "at nine oh five or ten thirty am"),
        ("2½ and .5 and 007", "two and a half and point five and zero zero seven"),
        ("no number - none.", "no number - none."),
    ],
)
def test_english(written, spoken):
    assert spell_numbers(written) == spoken


def test_other_languages():
    assert spell_numbers("le 1er, 12,5 % de 3 000 €", "fr") == (
        "le premier, douze virgule cinq pour cent de trois mille euros"
    )
    assert spell_numbers("21 Tage", "de") == "einundzwanzig Tage"
    with pytest.raises(InputError, match="language 'xx'"):
        spell_numbers("1", "xx")


def test_no_number_is_too_odd():
    text = f"7 {'9' * 5000} 1,{'3' * 400} 999999999999999 0e 1.2.3 $.50"
    assert [name for name in languages() if spell_numbers(text, name).startswith("7")] == []


LETTERS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]


@pytest.mark.parametrize(
    ("text", "labels", "options", "word"),
    [
        ("Sales rose 12% in 1984", LETTERS, [], "percent"),
        ("Le prix de la maison est de 12 € dans les villes", [*LETTERS, "é"], [], "douze"),
        ("Sales rose 12% in 1984", [*LETTERS, *"0123456789"], [], "1984"),
        ("Sales rose 12% in 1984", LETTERS, ["--numbers", "keep"], None),
        ("Mam 12 lat", [*LETTERS, "ś"], [], None),
        ("Mam 12 lat", [*LETTERS, "ś"], ["--numbers", "pl"], "dwanaście"),
    ],
)
def test_lm_text_is_spelt_for_labels_without_digits(cli, tmp_path, text, labels, options, word):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    arguments = [tmp_path / "a.txt", "--labels", tmp_path / "labels.json", "-o", tmp_path / "a.arpa"]
    assert cli("lm", "train", *arguments, *options).status == 0
    words = set(NgramLM(tmp_path / "a.arpa").words)
    assert word in words if word else not words & {"twelve", "12"}


def test_english_is_scored_as_on_leaderboards_and_utterances_are_joined(cli, tmp_path):
    (tmp_path / "r.tsv").write_text(
        "id\ttext\ncall\tWe’ve made $5 million. That's 12% up.\n", encoding="utf-8"
    )
    (tmp_path / "h.tsv").write_text(
        "id\ttext\ncall#1\tUH WE HAVE MADE FIVE MILLION DOLLARS\ncall#2\tTHAT IS TWELVE PERCENT UP\n"
    )
    files = tmp_path / "r.tsv", tmp_path / "h.tsv"
    assert json.loads(cli("score", *files, "--json", "--normalize", "english").out)["wer"] == 0
    assert "only english" in cli("score", *files, "--normalize", "french").err


def test_tuning_counts_errors_in_normalised_english(cli, tmp_path):
    np.save(tmp_path / "a.npy", spelled("up five million dollars", LETTERS).clip(-30))
    (tmp_path / "labels.json").write_text(json.dumps(LETTERS))
    (tmp_path / "dev.tsv").write_text("path\ttext\na.npy\tUp $5 million.\n")
    arguments = "tune", tmp_path / "dev.tsv", "--labels", tmp_path / "labels.json", "-o", tmp_path / "tuned"
    assert "tuned  WER 0.00%" not in cli(*arguments).out
    assert "tuned  WER 0.00%" in cli(*arguments, "--normalize", "english").out


def test_the_forms_of_a_name():
    assert spoken_forms("AT&T") == ["AT and T", "A T and T"]
    assert spoken_forms("C++") == ["C plus plus"]
    assert {"Office three sixty five", "Office three six five"} < set(spoken_forms("Office 365"))
    assert "Industry four point oh" in spoken_forms("Industry 4.0")
