import pytest

from lmdecode.text.forms import case_of, decomposed
from lmdecode.text.orthography import running_context
from lmdecode.text.scripts import display_width, graphemes, is_unspaced, join_words, line_breaks


def test_which_scripts_have_no_spaces():
    assert all(map(is_unspaced, "中𠮷あアーกລកကཀ。，"))
    assert not any(map(is_unspaced, "aя한אकँ1,\u0301 "))
    assert join_words(["天", "气", "OK", "", "한", "글"]) == "天气OK 한 글"


def test_graphemes_and_their_width():
    assert graphemes(decomposed("é한ที่")) == [decomposed("é"), decomposed("한"), "ที่"]
    assert [display_width(decomposed(text)) for text in ("é", "한글", "ที่", "日本 go")] == [1, 4, 1, 7]


@pytest.mark.parametrize(
    "parts",
    [
        ["to ", "be, ", "or"],
        ["「ちょっ", "と」、", "iPhone", "で", "す。"],
        ["เรา", "ไป", "ที่", "นี่"],
        ["서울에서 ", "왔다"],
    ],
)
def test_where_a_line_may_break(parts):
    assert line_breaks("".join(parts)) == [len("".join(parts[:n])) for n in range(1, len(parts))]


def test_case_is_folded_by_the_rules_of_the_language():
    assert decomposed("İLIK", fold=True, turkic=True) == "ilık"
    assert decomposed("I\u0307LIK ΟΔΟΣ", fold=True) == "ilik οδοσ"
    assert [case_of(text) for text in ("ABß", "abß", "aB", "中")] == ["upper", "lower", "mixed", None]


@pytest.mark.parametrize("half", ["हिं", "vie\u0323\u0302", "צֵ"])
def test_a_hyphen_after_a_mark_breaks_a_word(half):
    assert running_context(half + "-") == half
    assert running_context("12-") == "12- "
