"""The models of wordfreq's languages, and `auto`."""

import json
import pickle
import re
import string
import subprocess
import sys

import numpy as np
import pytest

import lmdecode
from lmdecode import Decoder, InputError, RecognizerInfo, build_decoder, tune
from lmdecode.errors import MissingExtraError
from lmdecode.lm import load_lm
from lmdecode.lm.languages import word_lists
from lmdecode.lm.languages.identifying import identify_language
from lmdecode.lm.languages.names import LANGUAGES

LATIN = ["", " ", *string.ascii_letters, *string.digits, *".,:-/'?äöüßæøåéèàěščřžý"]
# Each is read with the second of the two characters in brackets a little ahead of the first.
TEXTS = {
    "da": "Vi har været på landet i sommer, og det var meget h[yv]ggeligt at se dem igen",
    "de": "Wir sind gestern mit dem Zug nach Berlin gefahren und haben die gro[ßB]e Stadt gesehen",
    "fr": "Nous avons vu l'[hb]omme qui était dans la maison avec les enfants",
    "sr": "Данас је леп дан и ми ћемо да идемо у [шщ]етњу са децом",
    "el": "Ο καιρός είναι πολύ καλός και θα πάμε με τους φί[λχ]ους μας",
    "zh": "我們今天去圖書館看書，因為明[天夭]有一個很重要的考試",
    "ja": "今日は天気がいいので、友[達逹]と一緒に公園へ散歩に行きます",
    "ko": "오늘은 날씨가 좋아서 친구와 함께 공[원윈]에서 산책을 했습니다",
    "tr": "Bu akşam İstanbul için çok güzel bir [ıi]şık var ve biz de daha sonra geleceğiz",
}


def misread(text, labels=LATIN):
    """The emissions and the true text."""
    pairs = [(true or char, wrong) for true, wrong, char in re.findall(r"\[(.)(.)\]|(.)", text)]
    rows = np.full((2 * len(pairs), len(labels)), 1e-7, np.float32)
    rows[1::2, 0] = 1
    for row, (true, wrong) in zip(rows[::2], pairs, strict=True):
        row[labels.index(true)] = 0.4 if wrong else 1
        if wrong:
            row[0 if wrong == "_" else labels.index(wrong)] = 0.6
    return np.log(rows), "".join(true for true, _ in pairs)


@pytest.fixture(scope="module")
def automatic():
    return Decoder(LATIN, "auto", sentence_boundaries=False)


@pytest.fixture(scope="module")
def german(automatic):
    return automatic.replace(lm="German")


@pytest.mark.parametrize("language", TEXTS)
def test_auto_finds_the_language_and_mends_its_words(language):
    labels = [*LATIN, *sorted(set(TEXTS[language]) - {*LATIN, "[", "]"})]
    emissions, text = misread(TEXTS[language], labels)
    decoder = Decoder(labels, "auto", sentence_boundaries=False)
    assert decoder.greedy(emissions).text != text == decoder.decode(emissions).text
    assert decoder.for_document([emissions]).language == {"sr": "sh"}.get(language, language)


def test_every_language_is_told_from_its_own_common_words():
    import wordfreq

    assert set(LANGUAGES) == set(wordfreq.available_languages())
    for code in LANGUAGES:
        assert identify_language(" ".join(word_lists.word_list(code, "small", 300))) == code
    assert identify_language("XK-42B 1984 qzv") is None


@pytest.mark.parametrize(
    "text",
    [
        "die Eisenbahnbrückenver[wv]altung",
        "der Herr Wojciechowski",
        "die Sch[lI]acht",
        "GRO[SB]SE STADT",
    ],
)
def test_compounds_names_and_capitals(german, text):
    emissions, true = misread(text)
    assert german.decode(emissions).text == true


def test_lower_case_labels_find_the_words_that_the_list_has_folded():
    labels = ["", " ", *string.ascii_lowercase, *"äöüß"]
    emissions, text = misread("die stra[ßb]e", labels)
    assert Decoder(labels, "de").decode(emissions).text == text


@pytest.mark.parametrize(
    "text",
    [
        "Nr. K4[O0]5-8[I1]0U",
        "Nr. K4[0O]5",
        "2[_ ]x 3.5[0O]",
        "ich [ä_]hm[,_] weiß es in 202[4_]?",
        "das[_,] ist",
    ],
)
def test_codes_fillers_and_punctuation_are_left_to_the_recogniser(text):
    """The first in brackets is here the likelier, by 9 to 1."""
    labels = [*LATIN, "_"]
    emissions, true = misread(text, labels)
    probabilities = np.exp(emissions)
    probabilities[np.isclose(probabilities, 0.4)] = 5.4
    probabilities[:, 0] += probabilities[:, -1]
    found = Decoder(LATIN, "de").decode(np.log(probabilities[:, :-1])).text
    assert found == true.replace("_", "")


def test_a_kindred_language_is_ruled_out(automatic):
    emissions, _ = misread(TEXTS["da"])
    lines = [emissions, misread("Hun kunne ikke finde noget af det, som hendes mand havde købt til hende")[0]]
    assert automatic.replace(lm="sv").for_document(lines).weights == {"sv.bin": 0}
    assert automatic.replace(lm="da").for_document(lines).weights["da.bin"] > 0.5


def test_auto_joins_other_lms_obeys_a_weight_and_is_stored(automatic, german, tmp_path):
    emissions, text = misread(TEXTS["da"])
    both = automatic.replace(lm={"auto": 0.4, "english": 0.1})
    assert both.for_document([emissions]).weights == {"english.arpa.xz": 0.1, "da.bin": 0.4}
    automatic.save(tmp_path / "auto")
    for copy in (Decoder.load(tmp_path / "auto"), pickle.loads(pickle.dumps(automatic))):
        assert copy.decode_batch([emissions, emissions[:4]]) == [
            automatic.decode(m) for m in (emissions, emissions[:4])
        ]
    tuned = tune(automatic, [emissions], [text])
    tuned.save(tmp_path / "tuned")
    loaded = Decoder.load(tmp_path / "tuned")
    assert (loaded.language, loaded.decode(emissions)) == ("da", tuned.decode(emissions))


def test_a_folder_of_mixed_languages_needs_no_flag(tmp_path):
    read = {code: misread(TEXTS[code]) for code in ("da", "de")}
    np.savez(tmp_path / "pages.npz", **{code: emissions for code, (emissions, _) in read.items()})
    (tmp_path / "labels.json").write_text(json.dumps(LATIN))
    documents = list(lmdecode.decode(tmp_path / "pages.npz", labels=tmp_path / "labels.json"))
    assert [(one.language, one.text) for one in documents] == [
        (code, text) for code, (_, text) in read.items()
    ]
    report = lmdecode.explain(tmp_path / "pages.npz", labels=tmp_path / "labels.json")
    authors = [[change.author for change in item.changes] for item in report.items]
    assert authors == [["da.bin"], [None]]


def test_the_handwriting_model_keeps_its_french_lms_for_french_alone():
    recognizer = lmdecode.Recognizer.load("handwriting")
    decoder, labels = recognizer.decoder(), recognizer.labels
    english = misread("My dear friend, we were all very sorry to hear of the death of your son", labels)[0]
    assert list(decoder.for_document([english]).lms) == ["english.arpa.xz", "en.bin"]
    french = decoder.for_document([misread(TEXTS["fr"], labels)[0]])
    assert (french.language, french.describe()) == ("fr", decoder.describe())


def test_a_language_that_was_said_is_not_guessed():
    info = RecognizerInfo(LATIN, language="da")
    assert list(build_decoder(info).for_document([misread("hus")[0]]).lms) == ["da.bin"]
    assert not build_decoder(RecognizerInfo(LATIN, language="cy")).automatic


def test_an_unknown_name_lists_the_languages_without_torch():
    script = """
import sys, lmdecode
try:
    lmdecode.Decoder(["", "a"], "germna")
except lmdecode.InputError as error:
    print(error, "torch" in sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "de (German)" in output and output.endswith("False\n")
    with pytest.raises(InputError, match="name one here"):
        load_lm("auto")


def test_without_wordfreq_only_a_named_language_is_an_error(monkeypatch):
    monkeypatch.setattr(word_lists, "find_spec", lambda name: None)
    assert not build_decoder(RecognizerInfo(LATIN)).automatic
    for name in ("de", "auto"):
        with pytest.raises(MissingExtraError, match=r"\[languages\]"):
            Decoder(LATIN, name)


def test_a_model_is_built_once_and_without_a_cache_too(tmp_path, monkeypatch):
    monkeypatch.setenv("LMDECODE_CACHE", str(tmp_path / "cache"))
    first = load_lm("vi")
    written = first.path.stat().st_mtime_ns
    assert first.path.is_relative_to(tmp_path) and load_lm("Vietnamese").path.stat().st_mtime_ns == written
    monkeypatch.setenv("LMDECODE_CACHE", str(first.path))
    assert "không" in load_lm("vi")
