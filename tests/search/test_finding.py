"""What a query finds, and what it does not."""

import string

import pytest

from lmdecode import InputError, KnownText, Place, search
from lmdecode.collection.store import Collection
from lmdecode.text.direction import to_frame_order
from lmdecode.text.known import Status
from tests.search.toys import collect, document, found

MISREAD = [*"M. Ve", {"n": 0.7, "u": 0.3}, *"illo", {"l": 0.6, "t": 0.4}, *" dit"]
SPOKEN = ["", " ", *string.ascii_uppercase, "'"]
BYTES = ["", *(f"<0x{byte:02X}>" for byte in range(0x80, 0x100)), "▁", "▁M", "ller", "u", "▁der"]


def in_bytes(text):
    return [f"<0x{byte:02X}>" for byte in text.encode()]


def test_a_misread_name_is_found_below_the_one_that_was_read_right(page):
    hits = search(page([MISREAD, "rien du tout", "cher Veuillot, merci"]), "Veuillot")
    assert [hit.id for hit in hits] == ["p#2", "p#0"]
    assert 1 > hits[0].probability > hits[1].probability > 0.5
    assert [hit.text[slice(*hit.span)] for hit in hits] == ["Veuillot,", "Venillol"]
    assert (hits[1].start, hits[1].end, hits[1].unit) == (6, 21, "frames")


@pytest.mark.parametrize(
    "query, line",
    [
        ("ELEVE", "un élève"),
        ("Élève", "un eleve"),
        ("e\u0301le\u0300ve", "un élève"),
        ("oeuvre", "l'œuvre"),
        ("œuvre", "les oeuvres, l'oeuvre."),
        ("jean paul", "Jean-Paul"),
        ("Jean-Paul", "Jean Paul"),
        ("aujourd’hui", "aujourd'hui"),
        ('"le  petit chat"', "et le petit, chat dort"),
        ("mais*", "la maisonnette"),
        ("petite mai*", "la petite maison"),
        ("1905", "en 1905."),
        ("a", "il a dit"),
        ("x'; DROP TABLE segments; --", "x DROP TABLE segments"),
    ],
)
def test_case_accents_and_punctuation_are_folded(page, query, line):
    assert found(page(["rien", line]), query) == ["p#1"]


@pytest.mark.parametrize(
    "query, line",
    [
        ("maison", "la raison"),
        ("maison", "les maisons"),
        ("son", "la maison"),
        ("administration", "les administrations"),
        ("1905", "en 1906"),
        ("le petit chat", "le petit chien"),
        ("son*", "la maison"),
    ],
)
def test_another_word_that_was_read_clearly_is_no_hit(page, query, line):
    assert not found(page([line]), query)


def test_a_short_word_that_was_read_clearly_is_likely_however_common(page):
    hits = search(page(["il a de la", "de a de"]), ["a", "de"])
    assert [hit.probability > 0.85 for hit in hits] == [True] * 5


def test_each_occurrence_in_a_line_is_a_hit(page):
    assert sorted(hit.span for hit in search(page(["non non et non"]), "non")) == [(0, 3), (4, 7), (11, 14)]


def test_a_word_or_a_phrase_runs_on_into_the_next_line(page):
    source = page(["la defla-", "gration de la", "poudre noire"])
    [word], [phrase] = search(source, "deflagration"), search(source, "de la poudre")
    assert [(part.id, part.text[slice(*part.span)]) for part in word.parts] == [
        ("p#0", "defla-"),
        ("p#1", "gration"),
    ]
    assert [part.text[slice(*part.span)] for part in phrase.parts] == ["de la", "poudre"]


def test_a_word_at_the_end_of_a_line_is_one_hit(page):
    source = page([[*"la Fadett", {"e": 0.6, "": 0.4}], "e la"])
    assert [hit.continuation for hit in search(source, "Fadette", min_probability=0.001)] == [None]


def test_only_a_hyphenated_word_runs_on_into_the_next_document(tmp_path):
    pages = [
        document(name, [line])
        for name, line in zip("abc", ["la defla-", "gration de", "poudre"], strict=True)
    ]
    source = collect(tmp_path / "c.collection", *pages)
    assert found(source, "deflagration") == ["a#0"]
    assert not found(source, "de poudre")


@pytest.mark.parametrize(
    "query, said",
    [
        ("1905", "IN NINETEEN OH FIVE"),
        ("$5m", "ABOUT FIVE MILLION DOLLARS"),
        ("20%", "UP TWENTY PERCENT"),
        ("21", "DER EINUNDZWANZIG UND DAS IST NICHT"),
    ],
)
def test_a_number_is_found_as_it_was_spoken(page, query, said):
    [hit] = search(page(["NOTHING", said], SPOKEN, frame_rate=50), query)
    assert (hit.id, hit.unit) == ("p#1", "seconds")
    assert hit.start == pytest.approx((said.index(" ") + 1) * 2 / 50)


@pytest.mark.parametrize(
    "labels, line",
    [
        (["", "▁the", "▁Ve", "▁V", "eu", "u", "illot", "s", "▁said"], ["▁the", "▁V", "eu", "illot", "▁said"]),
        (["", "the", "ve", "##uil", "##lot", "##s"], ["the", "ve", "##uil", "##lot", "the"]),
        (["", "the</w>", "ve", "uil", "lot</w>", "s</w>"], ["the</w>", "ve", "uil", "lot</w>", "the</w>"]),
        (["", *"veuilot"], [*"tveuillott"]),
    ],
)
def test_subwords_and_labels_with_no_space(page, labels, line):
    assert found(page([line[:2], line], labels), "Veuillot") == ["p#1"]


def test_a_subword_that_is_a_letter_off_still_ranks(page):
    labels = ["", "▁Ste", "phan", "fan", "▁and", "▁then"]
    [best, *_] = search(page([["▁and", "▁then"], ["▁Ste", "phan"]], labels), "Stefan", min_probability=0)
    assert best.id == "p#1"


def test_characters_that_are_spelled_in_bytes(page):
    source = page([["▁der", "▁M", *in_bytes("Ü"), "ller"], in_bytes("我在北京工作"), in_bytes("南京")], BYTES)
    assert found(source, "müller") == found(source, "Muller") == ["p#0"]
    assert found(source, "北京") == ["p#1"]


@pytest.mark.parametrize(
    "line, query, absent",
    [
        ("我在北京用Python工作", "北京", "京北"),
        ("我在北京用Python工作", "python", "北用"),
        ("ภาษาไทยง่าย", "ไทย", "ทไย"),
        ("서울에서 왔다", "서울", "울에"),
        ("किताब कल", "किताब", "कताब"),
    ],
)
def test_other_scripts(page, line, query, absent):
    source = page([line], ["", " ", *sorted(set(line) - {" "})])
    assert found(source, query) == ["p#0"]
    assert not found(source, absent)


@pytest.mark.parametrize("query", ["שלום", "שָׁלוֹם", "של*", "שלום עולם", "עולם 1948"])
def test_right_to_left_lines(page, query):
    line = "אמר שלום עולם 1948"
    source = page(
        [to_frame_order(line), "םולש"[::-1] + "א"], ["", " ", *sorted(set(line) - {" "})], direction="rtl"
    )
    [hit] = search(source, query)
    assert hit.id == "p#0"
    assert hit.text[slice(*hit.span)].startswith(query[0])


def test_a_right_to_left_word_that_is_hyphenated(page):
    lines = ["אמר ירוש-", "לים עולם"]
    source = page(
        [*map(to_frame_order, lines)], ["", " ", *sorted(set("".join(lines)) - {" "})], direction="rtl"
    )
    [hit] = search(source, "ירושלים")
    assert [part.text[slice(*part.span)] for part in hit.parts] == ["ירוש-", "לים"]


def test_documents_of_different_recognisers_are_searched_together(tmp_path):
    greek = document("g", ["ο Σωκράτης"], ["", " ", *"οΣωκράτης"])
    source = collect(tmp_path / "c.collection", document("p", ["Socrate"]), greek)
    assert [hit.id for hit in search(source, ["ΣΩΚΡΑΤΗΣ", "socrate"])] == ["g#0", "p#0"]


def correct(source, line, text, status=Status.ACCEPTED, confirmed=()):
    with Collection(source) as collection:
        collection.correct(Place("p", str(line)), text and KnownText(text, status, confirmed))


def test_an_accepted_line_is_searched_by_its_text(page):
    source = page(["cher Veuillot, merci", "Veuillot"])
    correct(source, 0, "cher Þórðarson, merci")
    assert found(source, "Veuillot", min_probability=0) == ["p#1"]
    for query in ["þorðarson", "cher Þór*"]:
        [hit] = search(source, query)
        assert (hit.id, hit.probability, hit.span[1]) == ("p#0", 1, 15)
    assert [hit.probability for hit in search(source, "merci")] == [1]
    correct(source, 0, None)
    assert found(source, "Veuillot") == ["p#0", "p#1"]


def test_in_an_edited_line_only_the_confirmed_words_are_certain(page):
    source = page([[*"cher Paul et ", *MISREAD]])
    correct(source, 0, "cher Raoul et M. Venillol dit", Status.EDITED, confirmed=(1,))
    assert not found(source, "Paul")
    assert [hit.probability for hit in search(source, "Raoul")] == [1]
    assert [hit.probability < 1 for hit in search(source, ["Veuillot", "cher"])] == [True, True]


def test_a_hyphenated_word_in_accepted_lines(page):
    source = page(["la defla-", "gration de"])
    correct(source, 0, "la défla-")
    assert [hit.probability < 1 for hit in search(source, "déflagration")] == [True]
    correct(source, 1, "gration de")
    [hit] = search(source, "déflagration")
    assert (hit.probability, [part.span for part in hit.parts]) == (1, [(3, 9), (0, 7)])
    correct(source, 0, "la migra-")
    correct(source, 1, None)
    assert not found(source, "déflagration")


@pytest.mark.parametrize(
    "query, cause",
    [
        ("", "empty"),
        (" \t", "empty"),
        ([], "no query"),
        ("*", "no letter"),
        ("?!", "no letter"),
        ("a" * 201, "at most 200"),
        ("ma*son", "before its end"),
        ("Ελλάδα", "cannot spell.*'Ε'"),
        ("caf\udce9", "Unicode"),
        ([3], "is text"),
    ],
)
def test_a_bad_query_gets_its_cause(page, query, cause):
    with pytest.raises(InputError, match=cause):
        search(page(["rien"]), query)


def test_one_query_that_cannot_be_spelled_does_not_stop_the_others(page, caplog):
    assert found(page(["rien"]), ["Ελλάδα", "rien"]) == ["p#0"]
    assert "cannot spell the query 'Ελλάδα'" in caplog.text


def test_the_longest_query_and_an_empty_line(page):
    phrase = " ".join(["abcdefghi"] * 20)
    assert found(page(["", phrase, ""]), phrase) == ["p#1"]
