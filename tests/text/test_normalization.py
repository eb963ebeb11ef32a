import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmdecode import InputError
from lmdecode.text.normalization import Normalizer

UPPER = string.ascii_uppercase + "'"
FRENCH = string.ascii_letters + "éàç'-,.\""


@pytest.mark.parametrize(
    ("characters", "text", "expected"),
    [
        (UPPER, "Don’t—stop, Zoë!", "DON'T STOP ZOE"),
        (UPPER, "Straße ﬁne Œuvre", "STRASSE FINE OEUVRE"),
        (string.ascii_lowercase, "DON'T co\u00adoperate", "dont cooperate"),
        (FRENCH, "« Ça… » E\u0301te\u0301 – l’Œil", '" ça... " été - l\'Oeil'),
        ("cafe\u0301", "Café", "cafe\u0301"),
        ("αδοσ", "ΟΔΟΣ οδός", "οδοσ οδοσ"),
        ("你好,", "你好，你好。", "你好,你好"),
        (UPPER, "room 101b is <unk> here", "ROOM <unk> IS <unk> HERE"),
        ("]^\\-", "a] ^\\-", "<unk> ^\\-"),
    ],
)
def test_text_is_written_as_the_labels_can(characters, text, expected):
    assert Normalizer(characters, whole_words=True)(text).split() == expected.split()


def test_for_characters_only_the_missing_ones_go_and_are_reported():
    normalizer = Normalizer(UPPER, whole_words=False)
    assert normalizer("room 101b is here\nand there\n") == "ROOM B IS HERE\nAND THERE\n"
    assert normalizer.report() == "dropped 3 characters (10.71%) that the labels lack: '1' (2), '0' (1)"


def test_a_text_in_another_script_is_refused():
    normalizer = Normalizer(UPPER, whole_words=True)
    normalizer("привет мир")
    with pytest.raises(InputError, match=r"ABC.*'р'.*same script"):
        normalizer.report()


@given(st.text(), st.sampled_from([UPPER, FRENCH]))
def test_any_text_comes_out_in_the_labels_whatever_its_unicode_form(text, characters):
    normalizer = Normalizer(characters, whole_words=False)
    result = normalizer(text)
    assert set("".join(result.split())) <= set(characters)
    assert result.count("\n") == text.count("\n")
    assert normalizer(result) == result == normalizer(unicodedata.normalize("NFD", text))
