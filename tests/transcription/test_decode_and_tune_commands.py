import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lmdecode import Decoder
from tests.datasets.arks import write_ark

LABELS = ["", " ", "a", "b", "c"]


def frames(*rows):
    """A row is a label, or a mapping from labels to probabilities."""
    shares = [{row: 1} if isinstance(row, str) else row for row in rows]
    return np.log([[row.get(label, 1e-6) for label in LABELS] for row in shares]).astype(np.float32)


DOUBTFUL = frames("a", {"c": 0.6, "b": 0.4}, " ", "b")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.json").write_text(json.dumps(LABELS))
    np.save("one.npy", DOUBTFUL)
    np.savez("set.npz", u1=DOUBTFUL, u2=frames("b"))


@pytest.fixture
def decode(cli):
    return lambda *arguments: cli("decode", *arguments, "--labels", "labels.json")


def test_each_way_to_steer_the_search(decode, arpa, tmp_path):
    (tmp_path / "hot.txt").write_text("ab\t5\n")
    (tmp_path / "words.txt").write_text("ab\nb\n")
    assert decode("one.npy").out == decode("one.npy", "--greedy").out == "ac b\n"
    assert decode("one.npy", "--lm", f"{arpa}=0").out == "ac b\n"
    for options in (
        ["--lm", arpa],
        ["--hotword", "ab=5"],
        ["--hotword", "ab"],
        ["--hotwords", "hot.txt"],
        ["--lexicon", "words.txt"],
    ):
        assert decode("one.npy", *options).out == "ab b\n", options
    [word, _] = json.loads(decode("one.npy", "--confidence", "--format", "jsonl").out)["words"]
    assert word["alternatives"][0]["text"] == "ab"
    assert 0.4 < word["confidence"] < 0.8


def test_a_right_to_left_line_comes_out_in_reading_order(decode, tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps(["", " ", "א", "ב", "ג"]))
    assert decode("one.npy").out == "אג ב\n"
    assert decode("one.npy", "--direction", "rtl").out == "ב גא\n"


def test_context_comes_from_the_option_or_the_manifest(decode, arpa, tmp_path):
    np.save("short.npy", frames({"a": 0.6, "b": 0.4}))
    (tmp_path / "m.tsv").write_text("id\tpath\tcontext\nx\tshort.npy\t\ny\tshort.npy\tab\n")
    assert decode("m.tsv", "--lm", arpa).out == "x\ta\ny\tb\n"
    assert decode("short.npy", "--lm", arpa, "--context", "ab").out == "b\n"


def test_times_need_a_frame_rate(decode, tmp_path):
    assert "pass --frame-rate" in decode("set.npz", "--format", "ctm").err
    assert decode("one.npy", "--format", "ctm", "--frame-rate", 10).out == (
        "one 1 0.000 0.200 ac\none 1 0.300 0.100 b\n"
    )
    decode("set.npz", "--format", "vtt", "--frame-rate", 10, "-o", "cues")
    assert (tmp_path / "cues/u2.vtt").read_text() == "WEBVTT\n\n00:00:00.000 --> 00:00:00.600\nb\n\n"


def test_pylaia_files(cli, tmp_path):
    (tmp_path / "syms.txt").write_text("<ctc> 0\n<space> 1\na 2\nb 3\nc 4\n<unk> 5\n")
    matrix = np.pad(DOUBTFUL, ((0, 0), (0, 1)), constant_values=-20)
    write_ark("matrix.ark", {"page/line1": matrix, "page/line2": matrix[:1]})
    scores = {"<s>": -99, "</s>": -1, "<unk>": -3, "<space>": -1, "a": -1, "b": -1, "c": -2}
    unigrams = "".join(f"{score}\t{unit}\t0\n" for unit, score in scores.items())
    arpa = f"\\data\\\nngram 1=7\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n-0.1\ta b\n\n\\end\\\n"
    (tmp_path / "lm.arpa.gz").write_bytes(gzip.compress(arpa.encode()))
    outcome = cli("decode", "matrix.ark", "--labels", "syms.txt", "--lm", "lm.arpa.gz")
    assert outcome.out == "page/line1\tab b\npage/line2\ta\n"


def test_a_model_folder_names_two_more_columns_than_its_vocabulary(cli, speech_model):
    np.save("eight.npy", np.eye(8, dtype=np.float32)[[0, 5, 0, 6, 3, 1, 7]])
    assert cli("decode", "eight.npy", "--labels", speech_model).out == "aa b\n"


def test_one_bad_matrix_or_file_costs_only_itself(decode, tmp_path):
    np.savez("bad.npz", u1=frames("a"), nan=DOUBTFUL * np.nan)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "one.npy").read_bytes()[:140])
    outcome = decode("set.npz", "bad.npz", "cut.npy", "one.npy")
    assert (outcome.status, outcome.out) == (2, "u1\tac b\nu2\tb\nbad/u1\ta\none\tac b\n")
    assert "error: nan: " in outcome.err
    assert "error: cut.npy: damaged" in outcome.err


def test_the_wrong_labels_are_reported_once(cli, decode, tmp_path):
    Decoder(["", "x", "y", "z", " "]).save("other")
    assert "made for other labels" in decode("set.npz", "--decoder", "other").err
    assert "pass --labels" in cli("decode", "set.npz").err
    (tmp_path / "labels.json").write_text('["", "a", "b"]')
    outcome = decode("set.npz")
    assert (outcome.status, outcome.err.count("error:")) == (2, 1)
    assert "5 columns" in outcome.err


def test_resume_adds_what_is_new(decode, tmp_path):
    decode("set.npz", "-o", "out.tsv")
    assert "skipped 2" in decode("set.npz", "one.npy", "-o", "out.tsv", "--resume").err
    assert (tmp_path / "out.tsv").read_text() == "id\ttext\nu1\tac b\nu2\tb\none\tac b\n"


def test_decoding_with_an_ngram_needs_none_of_the_extras(arpa):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'PIL', 'lxml', 'soundfile', 'ray']))\n"
        "from lmdecode.cli.app import main; main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        [*command, "decode", "one.npy", "--labels", "labels.json", "--lm", arpa], capture_output=True
    )
    assert done.stdout == b"ab b\n"
    clip = Path(__file__).parents[2] / "examples" / "clip.flac"
    done = subprocess.run([*command, "transcribe", clip], capture_output=True)
    assert done.returncode == 2
    assert b'pip install ".[speech]"' in done.stderr


def test_tune_writes_a_decoder_that_does_better(cli, arpa, tmp_path):
    (tmp_path / "dev.txt").write_text("u1 ab b\n")
    options = "set.npz", "--labels", "labels.json", "--lm", f"{arpa}=0.01", "-o", "tuned"
    assert "pass --references" in cli("tune", *options).err
    outcome = cli("tune", *options, "--references", "dev.txt")
    assert outcome.out == "greedy WER 50.00%\nbefore WER 50.00%\ntuned  WER 0.00%\n"
    assert "no reference for 1 id (u2)" in outcome.err
    (tmp_path / "tuned").rename(tmp_path / "moved")
    assert cli("decode", "one.npy", "--decoder", "moved").out == "ab b\n"
    assert "give a new or empty folder" in cli("tune", *options[:-1], ".").err


def test_tune_takes_pages_with_their_own_texts(cli, line_model, pages, arpa):
    outcome = cli("tune", pages, "--model", line_model, "--lm", arpa, "-o", "tuned")
    assert "tuning on 3 utterances" in outcome.err
    cli("transcribe", pages / "one.xml", "--model", line_model, "--decoder", "tuned", "-o", "one.jsonl")
    rate = json.loads(cli("score", pages / "one.xml", "one.jsonl", "--json").out)["cer"]
    assert outcome.out.endswith(f"tuned  CER {rate:.2%}\n")
