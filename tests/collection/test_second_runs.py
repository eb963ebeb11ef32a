"""What a second run does to a collection, or to a file of results."""

from pathlib import Path

import numpy as np
import pytest

import lmdecode
from lmdecode import InputError, KnownText
from lmdecode.collection.store import Collection
from lmdecode.text.known import Status

LABELS = ["", " ", "-", *"abcdefghijklmnopqrstuvwxyz"]
NAME = "c.collection"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spelt(text):
    return np.eye(len(LABELS), dtype=np.float32)[[n for letter in text for n in (LABELS.index(letter), 0)]]


def decode(*inputs, output=NAME, **options):
    return lmdecode.decode(inputs, labels=LABELS, output=output, **options)


def correct(name, text):
    with Collection(NAME) as collection:
        collection.correct(collection.document(name).segments[0].place, KnownText(text, Status.ACCEPTED))


def texts(path=NAME):
    with Collection(path) as collection:
        return {document.id: document.text for document in collection.documents()}


def test_ground_truth_stays_when_the_input_comes_again_without_it():
    np.save("a", spelt("helo"))
    Path("m.tsv").write_text("path\ttext\na.npy\thello\n")
    decode("m.tsv")
    decode("a.npy")
    assert [line.text for line in lmdecode.read_utterances(NAME)] == ["hello"]


def test_a_correction_never_lands_on_other_words():
    np.save("a", spelt("pay ten pounds to john"))
    decode("a.npy")
    correct("a", "Pay ten pounds to John.")
    np.save("a", spelt("pay six pounds to mary"))
    decode("a.npy")
    expected = {"a~1": "Pay ten pounds to John.", "a": "pay six pounds to mary"}
    assert texts() == expected
    lmdecode.decode(NAME, output=NAME, word_bonus=1)
    assert texts() == expected


def test_a_renamed_input_and_archives_in_another_order_are_not_added_again():
    Path("in/x").mkdir(parents=True)
    np.save("in/x/a", spelt("helo"))
    np.savez("one", key=spelt("one"))
    np.savez("two", key=spelt("two"))
    decode("in", "one.npz", "two.npz")
    correct("x/a", "hello")
    Path("in/x").rename("in/y")
    assert decode("in", "two.npz", "one.npz") == []
    assert texts() == {"x/a": "hello", "key": "one", "two/key": "two"}


def test_decoding_again_in_place_lasts_and_a_copy_gets_later_corrections():
    np.save("a", spelt("helo"))
    decode("a.npy")
    lmdecode.decode(NAME, output=NAME, sentence_case=True)
    assert (decode("a.npy"), texts()) == ([], {"a": "Helo"})
    lmdecode.decode(NAME, output="copy.collection")
    correct("a", "hello")
    lmdecode.decode(NAME, output="copy.collection")
    assert texts("copy.collection") == {"a": "hello"}


def test_the_results_of_an_archive_that_now_fails_are_kept():
    np.savez("set", x=spelt("- yes"))
    np.save("b", spelt("b"))
    decode("set.npz", "b.npy", output="out.txt")
    Path("set.npz").write_text("damaged")
    with pytest.raises(InputError, match="1 of 2"):
        decode("set.npz", "b.npy", output="out.txt")
    assert Path("out.txt.bak").read_text() == "x\t- yes\nb\tb\n"
