"""What users stored with a release opens whole, and gives the results that it gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lmdecode
from lmdecode import Decoder, Recognizer, pretrained, read_page, read_utterances
from lmdecode.training.lm.classifier import Classifier
from tests.release.stored_inputs import STORED, make_inputs


def decoded(cli, *options):
    outcome = cli("decode", STORED / "emissions-1", "--format", "jsonl", *options)
    line, page = map(json.loads, outcome.out.splitlines())
    return [line, *page["lines"]], page["words"]


def test_emissions(cli):
    lines, words = decoded(cli, "--greedy")
    assert [(line["id"], line["text"], line["score"]) for line in lines] == [
        ("line", "hat eth", -0.0276),
        ("page#a", "hat eth", -0.0276),
        ("page#b", "hat", -0.002),
    ]
    assert [(word["start"], word["end"]) for word in words] == [(8, 42), (50, 79), (8, 42)]
    assert [line.text for line in read_utterances(STORED / "emissions-1")] == ["hat the", "hat the", None]


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_decoder_with_a_binary_ngram_and_a_neural_lm(cli, tmp_path, saved_again):
    folder = shutil.copytree(STORED / "decoder-1-fused", tmp_path / "decoder")
    decoder = Decoder.load(folder)
    assert decoder.weights == {"words.bin": 0.6, "neural-lm": 0.3}
    assert (decoder.word_bonus, decoder.token_bonus, decoder.sentence_boundaries) == (0.5, 0, False)
    if saved_again:
        decoder.save(folder)
    lines, _ = decoded(cli, "--decoder", folder)
    assert [line["text"] for line in lines] == ["hat eth", "hat eth", "hat"]
    # A known word scores as it did. The cost of an unknown one is the search's to improve.
    assert lines[2]["score"] == pytest.approx(-6.5215, abs=0.02)


def test_a_recogniser():
    [line] = Recognizer.load(STORED / "recognizer").transcribe(STORED / "recognizer/line.png", greedy=True)
    assert (line.text, line.score) == ("hat eth", pytest.approx(-0.02756, abs=1e-4))


def test_a_classifier():
    found = Classifier.load(STORED / "classifier").classify(["a dog saw Paris", "my aunt liked the boat"])
    assert found == [
        ("animal", pytest.approx(0.50822, abs=1e-4)),
        ("person", pytest.approx(0.51875, abs=1e-4)),
    ]


def test_emissions_of_version_2(cli):
    outcome = cli("decode", STORED / "emissions-2", "--greedy", "--format", "ctm")
    assert outcome.out == "call 1 3.000 0.060 bb\ncall 2 1.500 0.020 a\ncall 2 1.540 0.020 b\n"
    call, blank = lmdecode.decode(STORED / "emissions-2", greedy=True)
    assert [(part.id, part.place.part, part.channel) for part in call.segments] == [
        ("call#1-channel1", "1", 1),
        ("call#2-channel0", "2", 0),
    ]
    assert (call.context, call.reference, blank.segments) == ("ab", "a b bb", [])


def test_an_adapted_recogniser():
    recognizer = Recognizer.load(STORED / "adapted-1")
    assert recognizer.decoder().weights == {"collection-chars.bin": 0.8}
    assert recognizer.transcribe(STORED / "recognizer/line.png")[0].text == "hat eth"


def test_a_named_recogniser():
    recognizer = Recognizer.load(STORED / "named-1/model")
    assert recognizer.decoder().weights == {"collection-words.bin": 0.5}
    sweep = np.sin(np.arange(3200) ** 2 / 5000).astype(np.float32)
    assert recognizer.transcribe((sweep, 16000), greedy=True)[0].text == "a ae ha"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The folder in which the stored journals and corrections were made."""
    monkeypatch.chdir(tmp_path)
    make_inputs(tmp_path)
    shutil.copytree(STORED / "journals-1", "out")
    shutil.copy(STORED / "corrections-1.jsonl", "out")
    for path in Path("out").rglob("*"):
        if path.is_file() and path.suffix != ".npz":
            path.write_text(path.read_text().replace("/project", tmp_path.as_posix()))


def test_corrections(cli, project):
    assert cli("correct", "out/corrections-1.jsonl").status == 0
    assert read_page("lines/sheet.xml").lines[0].text == "hat thee"
    assert json.loads(cli("score", "out/corrections-1.jsonl", "out/out.tsv", "--json").out)["wer"] == 0.5


@pytest.mark.parametrize("output", [["out/out.tsv", "--emissions", "out/emissions"], ["out/texts/"]])
def test_a_run_with_a_journal_of_version_1_resumes(cli, project, output):
    command = "transcribe", "lines", "--model", "model", "--resume", "-o", *output
    assert "made with another --hotwords" in cli(*command).err
    for skipped in (3, 4):
        outcome = cli(*command, "--hotwords", "hotwords.txt")
        assert (outcome.status, f"skipped {skipped} " in outcome.err) == (0, True)
    assert json.loads(cli("score", output[0], output[0], "--json").out)["utterances"] == 4

    Path("lines/large.pgm").write_bytes(Path("lines/last.pgm").read_bytes())
    assert "large.pgm" in cli(*command, "--hotwords", "hotwords.txt").err


def test_so_does_a_run_of_decode_and_its_file_is_known_for_ours(cli, project):
    command = "decode", "set.npz", "--labels", "labels.json", "-o", "out/set.jsonl"
    assert "skipped 2 " in cli(*command, "--resume").err
    assert cli(*command, "--greedy").status == 0
    assert [json.loads(row)["text"] for row in Path("out/set.jsonl").read_text().splitlines()] == [
        "a b",
        "bb",
        "a",
    ]
    assert not list(Path("out").glob("*.bak"))


def test_a_run_that_took_the_default_recogniser_resumes_with_that(cli, project, monkeypatch):
    monkeypatch.setitem(pretrained.BUNDLED_MODELS, "older", STORED / "recognizer")
    monkeypatch.setitem(pretrained.DEFAULT_MODELS, "image", "older")
    assert cli("transcribe", "lines/first.pgm", "-o", "new.tsv").status == 0
    monkeypatch.setitem(pretrained.DEFAULT_MODELS, "image", "newer")
    assert "recogniser: older" in cli("transcribe", "lines", "-o", "new.tsv", "--resume").err
