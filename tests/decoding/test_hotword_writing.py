"""Hotwords match in any case and spoken form, and are written as the user spelt them."""

import itertools
import string

import numpy as np
import pytest

from lmdecode import Decoder
from lmdecode.decoding.comparison import Comparer, Rivalry
from tests.decoding.test_spoken_hotwords import LABELS as UPPER
from tests.decoding.test_spoken_hotwords import misheard
from tests.decoding.toys import frames

CASED = ["", " ", *string.ascii_letters, *string.digits, *"-.,'&!"]
LOWER = [label.lower() for label in UPPER]
TERMS = ["ABB", "TeamViewer", "COVID-19", "S&P 500", "Node.js", "Yahoo!", "US", "Don", "kubectl", "Veuillot"]


def read(text, labels):
    return misheard(text, text, labels)


@pytest.mark.parametrize(
    ("labels", "heard", "written"),
    [
        (CASED, "abb uses Teamviewer.", "ABB uses TeamViewer."),
        (CASED, "A.B.B. and team viewer, a b b", "ABB. and TeamViewer, ABB"),
        (CASED, "covid nineteen, Covid 19 or covid19", "COVID-19, COVID-19 or COVID-19"),
        (CASED, "post-covid-19 abb's abb-owned", "post-COVID-19 ABB's ABB-owned"),
        (CASED, "the s and p five hundred, s&p 500", "the S&P 500, S&P 500"),
        (CASED, "node dot js at yahoo! and yahoo", "Node.js at Yahoo! and Yahoo!"),
        (CASED, "Kubectl runs. Kubectl and Kubectl", "Kubectl runs. Kubectl and kubectl"),
        (CASED, "LOUIS VEUILLOT", "LOUIS VEUILLOT"),
        (CASED, "by VEUILLOT", "by Veuillot"),
        (UPPER, "A B B HAS TEAM VIEWER AND KUBECTL", "ABB HAS TeamViewer AND KUBECTL"),
        (LOWER, "abb in covid nineteen", "ABB in COVID-19"),
    ],
)
def test_a_hotword_is_written_as_it_was_given(labels, heard, written):
    result = Decoder(labels).decode(read(heard, labels), hotwords=dict.fromkeys(TERMS, 3))
    assert result.text == written
    assert [word.text for word in result.words] == written.split()
    assert "".join(token.text for token in result.tokens) == heard


@pytest.mark.parametrize(
    "text", ["our team. Viewer numbers", "tell us, don't", "abbey abb2 covid 190", "35 or 3 5", "net income"]
)
def test_other_words_are_left_alone(text):
    hotwords = dict.fromkeys([*TERMS, "3.5", ".NET"], 3)
    assert Decoder(CASED).decode(read(text, CASED), hotwords=hotwords).text == text


@pytest.mark.parametrize(
    ("hotword", "right", "wrong"),
    [("ABB", "abb", "abd"), ("TeamViewer", "Team viewer", "Teem viewer"), ("Q3", "q three", "q threw")],
)
def test_every_form_earns_the_bonus(hotword, right, wrong):
    assert Decoder(CASED).decode(misheard(right, wrong, CASED), hotwords=[hotword]).text == hotword


def test_punctuation_in_one_hotword_does_not_hide_the_end_of_another():
    emissions = misheard("ABB.", "ABD.", CASED)
    assert Decoder(CASED).decode(emissions, hotwords=["ABB", "Node.js"]).text == "ABB."


def test_a_phrase_that_is_given_keeps_its_own_spelling_and_weight():
    emissions = read("news nation", CASED)
    result = Decoder(CASED).decode(emissions, hotwords={"NewsNation": 5, "news nation": 1})
    assert (result.text, result.score) == ("news nation", pytest.approx(1, abs=0.01))


def test_a_repelled_phrase_is_not_respelt():
    assert Decoder(CASED).decode(read("abb", CASED), hotwords={"ABB": -1}).text == "abb"


def test_subwords():
    labels = ["", "▁Co", "vid", "▁nine", "teen", "▁at", "▁ab", "b", "."]
    emissions = frames("▁Co; vid; ▁nine; teen; ▁at; ▁ab; b; .", labels)
    result = Decoder(labels).decode(emissions, hotwords=["COVID-19", "ABB"])
    assert [(w.text, w.start, w.end) for w in result.words] == [
        ("COVID-19", 0, 4),
        ("at", 4, 5),
        ("ABB.", 5, 8),
    ]


def test_words_keep_their_frames_confidences_and_rivals():
    emissions = misheard("IN S AND P FIVE HUNDRED TO DAY", "IN S AND P FIVE HUNDRED DO DAY")
    plain = Decoder(UPPER).decode(emissions, confidence=True).words
    words = Decoder(UPPER).decode(emissions, hotwords=["S&P 500"], confidence=True).words
    assert [(word.text, word.start, word.end) for word in words[1:3]] == [
        ("S&P", plain[1].start, plain[3].end),
        ("500", plain[4].start, plain[5].end),
    ]
    assert words[1].confidence == pytest.approx(min(word.confidence for word in plain[1:4]), abs=0.02)
    assert [rival.text for rival in words[3].alternatives] == ["TO"]


def test_a_rival_of_part_of_a_hotword_replaces_all_of_it():
    emissions = misheard("A TEEM VIEWER", "A TEAM VIEWER")
    word = Decoder(UPPER).decode(emissions, hotwords={"TeamViewer": 0.1}, confidence=True).words[1]
    assert [(rival.text, rival.before, rival.after) for rival in word.alternatives] == [("TEEM VIEWER", 0, 0)]


def test_texts_that_are_written_alike_are_listed_once():
    found = Decoder(CASED).nbest(misheard("abb", "Abb", CASED), hotwords=["ABB"])
    assert [transcript.text for transcript in found] == ["ABB"]


@pytest.mark.parametrize("step", [1, 5, 17])
def test_a_stream_never_takes_a_final_word_back(step):
    heard = "so covid nineteen. Kubectl and covid in team viewer VEUILLOT AND a b b or a b c then it ends"
    decoder, emissions = Decoder(CASED), read(heard, CASED)
    stream = decoder.stream(hotwords=TERMS)
    pushes = [stream.push(chunk) for chunk in np.split(emissions, range(step, len(emissions), step))]
    result = stream.finish()
    assert result == decoder.decode(emissions, hotwords=TERMS)
    finals = list(itertools.chain.from_iterable(final for final, _ in pushes))
    assert finals + pushes[-1][1] == result.words
    assert len(finals) >= len(result.words) - 2


def test_rivals_beside_a_hotword_can_be_scored():
    decoder, emissions = Decoder(UPPER), misheard("COVID NINETEEN TO", "COVID NINETEEN DO")
    result = decoder.decode(emissions, hotwords=["COVID-19"])
    rivalry = Rivalry(emissions, result, [[(1, 2, ["TO"])]], "")
    ((ours, rival),) = Comparer(decoder, ["COVID-19"]).compare([rivalry])
    assert ours.score - rival.score == pytest.approx(np.log(4), abs=0.01)
