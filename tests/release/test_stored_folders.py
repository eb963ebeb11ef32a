"""Folders that release 0.1.0 saved open whole, and give the results that it gave."""

import json
import shutil
from pathlib import Path

import pytest

from lmdecode import Decoder, Recognizer, read_utterances
from lmdecode.training.lm.classifier import Classifier

STORED = Path(__file__).parents[1] / "stored"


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
