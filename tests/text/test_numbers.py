import json

import numpy as np
import pytest

from lmdecode import InputError, NgramLM
from lmdecode.text.english import normalize_english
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
        ("$5-10 million", "five to ten million dollars"),
        (
            "£5m–£1.5bn or $5 to $10 million",
            "five million to one point five billion pounds or five to ten million dollars",
        ),
        ("between $5 and $10 million", "between five and ten million dollars"),
        ("$5 and $10 million", "five dollars and ten million dollars"),
        ("$20-30, 5-10 million", "twenty to thirty dollars, five to ten million"),
        ("from $5 to 10 people", "from five dollars to ten people"),
        (
            "10 000 or $1\u202f500\u202f000 or 1,00,000",
            "ten thousand or one million five hundred thousand dollars or one hundred thousand",
        ),
        ("Q3 200, in 2019 100", "Q three two hundred, in twenty nineteen one hundred"),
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


@pytest.mark.parametrize(
    ("language", "written", "same"),
    [
        *((language, "1,000", "1000") for language in ("ja", "ko", "th", "he", "ar", "es_GT")),
        ("ja", "１２，０００", "12000"),
        ("ko", "1,234,567.5", "1234567.5"),
        ("bn", "12,34,567", "1234567"),
        ("de", "1.000", "1000"),
        ("de", "0.001", "0,001"),
        ("de", "1,000,000", "1000000"),
        ("de", "1,000.5", "1000,5"),
        ("fr_CH", "10'000", "10000"),
        ("pl", "10\u2009000", "10000"),
    ],
)
def test_thousands_are_grouped_as_the_language_does(language, written, same):
    assert spell_numbers(written, language) == spell_numbers(same, language)


def test_decimals_that_differ_are_said_differently_in_every_language():
    numbers = ["2.5", "2.05", "2.4", "2.04", "0.00001", "0.0001", "0.000000000000000000001", "0", "1", "2"]
    for language in languages():
        said = {spell_numbers(number, language) for number in numbers}
        assert len(said) == len(numbers), language
        assert not any(char.isdigit() for text in said for char in text), language
        assert spell_numbers("0,00001", language)
    assert spell_numbers("0,00001", "pl") == "zero przecinek zero zero zero zero jeden"
    assert spell_numbers("1.125", "ja") == "一点一二五"


def test_english_has_no_rules_that_whisper_lacks():
    text = "the cause is kinda sorta unknown i dunno"
    assert normalize_english(text) == text
    assert normalize_english("Mr. Smith's gonna pay") == "mister smith is going to pay"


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
