"""The decoder's arguments and results."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM, tune
from lmdecode.text.direction import reorder
from tests.decoding.oracles import lm_score
from tests.decoding.toys import (
    EXACT,
    LABELS,
    TableLM,
    frames,
    noise,
    sentences,
    spelled,
    train,
    unigrams,
    write_arpa,
)

LN10 = math.log(10)


def test_spans_are_the_frames_of_words_and_tokens():
    decoder, emissions = Decoder(LABELS), frames("_; ␣; a.1/_.9; a; a; b; _; ␣; ␣; c; _; ␣")
    for result in (decoder.decode(emissions), decoder.greedy(emissions), decoder.align(emissions, " AB  c")):
        assert [(w.text, w.start, w.end) for w in result.words] == [("ab", 3, 6), ("c", 9, 10)]
        assert [(t.text, t.start, t.end, t.label) for t in result.tokens] == [
            ("a", 3, 5, 2),
            ("b", 5, 6, 3),
            (" ", 7, 9, 1),
            ("c", 9, 10, 4),
        ]
        assert result.words[0].confidence is None


@pytest.mark.parametrize(
    ("labels", "options", "columns", "text"),
    [
        ({"a": 1, "[PAD]": 2, "|": 0}, {}, [1, 0, 1, 2, 1], "a aa"),
        (["a", "<space>", "|"], {}, [0, 1, 2, 3], "a |"),
        (["<blk>", "<pad>", "a", "<s>", "[UNK]"], {}, [3, 2, 1, 4, 2], "aa"),
        (["-", "a", "_"], {"blank": "-", "boundary": "_"}, [1, 2, 1, 0], "a a"),
        (["a", "b", "*"], {"blank": -1}, [0, 2, 0], "aa"),
        (["", "a", "|"], {"boundary": ""}, [1, 2, 1], "a|a"),
        (["<ctc>", "<", ">", "#", "["], {}, [1, 2, 3, 4], "<>#["),
    ],
)
def test_blanks_boundaries_and_special_tokens(labels, options, columns, text):
    emissions = np.eye(max(len(labels), max(columns) + 1))[columns]
    assert Decoder(labels, **options).decode(emissions).text == text


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["", "<blank>", "a"], {}, "blank="),
        (["", "▁a", "##b"], {}, "boundary="),
        ("abc", {}, "list of strings"),
        ({"": 0, "a": 2}, {}, "each column"),
        (["", 3], {}, "label 1"),
        (LABELS, {"blank": 9}, "blank=9"),
        (LABELS, {"beam_size": 0}, "beam_size"),
        (LABELS, {"beam_threshold": -1}, "beam_threshold"),
        (LABELS, {"label_threshold": math.nan}, "label_threshold"),
        (LABELS, {"word_bonus": math.inf}, "word_bonus"),
        (LABELS, {"direction": "up"}, "direction"),
        (LABELS, {"lm": "missing.arpa"}, "missing.arpa"),
        (LABELS, {"lm": {TableLM({}): "heavy"}}, "weight of TableLM"),
        (LABELS, {"lm": object()}, "not a language model"),
        (LABELS, {"lexicon": ["xyz"]}, "no word"),
    ],
)
def test_bad_arguments_are_named(labels, options, message):
    with pytest.raises(InputError, match=message):
        Decoder(labels, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.decode(np.zeros((2, 9, 5))), "decode_batch"),
        (lambda d: d.decode(noise(0, 30).T), "transpose"),
        (lambda d: d.decode(np.array([["a"] * 5])), "not numbers"),
        (lambda d: d.decode_batch(noise(0, 3)), "use decode"),
        (lambda d: d.decode_batch([noise(0, 3)], [4]), "item 0: its length is 4"),
        (lambda d: d.decode_batch([noise(0, 3)], [1, 2]), "2 lengths for 1"),
        (lambda d: d.decode_batch([noise(0, 3)], context=["a", "b"]), "context has 2"),
        (lambda d: d.decode(noise(0, 3), hotwords={"a": math.nan}), "weight"),
        (lambda d: d.nbest(noise(0, 3), 0), "n is 0"),
        (lambda d: d.align(noise(0, 3), "aaa"), "too long"),
        (lambda d: d.align(noise(0, 9), "ax"), "cannot spell 'x'"),
        (lambda d: d.replace(weights={"other": 1}), "no LM named"),
        (lambda d: Decoder(["a", "b"]).decode(np.eye(2)), "blank="),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(Decoder(LABELS))


def test_replace_shares_the_lms_and_leaves_the_original(words, chars):
    decoder = Decoder(LABELS, [words, words, chars])
    other = decoder.replace(beam_size=3, weights={"chars.arpa": 0.1})
    assert list(other.lms) == ["words.arpa", "words.arpa#2", "chars.arpa"]
    assert other.lms["chars.arpa"] is decoder.lms["chars.arpa"]
    assert (other.beam_size, other.weights["chars.arpa"], decoder.beam_size) == (3, 0.1, 32)
    assert decoder.replace(labels=[*"cba ", ""]).decode(spelled("ab")[:, ::-1]).text == "ab"
    with pytest.raises(AttributeError):
        decoder.beam_size = 2


def test_options_by_item():
    batch = [frames("a.6/b.4")] * 3
    results = Decoder(LABELS, {TableLM({"c b": 0.0, "c a": -5.0}): 1}).decode_batch(
        batch, hotwords=[None, ["b"], []], context=["", None, "c"], confidence=[True, False, False]
    )
    assert [t.text for t in results] == ["a", "b", "b"]
    assert [t.words[0].confidence is None for t in results] == [False, True, True]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_a_line_continues_its_context_and_a_hyphenated_word(words, chars, unit):
    lm = NgramLM(words if unit == "word" else chars)
    decoder = Decoder(LABELS, lm)

    def score(text, context):
        return decoder.decode(spelled(text), context=context).scores[lm.name]

    assert score("ab a", "ca") == pytest.approx(
        lm_score(lm, "ca ab a") - lm_score(lm, "ca", ends=False) - _space(lm, "ca")
    )
    before = lm_score(lm, "b ca", ends=False)
    if unit == "word":  # the context has paid for the likeliest word that begins so
        before = lm_score(lm, "b", ends=False) + lm.score([lm.native.empty_state] * 2, ["ca", "cab"])[0].max()
    assert score("b a", "b ca-") == pytest.approx(lm_score(lm, "b cab a") - before)


def _space(lm, context):
    return lm.score([lm.start(context)], [" "])[0][0] if lm.unit == "char" else 0


def test_without_sentence_boundaries(tmp_path):
    grams = {"<unk>": -3, "<s>": -99, "</s>": -2, "ab": -1}
    lm = write_arpa(tmp_path / "lm.arpa", grams, {"<s> ab": -0.5})
    scores = [
        Decoder(LABELS, lm, sentence_boundaries=on).decode(spelled("ab")).scores["lm.arpa"] for on in (1, 0)
    ]
    assert scores == pytest.approx([-2.5 * LN10, -LN10])


@pytest.mark.parametrize(
    ("vocabulary", "text", "log10"),
    [
        ({"ab": -1, "ba": -2, ",": -0.5}, "Ab, ba", -3.5),
        ({"ab": -1, "ba": -2}, "ab,-ba,", -3),
        ({"ab,": -1, "ba": -2}, "ab, ba", -3),
        ({"a'": -1, "ab": -2}, "a’ab", -3),
        ({"AB": -1, "A'B": -2}, "ab a’b", -3),
        ({"Ab": -1, "ab": -2}, "Ab ab", -3),
    ],
)
def test_text_is_looked_up_as_the_vocabulary_is_written(tmp_path, vocabulary, text, log10):
    labels = ["", *" abA,-’"]
    result = Decoder(labels, unigrams(tmp_path / "lm.arpa", vocabulary, -9), fallback=False).decode(
        spelled(text, labels)
    )
    assert (result.text, result.scores["lm.arpa"]) == (text, pytest.approx((log10 - 1) * LN10))


def test_a_binary_without_its_word_list(data):
    labels = ["", *" 'ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    emissions = np.concatenate([spelled("IT WAS TH", labels), frames("E.4/U.6", labels)])
    listed = NgramLM(data / "kenlm" / "word4.probing.bin")
    bare = data / "kenlm" / "word4.probing-novocab.bin"
    for lm in (NgramLM(bare), NgramLM(bare, vocabulary=listed.words)):
        result = Decoder(labels, lm).decode(emissions)
        assert (result.text, result.scores[lm.name]) == (
            "IT WAS THE",
            pytest.approx(lm_score(listed, "it was the")),
        )


@pytest.mark.parametrize("nemo", [False, True])
def test_a_token_model_scores_the_labels(tmp_path, nemo):
    labels = ["▁a", "▁ab", "bc", "ca", "▁"]
    names = [chr(100 + i) for i in range(5)] if nemo else labels
    path = unigrams(tmp_path / "lm.arpa", dict(zip(names, (-1, -1.5, -0.25, -3, -2), strict=True)))
    emissions = frames("▁a; bc.4/ca.6; ▁; ca; ▁", [*labels, ""])
    result = Decoder(labels, {path: 1}).decode(emissions)
    assert (result.text, result.scores["lm.arpa"]) == ("abc ca", pytest.approx(-7.25 * LN10))


def test_an_ngram_with_subwords_of_its_own(tmp_path):
    lm = NgramLM(train(tmp_path, "sub.arpa", sentences(), order=2, unit="subword", vocabulary_size=12))
    result = Decoder(LABELS, lm).decode(spelled("cab abb a"))
    assert result.scores["sub.arpa"] == pytest.approx(lm_score(lm, "cab abb a"))


def test_hotwords_match_whole_words_in_any_case_beside_punctuation():
    labels = ["", *" ABC,"]
    decoder, emissions = Decoder(labels), frames("A; B.1/C.9; ,; ␣; C; A; B.1/C.9", labels)
    assert decoder.decode(emissions, hotwords=["ab"]).text == "AB, CAC"
    assert decoder.decode(emissions, hotwords={"ab": 1, "cac": -9}).text == "AC, CAB"
    with pytest.warns(UserWarning, match="cannot spell the hotword 'xy'"):
        assert decoder.decode(emissions, hotwords=["xy", "", "Çab"]).text == "AC, Çab"


def test_a_closed_lexicon(toy, tmp_path):
    emissions = frames("a; c.9999/b.0001; ␣; b; a.6/_.4")
    assert Decoder(LABELS, toy, lexicon=["ab", "b"]).decode(emissions).text == "ab b"
    assert Decoder(LABELS, lexicon=["ab", "cab"]).decode(spelled("ab ca")).text == "ab"
    (tmp_path / "lexicon.txt").write_text("\ufeffone a c |\r\n\r\nab b a |\r\n")
    decoder = Decoder(["", "|", *"abc"], toy, lexicon=tmp_path / "lexicon.txt")
    result = decoder.decode(emissions)
    assert [word.text for word in result.words] == result.text.split() == ["one", "ab"]
    assert decoder.greedy(emissions).text == "ac ba"


def test_right_to_left_text_is_searched_in_frame_order_and_read_backwards(tmp_path):
    labels = ["", *" אבג12()"]
    lm = unigrams(tmp_path / "lm.arpa", {"בא": -1, "גג": -1}, -9)
    emissions = np.concatenate([spelled("(12) ", labels), frames("ב.4/ג.6; א", labels)])
    decoder = Decoder(labels, lm, direction="rtl")
    result = decoder.decode(emissions)
    assert result.text == "".join(t.text for t in result.tokens) == "אב (12)"
    assert [(w.start, w.end) for w in result.words] == [(10, 12), (0, 7)]
    assert decoder.decode(emissions, hotwords={"אג": 50}).text == "אג (12)"
    assert decoder.align(emissions, "אב (12)").text == "אב (12)"
    assert reorder("אב New York, 3.5% גא") == "אג New York, 3.5% בא"


def test_a_long_text_is_aligned_in_a_window():
    emissions = np.tile(np.log(np.exp(frames("a; _; b; ␣")) + 1e-3), (3000, 1))
    result = Decoder(LABELS).align(emissions, "ab " * 3000)
    assert [word.start for word in result.words] == list(range(0, 12_000, 4))


def test_a_saved_decoder_can_move(words, chars, tmp_path):
    lm = shutil.copy(words, tmp_path)
    decoder = Decoder(
        LABELS, {lm: 0.3, chars: 0.2}, lexicon=["ab", "a", "cc"], word_bonus=1, **EXACT
    ).replace(beam_size=9)
    decoder.save(tmp_path / "first")
    Decoder.load(tmp_path / "first").save(tmp_path / "first")
    Path(lm).unlink()
    loaded = Decoder.load(shutil.move(tmp_path / "first", tmp_path / "second"))
    assert loaded.nbest(noise(1, 30), 3) == decoder.nbest(noise(1, 30), 3)
    assert loaded.beam_threshold == math.inf


def test_a_failed_save_keeps_the_old_folder(words, tmp_path):
    Decoder(LABELS, words).save(tmp_path / "saved")
    with pytest.raises(InputError, match="has no file"):
        Decoder(LABELS, TableLM({})).save(tmp_path / "saved")
    assert list(Decoder.load(tmp_path / "saved").lms) == ["words.arpa"]
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "upgrade"), ({"lms": [{"ngram": "../x"}]}, "outside"), ({"options": {}}, "damaged")],
)
def test_a_bad_folder_is_named(tmp_path, change, message):
    Decoder(LABELS).save(tmp_path)
    path = tmp_path / "decoder.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"decoder.json.*{message}"):
        Decoder.load(tmp_path)


def test_a_decoder_of_format_1_still_opens():
    decoder = Decoder.load(Path(__file__).parents[1] / "stored" / "decoder-1")
    assert (decoder.weights, decoder.word_bonus, decoder.beam_size) == ({"toy.arpa": 0.75}, -0.5, 12)
    assert decoder.decode(frames("a; b.4/c.6; ␣; c; c")).text == "ab c"


def test_tuning_finds_the_weight_that_fixes_the_errors(toy):
    emissions = [frames(script) for script in ("a; b.02/c.98", "b; ␣; a.1/c.9", "c; _.0001/a.9999")]
    references = ["AB", "b a", "ca"]
    start = Decoder(LABELS, dict.fromkeys(toy, 0.0))
    assert start.decode(emissions[0]).text == "ac"
    tuned = tune(start, emissions, references)
    assert [t.text for t in tuned.decode_batch(emissions)] == ["ab", "b a", "ca"]
    with pytest.raises(InputError, match="2 for 3"):
        tune(start, emissions, references[:2])


def test_ngram_decoding_never_imports_torch(words):
    script = f"""
import sys, numpy, lmdecode
lmdecode.Decoder({LABELS}, {str(words)!r}).decode(numpy.eye(5))
print(sorted({{"torch", "scipy", "transformers"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_hypotheses_rescored_at_other_weights_equal_a_search_at_those(words, chars):
    lms, emissions = {words: 0.5, chars: 0.2, TableLM({"a": -3}): 0.3}, noise(3, 5)
    decoder = Decoder(LABELS, lms, word_bonus=1, token_bonus=0.5, **EXACT)
    changes = {"weights": {"words.arpa": 0.9, "TableLM": 0.1}, "word_bonus": -2, "token_bonus": 1.5}
    (found,) = decoder.hypotheses([emissions], 1000, hotwords={"ab": 6})
    others = decoder.replace(**changes).nbest(emissions, 1000, hotwords={"ab": 6})
    expected = {t.text: t.score for t in others}
    assert {h.transcript.text: h.score_at(**changes) for h in found} == pytest.approx(expected, abs=1e-4)
    best = decoder.decode(emissions, hotwords={"ab": 6})
    assert found[0].word_frames() == [(word.text, (word.start, word.end)) for word in best.words]


def test_rival_texts_are_scored_as_align_scores_them(words):
    decoder, emissions = Decoder(LABELS, words), noise(3, 6)
    scored = decoder.score_texts(emissions, ["ab a", "x", "c", "abcabcabc"])
    assert scored == {text: decoder.align(emissions, text) for text in ("ab a", "c")}


def test_the_bundled_lms_have_names_and_a_file_of_that_name_wins(tmp_path, monkeypatch):
    labels = ["", *" abcdefghijklmnopqrstuvwxyz"]
    emissions = np.concatenate([spelled("dans la mais", labels), frames("o.4/a.6; n", labels)])
    assert Decoder(labels, "French").decode(emissions).text == "dans la maison"
    monkeypatch.chdir(tmp_path)
    unigrams(tmp_path / "french", {"ab": -1})
    assert "ab" in Decoder(labels, "french").lms["french"]
