import json
import math
import os
import shutil
import subprocess
import sys
import time

import pytest
from lxml import etree
from PIL import Image

from lmdecode import Decoder, InputError, Recognizer
from lmdecode.lm import NgramLM, Pricing
from lmdecode.pages.page import read_page


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_command_and_python_give_what_the_decoder_does(cli, speech_model, clips, arpa):
    folder, recognizer = clips(3), Recognizer.load(speech_model)
    decoder = Decoder(recognizer.labels, lm={arpa: 0.9}, beam_size=8)
    expected = [decoder.decode(matrix) for matrix in recognizer.emissions(folder)]
    greedy = [transcript.text for transcript in recognizer.transcribe(folder, greedy=True)]
    assert recognizer.transcribe(folder, decoder=decoder) == expected
    assert [transcript.text for transcript in expected] != greedy

    options = "--model", speech_model, "--lm", f"{arpa}=0.9", "--beam-size", 8
    outcome = cli("transcribe", folder, *options, "--format", "jsonl", "--batch-size", 2)
    assert "language models: toy.arpa (weight 0.9)" in outcome.err
    for index, (record, transcript) in enumerate(zip(records(outcome.out), expected, strict=True)):
        assert (record["id"], record["text"]) == (str(index), transcript.text)
        assert [word["end"] for word in record["words"]] == [word.end / 50 for word in transcript.words]
    assert cli("transcribe", folder / "1.wav", *options).out == expected[1].text + "\n"
    listing = "".join(f"{index}\t{text}\n" for index, text in enumerate(greedy))
    assert cli("transcribe", folder, "--model", speech_model, "--greedy").out == listing


def test_an_unreadable_file_is_named_and_the_rest_are_done(cli, speech_model, clips):
    folder = clips(3)
    (folder / "1.wav").write_text("not audio")
    (folder / "list.csv").write_text("path,id\n0.wav,x\n1.wav,y\ngone.wav,w\n2.wav,z\n")
    outcome = cli("transcribe", folder / "list.csv", "--model", speech_model, "--format", "tsv")
    assert outcome.status == 2
    assert [line.split("\t")[0] for line in outcome.out.splitlines()] == ["id", "x", "z"]
    assert "1.wav: cannot read it as audio" in outcome.err
    assert "gone.wav: No such file" in outcome.err
    assert outcome.err.endswith("error: 2 of 4 inputs failed, as listed above\n")

    recognizer = Recognizer.load(speech_model)
    assert [bool(result.error) for result in recognizer.results(folder)] == [False, True, False]
    with pytest.raises(InputError, match=r"1\.wav"):
        recognizer.transcribe(folder)


def test_a_process_ends_with_nothing_but_its_own_notices(speech_model, clips):
    command = [sys.executable, "-m", "lmdecode", "transcribe", clips(1), "--model", speech_model]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines()[-1].startswith("language models: those of each")


def test_a_model_has_only_the_lms_that_it_carries(cli, speech_model, clips, arpa, tmp_path):
    def lms(*options):
        outcome = cli("transcribe", clips(1), "--model", folder, *options)
        assert outcome.status == 0
        return next(line for line in outcome.err.splitlines() if "language model" in line)

    folder = shutil.copytree(speech_model, tmp_path / "with-lm")
    assert lms().startswith("language models: those of each")

    from pyctcdecode import build_ctcdecoder

    labels = Recognizer.load(folder).labels
    own = str(shutil.copy(arpa, tmp_path / "own.arpa"))
    build_ctcdecoder(labels, own, alpha=0.7, beta=1.25, unk_score_offset=-3.0).save_to_dir(folder)
    assert lms() == "language models: own.arpa (weight 0.7)"
    assert lms("--lm", f"{arpa}=0.2") == "language models: toy.arpa (weight 0.2)"
    assert lms("--lm", "none").startswith("no language model")
    priced = NgramLM(arpa, pricing=Pricing(unknown=-3 * math.log(10), span=6, spelled=0))
    same = Decoder(labels, lm={priced: 0.7}, word_bonus=1.25, token_bonus=0)
    recognizer = Recognizer.load(folder)
    assert recognizer.transcribe(clips(1))[0].score == pytest.approx(
        recognizer.transcribe(clips(1), same)[0].score
    )

    Decoder(labels, lm={arpa: 0.3}).save(folder / "decoder")
    assert lms() == "language models: toy.arpa (weight 0.3)"


def test_a_hub_model_brings_its_lm_and_no_pickle(cli, speech_model, clips, arpa, tmp_path, monkeypatch):
    remote = shutil.copytree(speech_model, tmp_path / "remote")
    (remote / "pytorch_model.bin").write_text("a pickle")
    (remote / "language_model").mkdir()
    (remote / "language_model/attrs.json").write_text('{"alpha": 0.6, "beta": 1}')
    shutil.copy(arpa, remote / "language_model")

    def download(repo_id, allow_patterns, **_):
        for path in (path for pattern in allow_patterns for path in remote.glob(pattern)):
            (target := tmp_path / "cache" / path.relative_to(remote)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, target)
        return tmp_path / "cache"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert cli("transcribe", clips(1), "--model", "owner/with-lm", "--greedy").status == 0
    assert not (tmp_path / "cache/language_model").exists()
    assert "toy.arpa (weight 0.6)" in cli("transcribe", clips(1), "--model", "owner/with-lm").err
    assert not (tmp_path / "cache/pytorch_model.bin").exists()


def test_lines_are_mirrored_with_positions_in_their_own_pixels(cli, line_model, scribble, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    scribble(0).save(tmp_path / "in/a.png")
    scribble(0).resize((900, 120), Image.Resampling.NEAREST).save(tmp_path / "in/sub/b.tif")
    outcome = cli(
        "transcribe", tmp_path / "in", "--model", line_model, "-o", tmp_path / "out", "--format", "jsonl"
    )
    assert (outcome.status, outcome.out) == (0, "")
    for name, width in (("a", 300), ("sub/b", 900)):
        [record] = records((tmp_path / f"out/{name}.jsonl").read_text())
        assert record["unit"] == "pixels"
        assert 0.8 * width < record["words"][-1]["end"] < 1.02 * width


def test_pages_are_written_back_with_boxes_and_confidences(cli, line_model, pages, tmp_path):
    listed = records(cli("transcribe", pages, "--model", line_model, "--format", "jsonl").out)
    assert cli("transcribe", pages, "--model", line_model, "-o", tmp_path / "out").status == 0
    assert [record["id"] for record in listed] == ["one", "part/two"]
    for record in listed:
        page = read_page(tmp_path / "out" / f"{record['id']}.xml")
        assert [line.text for line in page.lines] == [line["text"] for line in record["lines"]]
        for word in record["words"]:
            left, top, right, bottom = word["box"]
            assert 50 <= left < right <= 350
            assert (top, bottom) == (20 + 60 * int(word["line"][-1]), top + 40)
    strings = etree.parse(tmp_path / "out/one.xml").findall(".//String")
    assert [int(string.get("HPOS")) for string in strings] == [word["box"][0] for word in listed[0]["words"]]
    assert all(0 <= float(string.get("WC")) <= 1 for string in strings)
    assert (
        json.loads(cli("score", pages / "one.xml", tmp_path / "out/one.xml", "--json").out)["utterances"] == 3
    )

    before = (pages / "one.xml").read_text()
    assert "is an input" in cli("transcribe", pages, "--model", line_model, "-o", pages).err
    assert (pages / "one.xml").read_text() == before


def test_each_line_follows_the_prompt_and_the_line_before(cli, line_model, pages, arpa, monkeypatch):
    calls, decode_batch = [], Decoder.decode_batch

    def spy(self, batch, **options):
        calls.append(options["context"])
        return decode_batch(self, batch, **options)

    monkeypatch.setattr(Decoder, "decode_batch", spy)
    outcome = cli("transcribe", pages, "--model", line_model, "--lm", f"{arpa}=0.5", "--context", "A diary.")
    text = dict(line.split("\t") for line in outcome.out.splitlines())
    assert calls == [
        ["A diary.", "A diary."],
        [f"A diary.\n{text['one#l0']}", f"A diary.\n{text['part/two#l0']}"],
        [f"A diary.\n{text['one#l1']}"],
    ]


@pytest.mark.parametrize("kind", ["speech", "pages"])
def test_saved_emissions_decode_as_their_inputs_did(
    cli, speech_model, line_model, clips, pages, arpa, tmp_path, kind
):
    inputs, model, form = (clips(5), speech_model, "ctm") if kind == "speech" else (pages, line_model, "tsv")
    options = "--lm", arpa, "--format", form
    first = cli(
        "transcribe", inputs, "--model", model, *options, "--emissions", tmp_path / "e", "--batch-size", 1
    )
    assert len(list((tmp_path / "e").glob("shard-*.npz"))) == (5 if kind == "speech" else 2)
    assert first.out.count("\n") > 5
    assert cli("decode", tmp_path / "e", *options).out == first.out


def test_a_killed_run_resumes_where_it_stopped(cli, line_model, scribble, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(8):
        scribble(index).save(tmp_path / f"in/{index}.png")
    command = ["transcribe", tmp_path / "in", "--model", line_model, "--batch-size", "2"]
    whole = cli(*command, "--format", "jsonl").out

    # A pipe in the place of one image holds the run in its third batch.
    (tmp_path / "in/5.png").rename(tmp_path / "5.png")
    os.mkfifo(tmp_path / "in/5.png")
    out = tmp_path / "out.jsonl"
    command += ["-o", out, "--emissions", tmp_path / "e"]
    with subprocess.Popen([sys.executable, "-m", "lmdecode", *command]) as process:
        while process.poll() is None and not (out.exists() and out.read_text().count("\n") == 4):
            time.sleep(0.05)
        process.kill()
    (tmp_path / "5.png").replace(tmp_path / "in/5.png")
    outcome = cli(*command, "--resume")
    assert (outcome.status, out.read_text()) == (0, whole)
    assert "skipped 4 " in outcome.err
    assert cli("decode", tmp_path / "e", "--format", "jsonl").out == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.wav", "gone.wav: no such file"),
        ("clips book", "mix audio"),
        ("clips/0.wav --model LINES", "the model reads images"),
        ("book --format srt -o out", "needs times"),
        ("clips --format vtt", "a file for each input"),
        ("clips --greedy --lm x.arpa", "--greedy runs no search"),
        ("clips --model nowhere", "not a model folder"),
        ("clips --model SPEECH --lm gone.arpa", "gone.arpa: no such language model"),
        ("clips --model SPEECH --lm clips/0.wav=much", "must be a number"),
        ("saved.npz", "use `lmdecode decode`"),
    ],
)
def test_mistakes_get_one_line(cli, speech_model, line_model, clips, pages, monkeypatch, arguments, message):
    monkeypatch.chdir(clips(2).parent)
    models = {"SPEECH": speech_model, "LINES": line_model}
    outcome = cli("transcribe", *(models.get(word, word) for word in arguments.split()))
    assert (outcome.status, outcome.out, outcome.err.count("error:")) == (2, "", 1)
    assert message in outcome.err.splitlines()[-1]
