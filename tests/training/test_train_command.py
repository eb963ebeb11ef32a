import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from lmdecode.pages.images import read_line
from lmdecode.recognizers.bilstm.model import Model
from tests.training.toys import draw, greedy, play, random_texts, write_corpus

STORED = Path(__file__).parents[1] / "stored" / "recognizer"
TINY = ("--preset", "tiny", "--device", "cpu", "--learning-rate", 0.01)
UNSEEN = random_texts(6, 2)


def history(folder):
    header, *rows = (row.split("\t") for row in (folder / "training/history.tsv").read_text().splitlines())
    return [dict(zip(header, map(float, row), strict=True)) for row in rows]


def read(model, texts):
    return greedy(model, [read_line(draw(text), model.resolution) for text in texts])


def start(*arguments):
    command = [sys.executable, "-m", "lmdecode", "train", *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_a_tiny_image_model_learns_to_read(cli, toy_lines, tmp_path):
    train, dev = toy_lines
    result = cli("train", train, "--dev", dev, "-o", tmp_path, *TINY, "--no-augment", "--epochs", 15)
    assert (result.status, result.out) == (0, "")
    assert "dev CER % 0.00 (best)" in result.err
    model = Model.load(tmp_path)
    assert (model.modality, model.labels) == ("image", ["", " ", "a", "e", "h", "t"])
    assert read(model, UNSEEN) == UNSEEN
    assert json.loads((tmp_path / "config.json").read_text())["version"] == 1
    assert Image.open(tmp_path / "training/curves.png").width > 100


def test_a_tiny_speech_model_learns_to_hear(cli, tmp_path):
    train = write_corpus(tmp_path / "train.tsv", random_texts(48, 0), "audio")
    dev = write_corpus(tmp_path / "dev.tsv", random_texts(8, 1), "audio")
    assert cli("train", train, "--dev", dev, "-o", tmp_path / "m", *TINY, "--epochs", 20).status == 0
    model = Model.load(tmp_path / "m")
    assert model.modality == "audio"
    assert greedy(model, [play(text).astype(np.float32) for text in UNSEEN]) == UNSEEN


def test_the_stored_model_still_opens_and_reads():
    model = Model.load(STORED)
    assert greedy(model, [read_line(STORED / "line.png", model.resolution)]) == ["hat eth"]


def test_fine_tuning_adds_letters_and_keeps_the_old_ones(cli, tmp_path):
    train = write_corpus(tmp_path / "train.tsv", random_texts(48, 3, "aehtK"))
    arguments = "--dev", train, "--from", STORED, "--device", "cpu"
    result = cli("train", train, *arguments, "-o", tmp_path / "begun", "--epochs", 0.1)
    assert "added 1 labels to the alphabet: 'K'" in result.err
    assert read(Model.load(tmp_path / "begun"), UNSEEN) == UNSEEN

    cli("train", train, *arguments, "-o", tmp_path / "tuned", "--epochs", 15, "--learning-rate", 0.004)
    model = Model.load(tmp_path / "tuned")
    assert model.labels == [*Model.load(STORED).labels, "K"]
    assert read(model, ["Kat heK", "hat eth"]) == ["Kat heK", "hat eth"]


def test_a_right_to_left_script_is_learnt_in_the_order_of_the_frames(cli, tmp_path):
    # The printed letters stand in for Hebrew ones, so a line is read from its right end.
    def hebrew(text):
        return text[::-1].translate(str.maketrans("aeht", "אבגד"))

    data = write_corpus(tmp_path / "data.tsv", random_texts(48, 0))
    _, *rows = (row.split("\t") for row in data.read_text().splitlines())
    data.write_text("path\ttext\n" + "".join(f"{name}\t{hebrew(text)}\n" for name, text in rows), "utf-8")
    cli("train", data, "--dev", data, "-o", tmp_path / "m", *TINY, "--no-augment", "--epochs", 15)
    draw(UNSEEN[0]).save(line := tmp_path / "line.png")
    (text := tmp_path / "text.txt").write_text("\n".join(map(hebrew, random_texts(48, 0))), "utf-8")
    cli("lm", "train", text, "--unit", "char", "--direction", "rtl", "-o", lm := tmp_path / "lm.arpa")
    for flags in ([], ["--greedy"], ["--lm", lm]):
        assert cli("transcribe", line, "--model", tmp_path / "m", *flags).out == hebrew(UNSEEN[0]) + "\n"

    config = json.loads((tmp_path / "m/config.json").read_text())
    assert config.pop("direction") == "rtl"
    (tmp_path / "m/config.json").write_text(json.dumps(config))
    assert Model.load(tmp_path / "m").direction == "rtl"


def test_a_killed_run_resumes(cli, toy_lines, tmp_path):
    train, dev = toy_lines
    arguments = train, "--dev", dev, "-o", tmp_path, *TINY
    with start(*arguments, "--epochs", 100) as process:
        while not (tmp_path / "training/history.tsv").exists() or len(history(tmp_path)) < 2:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.kill()
    first, last = history(tmp_path)[0], history(tmp_path)[-1]
    assert Model.load(tmp_path).modality == "image"

    result = cli("train", *arguments, "--epochs", last["epochs"] + 1)
    assert "resuming at step" in result.err
    assert history(tmp_path)[0] == first
    assert history(tmp_path)[-1]["epochs"] == pytest.approx(last["epochs"] + 1, abs=0.2)
    assert "already spent this budget" in cli("train", *arguments, "--epochs", 1).err


def test_two_processes_share_each_epoch(toy_lines, tmp_path):
    train, dev = toy_lines
    options = "--no-augment", "--epochs", 8, "--batch-size", 4, "--devices", 2
    with start(train, "--dev", dev, "-o", tmp_path, *TINY, *options) as process:
        messages = process.communicate(timeout=600)[1]
    assert process.returncode == 0, messages
    assert messages.count("the best model") == 1
    assert "warning" not in messages
    # One process would need over 48 / 4 steps an epoch.
    assert 6 <= history(tmp_path)[-1]["steps"] / 8 < 9
    assert history(tmp_path)[-1]["metric"] < 20
    assert Model.load(tmp_path).modality == "image"


def test_bad_samples_are_counted_and_named_before_training(cli, tmp_path):
    train = write_corpus(tmp_path / "train.tsv", random_texts(4, 0))
    draw("a").save(tmp_path / "short.png")
    draw("a").save(tmp_path / "untold.png")
    (tmp_path / "broken.png").write_text("no image")
    with train.open("a") as file:
        file.write(f"gone.png\ta\nlost.png\ta\nuntold.png\t \nshort.png\t{'ta' * 40}\nbroken.png\ta\n")
    dev = write_corpus(tmp_path / "dev.tsv", ["axe"])
    result = cli("train", train, "--dev", dev, "-o", tmp_path / "m", *TINY, "--epochs", 1, "--cell", "gru")
    assert result.status == 0
    before = result.err.partition("epoch")[0]
    assert (
        f"2 of 9 training samples (missing file): {tmp_path / 'gone.png'}; {tmp_path / 'lost.png'}" in before
    )
    assert f"1 of 9 training samples (empty transcript): {tmp_path / 'untold.png'}" in before
    assert f"1 of 9 training samples (too short for its transcript): {tmp_path / 'short.png'}" in before
    assert f"1 of 9 training samples (unreadable): {tmp_path / 'broken.png'}" in before
    assert "no training text has, so they count as errors: 'x'" in before
    assert len((tmp_path / "m/training/skipped.tsv").read_text().splitlines()) == 6
    assert Model.load(tmp_path / "m").architecture.cell == "gru"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path\ttext\na.png\ta\na.wav\ta\n", "mixes images"),
        ("path\ttext\ngone.png\ta\n", "no training sample is usable: 1 missing file"),
        ("path\ttext\na.doc\ta\n", "no image or audio file"),
        ("path\na.png\n", "has no text column"),
        ("id\ttext\n1\ta\n", "has no path column"),
        ("path\ttext\n", "has no rows"),
    ],
)
def test_unusable_data_is_refused(cli, tmp_path, table, message):
    (manifest := tmp_path / "data.tsv").write_text(table)
    result = cli("train", manifest, "--dev", manifest, "-o", tmp_path / "m")
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--minutes", "0"], "minutes must be a number above 0"),
        (["--learning-rate", "nan"], "learning rate must be"),
        (["--preset", "huge"], "use one of tiny, cpu, gpu"),
        (["--cell", "rnn"], "use lstm or gru"),
        (["--device", "tpu"], "unknown device"),
        (["--devices", "0"], "at least 1"),
        (["--from", STORED, "--preset", "cpu"], "keeps its shape"),
    ],
)
def test_bad_options_are_refused(cli, toy_lines, tmp_path, options, message):
    result = cli("train", toy_lines[0], "--dev", toy_lines[1], "-o", tmp_path, *options)
    assert result.status == 2
    assert message in result.err


def test_an_image_model_is_not_tuned_on_speech(cli, tmp_path):
    soundfile.write(tmp_path / "a.wav", play("a"), 16000)
    (manifest := tmp_path / "data.tsv").write_text("path\ttext\na.wav\ta\n")
    result = cli("train", manifest, "--dev", manifest, "-o", tmp_path / "m", "--from", STORED)
    assert "reads image files, but the data is audio files" in result.err


def test_a_folder_of_other_files_is_left_alone(cli, toy_lines, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    result = cli("train", toy_lines[0], "--dev", toy_lines[1], "-o", tmp_path)
    assert "is not a training run" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_training_ends_with_an_lm_unless_told_not_to_and_spares_the_users_decoder(cli, toy_lines, tmp_path):
    arguments = toy_lines[0], "--dev", toy_lines[1], "--from", STORED, "--device", "cpu", "-o", tmp_path
    assert cli("train", *arguments, "--epochs", 0.2, "--no-lm").status == 0
    assert not (tmp_path / "decoder").exists()

    assert "with an n-gram of the training text" in cli("train", *arguments, "--epochs", 0.2).err
    result = cli("transcribe", STORED / "line.png", "--model", tmp_path)
    assert result.out == "hat eth\n" and "training-chars.arpa.gz" in result.err

    assert (
        cli("tune", toy_lines[1], "--model", tmp_path, "--beam-size", 7, "-o", tmp_path / "decoder").status
        == 0
    )
    assert "is not from training, so it stays" in cli("train", *arguments, "--epochs", 0.4).err
    assert json.loads((tmp_path / "decoder/decoder.json").read_text())["options"]["beam_size"] == 7
