"""The ONNX back end and `attach`, against RapidOCR itself."""

import json

import numpy as np
import pytest
from rapidocr import RapidOCR

from lmdecode import Decoder, InputError, Recognizer
from lmdecode.compat.rapidocr import attach
from lmdecode.recognizers.defaults import paddle_direction


@pytest.fixture
def engine(rec, det):
    settings = {"Global.use_cls": False, "Det.limit_side_len": 32, "Global.log_level": "error"}
    settings |= {"Det.model_path": str(det), "Rec.model_path": str(rec)}
    return RapidOCR(params=settings | {"EngineConfig.onnxruntime.intra_op_num_threads": 1})


@pytest.mark.parametrize("right", [110, 250])
def test_a_line_gets_rapidocr_s_own_probabilities(rec, engine, printed, right):
    line = printed(["Pay $5 | a_b, 100%"], paper="gold", ink="navy").crop((14, 22, right, 53))
    theirs = engine(line, use_det=False)
    recognizer = Recognizer.load(rec, threads=1)
    [emissions], [ours] = recognizer.emissions(line), recognizer.transcribe(line, greedy=True)
    assert ours.text == theirs.txts[0].strip()
    columns, logprobs = emissions.best()
    firsts = (columns != 0) & (columns != np.roll(columns, 1))
    assert np.exp(logprobs[firsts]).mean() == pytest.approx(theirs.scores[0], abs=0.001)


def test_labels_come_from_a_dictionary_or_the_exported_settings(rec, reader, tmp_path):
    (model := tmp_path / "inference.onnx").write_bytes(rec.read_bytes().replace(b"character", b"something"))
    with pytest.raises(InputError, match=r"does not list its labels; pass .* --dictionary"):
        Recognizer.load(model)
    characters = reader.labels[1:-1]
    (tmp_path / "dict.txt").write_text("\r\n".join(characters), encoding="utf-8-sig")
    assert Recognizer.load(model, dictionary=tmp_path / "dict.txt").labels == reader.labels
    (tmp_path / "all.json").write_text(json.dumps(["blank", *characters, " "]))
    assert Recognizer.load(model, dictionary=tmp_path / "all.json").labels == reader.labels
    (tmp_path / "short.txt").write_text("\n".join(characters[:90]))
    with pytest.raises(InputError, match=r"short.txt: lists 90 labels, but inference.onnx has 18,710"):
        Recognizer.load(model, dictionary=tmp_path / "short.txt")
    rows = "".join(f"  - {json.dumps(char, ensure_ascii=False)}\n" for char in characters)
    (tmp_path / "inference.yml").write_text(f"PostProcess:\n  character_dict:\n{rows}")
    assert Recognizer.load(tmp_path).labels == reader.labels


def test_a_model_for_arabic_reads_from_the_right(reader):
    latin = [chr(code) for code in range(0x21, 0x7F)]
    assert paddle_direction(["", *latin, *map(chr, range(0x621, 0x64B)), " "]) == "rtl"
    assert reader.info.direction == "ltr"


def test_an_attached_engine_gives_its_usual_results(engine, printed, cli, tmp_path):
    page = printed(["hello world", "good morning"])
    (tmp_path / "text.txt").write_text("hello world\ngood morning\nhello again\n")
    assert cli("lm", "train", tmp_path / "text.txt", "--order", 2, "-o", tmp_path / "lm.arpa").status == 0
    before = engine(page, return_word_box=True)
    after = attach(engine, lm=tmp_path / "lm.arpa")(page, return_word_box=True)
    assert after.txts == before.txts == ("hello world", "good morning")
    assert after.scores == pytest.approx(before.scores, abs=0.02)
    assert np.array_equal(after.boxes, before.boxes)
    for ours, theirs in zip(sum(after.word_results, ()), sum(before.word_results, ()), strict=True):
        assert ours[0] == theirs[0]
        assert np.array(ours[2]) == pytest.approx(np.array(theirs[2]), abs=6)


def test_hotwords_reach_the_text_and_the_word_boxes(engine, printed):
    page = printed(["hello world"])
    attach(attach(engine), hotwords={"wor1d": 40}, label_threshold=20, beam_threshold=40)
    result = engine(page, return_word_box=True)
    assert result.txts == ("hello wor1d",)
    assert [word for word, _, _ in result.word_results[0]] == ["hello", "wor1d"]


def test_attach_refuses_what_does_not_fit(engine):
    with pytest.raises(InputError, match="not an engine"):
        attach("engine")
    with pytest.raises(InputError, match="made for other labels"):
        attach(engine, decoder=Decoder(["", "a"]))
