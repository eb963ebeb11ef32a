"""The decoder on labels that split characters, order marks freely or fold case in their own way."""

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM, tune
from lmdecode.decoding.fitting.calibrating import fit_calibration
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import GPT2, ICEFALL
from lmdecode.text.forms import composed, decomposed
from tests.decoding.oracles import enumerate_texts, lm_score
from tests.decoding.toys import EXACT, Wrapped, noise, train

PLAIN = {"word_bonus": 0, "token_bonus": 0}


def said(labels, script):
    """A frame is a label, or a mapping from labels to probabilities. A blank, column 0, follows each."""
    rows = np.full((2 * len(script), len(labels)), 1e-7, np.float32)
    rows[1::2, 0] = 1
    for row, frame in zip(rows[::2], script, strict=True):
        for label, probability in (frame if isinstance(frame, dict) else {frame: 1}).items():
            row[labels.index(label)] = probability
    return np.log(rows / rows.sum(1, keepdims=True))


def in_python(lm):
    wrapped = Wrapped(lm)
    wrapped.vocabulary = lm.vocabulary
    return wrapped


def in_table(table):
    characters = {byte: char for char, byte in table.items()}
    return lambda data: "".join(characters[byte] for byte in data)


def in_fallback(data):
    return f"<0x{data[0]:02X}>" if len(data) == 1 else data.decode().replace(" ", "▁")


BYTE_FORMS = {"fallback": in_fallback, "gpt2": in_table(GPT2), "icefall": in_table(ICEFALL)}
every_form = pytest.mark.parametrize("write", BYTE_FORMS.values(), ids=BYTE_FORMS)


def byte_labels(write):
    return ["<blk>", *(write(bytes([byte])) for byte in range(256)), write(b" the")]


def bytewise(write, *parts):
    """A part is a text, or two texts of equal length of which the recogniser prefers the first."""
    script = []
    for part in parts:
        wrong, right = (text.encode() for text in (part if isinstance(part, tuple) else (part, part)))
        for a, b in zip(wrong, right, strict=True):
            script.append(write(bytes([a])) if a == b else {write(bytes([a])): 0.6, write(bytes([b])): 0.4})
    return said(byte_labels(write), script)


def test_the_tables_are_those_of_their_makers():
    from tokenizers.pre_tokenizers import ByteLevel

    text = "".join(map(chr, range(0x900)))
    ((expected, _),) = ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str(text)
    assert in_table(GPT2)(text.encode()) == expected
    assert in_table(ICEFALL)(bytes([0, 31, 127, 145, 156, 164, 217, 255])) == "ĀğĠĴŁŊƀƦ"


@every_form
def test_bytes_become_characters(write):
    decoder, emissions = Decoder(byte_labels(write)), bytewise(write, "ça 𠮷田 ধন্য")
    for result in (decoder.decode(emissions, confidence=True), decoder.greedy(emissions)):
        assert result.text == "".join(token.text for token in result.tokens) == "ça 𠮷田 ধন্য"
    stream = decoder.stream()
    settled = [word.text for frame in emissions for word in stream.push(frame[None])[0]]
    assert "".join(settled) == "ça𠮷田"
    assert decoder.align(emissions, "ça 𠮷田 ধন্য").tokens == result.tokens


def test_bytes_that_make_no_character_are_replaced_as_python_does():
    data = b"\xe4\xb8 \x80a\xed\xa0\x80\xf4\x90\xc0\xe0\x9f\xf0\x9f\x98"
    labels = byte_labels(in_fallback)
    result = Decoder(labels).decode(said(labels, [in_fallback(bytes([byte])) for byte in data]))
    assert result.text == "".join(token.text for token in result.tokens) == data.decode(errors="replace")


@pytest.mark.parametrize("labels", [["▁Ġ", "Ġi", *(f"▁ħ{c}" for c in "abcdefghijkl")], ["žš", "ža", "č"]])
def test_latin_subwords_are_not_taken_for_bytes(labels):
    assert [piece.text for piece in Alphabet(labels).pieces[:-1]] == [label.lstrip("▁") for label in labels]


@every_form
@pytest.mark.parametrize("unit", ["word", "char"])
def test_lms_hotwords_and_lexicons_read_the_characters(tmp_path, write, unit):
    labels, emissions = byte_labels(write), bytewise(write, "Он ", ("пил", "пел"), " 한국", ("아", "어"))
    lm = train(tmp_path, "lm.arpa", ["он пел 한국어"] * 5, unit=unit, order=3)
    assert Decoder(labels).decode(emissions).text == "Он пил 한국아"
    assert Decoder(labels, {lm: 0.5}).decode(emissions).text == "Он пел 한국어"
    assert Decoder(labels).decode(emissions, hotwords=["пел", "한국어"]).text == "Он пел 한국어"
    assert Decoder(labels, lexicon=["Он", "пел", "한국어"]).decode(emissions).text == "Он пел 한국어"


SPELLINGS = {
    # The labels, what each writes, the characters that they can make, and words for the LMs.
    "fallback": (["▁", "<0xD0>", "<0xB4>", "<0xB0>", "да"], [b" ", b"\xd0", b"\xb4", b"\xb0", "да"], "да"),
    "gpt2": (["ĠÐ", "Ð", "´", "°", "Ð´Ð°"], [b" \xd0", b"\xd0", b"\xb4", b"\xb0", "да"], "да"),
    "icefall": (["▁Ŷ", "Ŷ", "Ś", "Ŗ", "ŶŚŶŖ"], [b" \xd0", b"\xd0", b"\xb4", b"\xb0", "да"], "да"),
    "marks": (2 * [[" ", "e", "ê", "\u0302", "\u0323"]] + ["eêẹệ"]),
    "jamo": (2 * [[" ", "\u1100", "\u1161", "\u11ab", "가"]] + ["가간"]),
    "two-part vowel": (2 * [[" ", "க", "\u0bc6", "\u0bbe", "\u0bca"]] + ["க\u0bc6\u0bbe\u0bca"]),
}


@pytest.mark.parametrize("kind", SPELLINGS)
@pytest.mark.parametrize("seed", range(2))
def test_any_spelling_scores_as_brute_force_over_whole_characters(tmp_path, kind, seed):
    labels, written, letters = SPELLINGS[kind]
    written = [b"", *(text if isinstance(text, bytes) else text.encode() for text in written)]
    a, b = letters[0], letters[-1]
    lines = [f"{a} {a}{b}", f"{a}{b} {a}", " ".join(a + letter for letter in letters), a + b]
    lms = {train(tmp_path, f"{u}.arpa", lines, unit=u, order=2): 0.5 for u in ("word", "char")}
    emissions = noise(seed, 5, 6)
    acoustic = enumerate_texts(
        emissions, lambda path: b"".join(written[i] for i in path).decode(errors="replace")
    )

    whole = ["", " ", *letters]
    judge, hotwords = Decoder(whole, lms, **PLAIN), {a + b: 1.5}
    found = Decoder(["", *labels], lms, **PLAIN, **EXACT).nbest(emissions, len(acoustic), hotwords=hotwords)
    assert {t.text: t.scores["acoustic"] for t in found} == pytest.approx(acoustic, abs=1e-3)
    judged = [t for t in found if t.text and set(composed(t.text)) <= {*whole}]
    assert len(judged) > 8
    for transcript in judged[:40]:
        text = composed(transcript.text)
        expected = judge.align(said(whole, list(text)), text, hotwords=hotwords)
        gain = expected.score - expected.scores["acoustic"]
        assert transcript.score == pytest.approx(acoustic[transcript.text] + gain, abs=1e-3), ascii(text)


DAGESH, PATAH = "\u05bc", "\u05b7"


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("typed", [DAGESH + PATAH, PATAH + DAGESH])
@pytest.mark.parametrize("emitted", [DAGESH + PATAH, PATAH + DAGESH])
def test_the_order_of_marks_does_not_matter(tmp_path, unit, typed, emitted):
    lm = train(tmp_path, "lm.arpa", [f"הב{typed}ת"] * 20 + [f"הכ{PATAH}ת"], unit=unit, order=4)
    labels = ["", " ", *"הבכת", DAGESH, PATAH]
    emissions, expected = said(labels, ["ה", {"כ": 0.6, "ב": 0.4}, *emitted, "ת"]), f"הב{emitted}ת"
    assert Decoder(labels, {lm: 0.5}).decode(emissions).text == expected
    assert Decoder(labels).decode(emissions, hotwords=[f"הב{typed}ת"]).text == expected
    assert Decoder(labels, lexicon=[f"הב{typed}ת"]).decode(emissions).text == expected


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [("좋은 아침", "\u11c2", "\u11ba"), ("বোন কোথায়", "\u09be", "\u09d7"), ("أَنَا", "\u0654", "\u0655")],
)
def test_a_character_lm_of_composed_text_reads_its_parts(tmp_path, text, right, wrong, wrap):
    text = composed(text)
    lm = NgramLM(train(tmp_path, "lm.arpa", [text] * 10, unit="char", order=3))
    parts = decomposed(text)
    labels = ["", wrong, *sorted(set(parts))]
    emissions = said(labels, [{wrong: 0.6, right: 0.4} if char == right else char for char in parts])
    result = Decoder(labels, {in_python(lm) if wrap else lm: 0.5}).decode(emissions)
    assert composed(result.text) == text
    assert list(result.scores.values())[1] == pytest.approx(lm_score(lm, text), abs=1e-3)


def test_an_initial_jamo_is_not_pruned_as_an_unknown_character(tmp_path):
    lm = train(tmp_path, "lm.arpa", ["좋은 아침"] * 10, unit="char", order=3)
    parts = decomposed("좋은 아침")
    labels = ["", *sorted(set(parts))]
    emissions = said(labels, [{char: 0.9, "": 0.1} for char in parts])
    assert Decoder(labels, {lm: 1}, beam_threshold=3, **PLAIN).decode(emissions).text == parts


@every_form
def test_a_word_lm_of_an_unspaced_script_reads_bytes(tmp_path, write):
    lm = train(tmp_path, "lm.arpa", ["橋 を 渡る", "箸 を 使う"] * 5, order=3)
    decoder, emissions = Decoder(byte_labels(write), {lm: 1}), bytewise(write, ("箸", "橋"), "を渡る")
    result = decoder.decode(emissions)
    assert result.text == "".join(word.text for word in result.words) == "橋を渡る"
    assert result.scores["lm.arpa"] > -3


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("ends", [True, False])
def test_an_lm_in_python_sees_whole_characters(tmp_path, unit, ends):
    lm = NgramLM(train(tmp_path, "lm.arpa", ["он пел 한국어"] * 5, unit=unit, order=3))
    decoder = Decoder(byte_labels(in_fallback), {in_python(lm): 0.5}, sentence_boundaries=ends)
    result = decoder.decode(bytewise(in_fallback, "он ", ("пил", "пел"), " 한국", ("아", "어")))
    assert result.text == "он пел 한국어"
    assert list(result.scores.values())[1] == pytest.approx(lm_score(lm, result.text, ends=ends), abs=1e-3)


def test_lm_text_is_written_for_turkish_and_for_byte_labels(tmp_path):
    turkish = train(tmp_path, "tr.arpa", ["Işık İki"], labels=["", " ", *"ıişk"])
    in_bytes = train(tmp_path, "bytes.arpa", ["The Ёж, 邝!"], labels=byte_labels(in_fallback))
    mixed = train(tmp_path, "forms.arpa", ["việt", decomposed("việt")])
    found = [{word for word in NgramLM(path).words if word[0] != "<"} for path in (turkish, in_bytes, mixed)]
    assert found == [{"ışık", "iki"}, {"the", "ёж", "邝"}, {"việt"}]
    assert decomposed("việt") in NgramLM(mixed)


@pytest.mark.parametrize("form", [composed, decomposed])
@pytest.mark.parametrize("unit", ["word", "char"])
def test_azerbaijani_capitals_meet_a_lower_case_lm(tmp_path, form, unit):
    lm = train(tmp_path, "lm.arpa", ["işıq yandı"] * 10, unit=unit, order=3)
    labels = ["", *sorted(set(form("İŞIQ YANDE")))]
    script = [*form("İŞ"), {"E": 0.6, "I": 0.4}, *"Q YAND", {"E": 0.6, "I": 0.4}]
    result = Decoder(labels, lm).decode(said(labels, script))
    assert composed(result.text) == "İŞIQ YANDI"
    assert result.scores["lm.arpa"] > -3


@pytest.mark.parametrize(
    ("extra", "hotword", "expected"),
    [("", "IRMAK", "ırmak"), ("", "İRMAK", "irmak"), ("ñ", "Irmak", "irmak")],
)
def test_a_capital_i_in_a_hotword(extra, hotword, expected):
    labels = ["", " ", *"aeıikmr", *extra]
    emissions = said(labels, [{"e": 0.5, "i": 0.3, "ı": 0.2}, *"rmak"])
    result = Decoder(labels).decode(emissions, hotwords=[hotword])
    assert ("".join(token.text for token in result.tokens), result.text) == (expected, hotword)


@pytest.mark.parametrize(
    ("script", "hotword", "earned"),
    [
        (["▁", "こ", "の", "▁PC", "で"], "PC", 1),
        (["こ", "の", "PC", "で"], "pc", 1),
        (["▁PC", "S"], "PC", 0),
        (["▁東", "▁京", "▁へ"], "東京", 1),
        (["東", "京", "▁PC"], "東 京PC", 1),
        (["▁ไป", "▁เชียง", "▁ใหม่"], "เชียงใหม่", 1),
        (["▁서울", "에서"], "서울", 1),
        (["▁PC", "를"], "PC", 1),
        (["▁서울"], "서우", 0),
        (["▁동", "서울"], "서울", 0),
    ],
)
def test_where_a_hotword_may_begin_and_end(script, hotword, earned):
    labels = ["", "▁OK", *dict.fromkeys(script)]
    result = Decoder(labels, **PLAIN).decode(said(labels, script), hotwords={hotword: 1})
    assert result.score - result.scores["acoustic"] == pytest.approx(earned, abs=1e-5)


def test_a_lexicon_is_spelled_as_the_labels_can_and_says_what_they_cannot(tmp_path):
    labels = ["", " ", *"l'eaucfstr"]
    (tmp_path / "words.txt").write_text("l’eau 12\nCafé 7\nstraße 1\nчай 3\n", "utf-8")
    with pytest.warns(UserWarning, match="cannot spell 1 of its 4 words.*'чай'"):
        decoder = Decoder(labels, lexicon=tmp_path / "words.txt")
    assert decoder.decode(said(labels, "l'eau cafe strasse")).text == "l'eau cafe strasse"


@pytest.mark.parametrize("delimiter", [[], ["|"]])
def test_a_model_of_phonemes_scores_the_labels(tmp_path, delimiter):
    line = ["sil", "tʃ", "aɪ", *delimiter, "n", "ə"]
    lm = train(tmp_path, "lm.arpa", [" ".join(line)] * 10 + ["dʒ ə"], order=3)
    labels = ["", "dʒ", *line]
    result = Decoder(labels, lm).decode(
        said(labels, [{"dʒ": 0.6, "tʃ": 0.4} if p == "tʃ" else p for p in line])
    )
    assert [labels[token.label] for token in result.tokens] == line
    assert result.scores["lm.arpa"] > -2


def test_a_few_english_words_among_many_kanji_make_a_word_lm(tmp_path):
    kanji = " ".join(map(chr, range(0x4E00, 0x4F00)))
    assert NgramLM(train(tmp_path, "mixed.arpa", [kanji, "OK GOOGLE"], order=2)).unit == "word"
    assert NgramLM(train(tmp_path, "plain.arpa", [kanji, "O K"], order=2)).unit == "char"


def test_special_labels_can_be_kept():
    labels = ["<pad>", "|", "a", "<laugh>", "⁇", "<unk>"]
    alphabet = Alphabet(labels, literal=["<laugh>", "⁇"])
    assert (alphabet.write([2, 1, 3, 5, 4])[0], alphabet.characters) == ("a <laugh>⁇", "a")


def test_a_string_in_a_lexicon_is_one_spelling():
    labels = ["", " ", *"kat"]
    assert Decoder(labels, lexicon={"cat": "k a t"}).decode(said(labels, "kat")).text == "cat"


@pytest.mark.parametrize("lexicon", [{"cat": 12}, {"cat": None}, ["cat", 12], {12: []}])
def test_a_lexicon_of_other_things_is_refused(lexicon):
    with pytest.raises(InputError, match="the lexicon"):
        Decoder(["", *"cat"], lexicon=lexicon)


@every_form
@pytest.mark.parametrize("words", ["ฉัน กิน ข้าว ที่ บ้าน", "ខ្ញុំ ស្រឡាញ់ ភាសា", "東京 で iPhone を 3 台 買っ た"])
def test_breaks_between_bytes_that_do_not_show_their_script(tmp_path, write, words):
    lm, emissions = train(tmp_path, "lm.arpa", [words] * 5, order=3), bytewise(write, words.replace(" ", ""))
    for options in ({"lm": lm}, {"lexicon": words.split()}):
        result = Decoder(byte_labels(write), **options).decode(emissions)
        assert result.text == words.replace(" ", "")
        assert [word.text for word in result.words] == words.split()


def test_hindi_in_bytes_keeps_its_words_whole(tmp_path):
    lm = train(tmp_path, "lm.arpa", ["राम घर"] * 5, order=2)
    result = Decoder(byte_labels(in_fallback), {lm: 0.1}).decode(bytewise(in_fallback, "रामघर"))
    assert [word.text for word in result.words] == ["रामघर"]


def test_confidences_are_fitted_to_references_without_spaces():
    labels = ["", *"小猫描睡"]
    decoder = Decoder(labels)
    found = decoder.hypotheses([said(labels, ["小", {"描": 0.6, "猫": 0.4}, "睡"])] * 20, 1, confidence=True)
    fitted = fit_calibration(decoder, [best for best, *_ in found], ["小猫睡"] * 20, False)
    words = (
        decoder.replace(calibration=fitted)
        .decode(said(labels, ["小", {"描": 0.6, "猫": 0.4}]), confidence=True)
        .words
    )
    assert words[0].confidence > 0.9 and words[1].confidence < 0.2


def test_a_word_lm_that_lacks_the_hindi_words_stands_down(tmp_path):
    letters = "कखगघचछजझटठ"
    text = " ".join(f"{a}ा{b}ी" for a in letters for b in letters[:5])
    lm = train(tmp_path, "lm.arpa", [" ".join(f"{a}ी{a}ा" for a in letters)] * 5, order=2)
    labels = ["", *sorted(set(text))]
    assert Decoder(labels, lm).for_document([said(labels, text)]).weights == {"lm.arpa": 0}


@pytest.mark.parametrize(("text", "reference"), [("ışık için", "IŞIK İÇİN"), ("IŞIK İÇİN", "ışık için")])
def test_tuning_folds_turkish_case_on_both_sides(caplog, text, reference):
    labels = ["", *sorted(set(text))]
    with caplog.at_level("INFO", "lmdecode"):
        tune(Decoder(labels), [said(labels, text)], [reference])
    assert "WER 0.00%" in caplog.text


@pytest.mark.parametrize(("metric", "noticed"), [("wer", True), ("cer", False)])
def test_tuning_words_that_are_not_parted_gets_a_notice(caplog, metric, noticed):
    labels = ["", *(text := "今天的气候非常好啊")]
    tune(Decoder(labels), [said(labels, text)], [text], metric=metric)
    assert ('use the metric "cer"' in caplog.text) == noticed


def test_a_string_is_one_text_to_score_and_a_pair_is_no_hotword():
    labels = ["", *"cat"]
    assert list(Decoder(labels).score_texts(said(labels, "cat"), "cat")) == ["cat"]
    with pytest.raises(InputError, match="give weights in a mapping"):
        Decoder(labels).decode(said(labels, "cat"), hotwords=[["cat", 3]])
