"""No run replaces what it read or the user made, mixes its results with others, or suffers from a kill."""

import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

import lmdecode
from lmdecode import Decoder, InputError, pretrained
from lmdecode.datasets.fingerprints import folder_fingerprint
from lmdecode.recognizers.backends import find_backend
from lmdecode.storage.locks import locked

LABELS = ["", " ", "a", "b", "c"]


def spelt(text):
    return np.log(
        np.eye(5, dtype=np.float32)[[n for letter in text for n in (LABELS.index(letter), 0)]] + 1e-8
    )


def visible(folder):
    return {p.name: p.read_text() for p in Path(folder).iterdir() if "lmdecode" not in p.name}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    Path("labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    for day, text in (("day1", "ab"), ("day2", "ca")):
        Path(day).mkdir()
        np.save(f"{day}/take", spelt(text))
    np.savez("set", x=spelt("a b"), y=spelt("b c a"), z=spelt("c"))


@pytest.fixture
def decode(cli):
    return lambda *arguments: cli("decode", *arguments, "--labels", "labels.txt")


@pytest.mark.parametrize(
    "command",
    [
        "decode day1/take.npy --labels labels.txt -o labels.txt",
        "decode day1/take.npy --labels labels.txt -o link.txt",
        "decode day1/take.npy --labels labels.txt --lm m.arpa=0.5 --format text -o m.arpa",
        "lm train m.arpa -o m.arpa",
        "lm mix m.arpa=0.5 m.arpa=0.5 -o ./m.arpa",
    ],
)
def test_no_command_replaces_what_it_reads(cli, arpa, command):
    shutil.copy(arpa, "m.arpa")
    Path("link.txt").symlink_to("labels.txt")
    before = [Path(name).read_bytes() for name in ("labels.txt", "m.arpa")]
    assert "is an input" in cli(*command.split()).err
    assert [Path(name).read_bytes() for name in ("labels.txt", "m.arpa")] == before


def test_nor_does_python():
    with pytest.raises(InputError, match="is an input"):
        lmdecode.decode("day1/take.npy", labels="labels.txt", output=Path("labels.txt"))


def test_a_users_file_is_refused_beside_the_inputs_and_kept_elsewhere(decode):
    assert decode("day1", "-o", "day1/").status == decode("day1", "-o", "day1/").status == 0
    Path("day1/take.txt").write_text("corrected\n")
    assert "lies beside the inputs" in decode("day1", "-o", "day1/").err
    assert Path("day1/take.txt").read_text() == "corrected\n"

    decode("day1", "-o", "out/")
    decode("day1", "-o", "out/", "--hotword", "cb=100")
    assert visible("out").keys() == {"take.txt"}
    Path("out/take.txt").write_text("corrected\n")
    assert "take.txt.bak" in decode("day1", "-o", "out/").err
    decode("day2", "-o", "out/")
    assert visible("out") == {"take.txt": "ca\n", "take.txt.bak": "corrected\n", "take.txt.bak1": "ab\n"}


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl"])
def test_replacing_keeps_permissions_and_links(decode, name):
    Path("real").write_text("older")
    Path("real").chmod(0o640)
    Path(name).symlink_to("real")
    assert decode("day1/take.npy", "-o", name).status == 0
    assert Path(name).is_symlink()
    assert "ab" in Path("real").read_text()
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o640


def test_a_second_run_on_one_place_is_refused(cli, decode, line_model, scribble):
    scribble(0).save("line.png")
    with locked("out.tsv"), locked("out", folder=True), locked("e", folder=True):
        for outcome in (
            decode("set.npz", "-o", "out.tsv"),
            decode("set.npz", "-o", "out/"),
            cli("transcribe", "line.png", "--model", line_model, "--emissions", "e"),
        ):
            assert (outcome.status, "another run is writing it" in outcome.err) == (2, True)
    with locked("out/other"):
        assert decode("day1/take.npy", "-o", "out/").status == 0
    assert not list(Path().rglob("*.lock"))


@pytest.mark.parametrize(
    "saved",
    [
        b"id\ttext\nx\ta b\ny\tB (checked)",
        b"\xef\xbb\xbfid\ttext\r\nx\ta b\r\n\r\ny\tB (checked)",
        b"id\ttext\ny\tB (checked)",
    ],
)
def test_resume_keeps_an_edited_last_row(decode, saved):
    Path("out.tsv").write_bytes(saved)
    assert decode("set.npz", "-o", "out.tsv", "--resume", "--batch-size", 1).status == 0
    assert sorted(filter(None, Path("out.tsv").read_text().splitlines()[1:])) == [
        "x\ta b",
        "y\tB (checked)",
        "z\tc",
    ]


@pytest.mark.parametrize("output", ["out.jsonl", "out.tsv", "out/"])
def test_resume_knows_other_inputs_and_options(decode, arpa, output):
    def resumed(*arguments):
        return decode(*arguments, "-o", output, "--resume")

    shutil.copy(arpa, "m.arpa")
    assert resumed("day1", "--lm", "m.arpa").status == 0
    clash = resumed("day2", "set.npz", "--lm", "m.arpa")
    assert (clash.status, "its id 'take' is taken" in clash.err) == (2, True)
    assert "made with another --beam-size and --lm" in resumed("day1", "--beam-size", 3).err

    Path("day1").rename("moved")
    assert "skipped 4" in resumed("moved", "set.npz", "--lm", arpa, "--threads", 1).err
    Path("m.arpa").write_text(arpa.read_text().replace("-0.01", "-0.02"))
    assert "made with another --lm" in resumed("moved", "--lm", "m.arpa").err
    np.savez("set", x=spelt("a c"))
    assert "has changed since 'x'" in resumed("set.npz", "--lm", arpa).err


@pytest.mark.parametrize("source", ["day1/take.npy", "line.png"])
def test_resume_knows_another_context_in_a_manifest(cli, line_model, scribble, source):
    def resumed(context):
        Path("list.tsv").write_text(f"id\tpath\tcontext\nx\t{source}\t{context}\n")
        return cli(*command, "list.tsv", "-o", "out.tsv", "--resume")

    scribble(0).save("line.png")
    command = (
        ["transcribe", "--model", line_model] if "png" in source else ["decode", "--labels", "labels.txt"]
    )
    assert resumed("a b").status == 0
    assert "skipped 1" in resumed("a b").err
    assert "has changed since 'x'" in resumed("c").err


def test_an_emissions_folder_knows_other_inputs(cli, line_model, scribble):
    for seed, day in enumerate(("day1", "day2")):
        scribble(seed).save(f"{day}/line.png")
        outcome = cli(
            "transcribe", day, "--model", line_model, "--emissions", "e", "-o", f"{day}.tsv", "--resume"
        )
    assert "the emissions of another input" in outcome.err


def test_a_result_of_several_lines_cut_between_them_is_done_again(decode):
    arguments = "set.npz", "--frame-rate", 10, "-o", "out.ctm", "--resume"
    decode(*arguments)
    lines = Path("out.ctm").read_text().splitlines(keepends=True)
    Path("out.ctm").write_text("".join(lines[:3]))
    assert "'y', was cut short" in decode(*arguments).err
    assert Path("out.ctm").read_text() == "".join(lines)


def test_an_input_with_nothing_in_it_is_an_error(decode):
    np.savez("empty")
    Path("empty.ark").touch()
    for name in ("empty.npz", "empty.ark"):
        outcome = decode(name, "-o", "out.tsv")
        assert (outcome.status, f"{name}: holds no emissions" in outcome.err) == (2, True)


def test_a_stretch_of_saved_emissions(decode):
    np.save("long", spelt("aa bb cc"))
    Path("m.jsonl").write_text(json.dumps({"audio_filepath": "long.npy", "offset": 0.6, "duration": 0.4}))
    assert decode("m.jsonl", "--frame-rate", 10, "--format", "ctm").out == "long 1 0.600 0.300 bb\n"
    assert "pass --frame-rate" in decode("m.jsonl").err


def test_time_major_arrays(decode):
    np.save("one", spelt("ab c")[:, None])
    np.save("two", np.stack([spelt("ab"), spelt("ca")], 1))
    assert decode("one.npy").out == "ab c\n"
    assert "if it is time-major" in decode("two.npy").err


def kills(monkeypatch, action):
    """Yields after `action` has died before each of its changes to the disk in turn, without tidying up."""

    class Killed(BaseException):
        pass

    for fatal in range(1, 1000):
        calls = 0

        def mortal(real, fatal=fatal):
            def call(*arguments, **options):
                nonlocal calls
                calls += 1
                if calls >= fatal and not str(arguments[0]).endswith(".lock"):
                    raise Killed
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink", "rmdir", "fsync"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            try:
                action()
                return
            except Killed:
                pass
        yield


@pytest.mark.parametrize("output", ["out/all.ctm", "out/"])
@pytest.mark.parametrize("older", [False, True])
def test_a_run_killed_at_any_point_resumes_to_the_same_output(monkeypatch, output, older):
    def run(**options):
        lmdecode.decode("set.npz", labels=LABELS, format="ctm", output=output, batch_size=2, **options)

    def reset():
        shutil.rmtree("out", ignore_errors=True)
        if older:
            run(frame_rate=50)

    run(frame_rate=10)
    whole, killed = visible("out"), 0
    reset()
    for _ in kills(monkeypatch, lambda: run(frame_rate=10)):
        try:
            run(frame_rate=10, resume=True)
        except InputError as error:  # it died before it wrote anything, so only the older run is there
            assert older and "leave out --resume" in str(error) and killed < 2
            run(frame_rate=10)
        assert visible("out") == whole
        killed += 1
        reset()
    assert killed > 3


def test_a_killed_save_leaves_the_old_decoder_or_the_new(monkeypatch, arpa):
    def decoder(score, word):
        Path("m.arpa").unlink(missing_ok=True)
        Path("m.arpa").write_text(arpa.read_text().replace("-0.01", score))
        return Decoder(LABELS, lm="m.arpa", lexicon=["ab", "b", word], word_bonus=float(score))

    def behaviour(found):
        return found.decode(spelt("ab b")).score, found.decode(spelt("cc")).text

    old, new = decoder("-0.1", "cc"), decoder("-0.7", "a")
    old.save("d")
    seen = set()
    for _ in kills(monkeypatch, lambda: new.save("d")):
        seen.add(behaviour(Decoder.load("d")))
        shutil.rmtree("d")
        old.save("d")
    assert seen == {behaviour(old), behaviour(new)}
    assert sorted(path.name for path in Path("d").iterdir()) == ["decoder.json", "lexicon-2.json", "lm1-2"]


def test_save_keeps_the_models_in_use(arpa):
    shutil.copy(arpa, "m.arpa")
    shutil.copytree(Path(__file__).parents[1] / "stored/neural-lm", "neural")
    decoder = Decoder(LABELS, lm=["m.arpa", "neural"])
    shutil.rmtree("neural")
    decoder.save("d")
    assert Decoder.load("d").decode(spelt("ab b")) == decoder.decode(spelt("ab b"))
    Path("m.arpa").write_text("something else")
    with pytest.raises(InputError, match="overwritten after it was loaded"):
        decoder.save("d")
    assert Decoder.load("d").weights == decoder.weights


@pytest.mark.parametrize("source", ["data", "data/wav.scp"])
def test_the_references_of_a_kaldi_folder_are_not_replaced(cli, speech_model, clips, source):
    Path("data").mkdir()
    Path("data/wav.scp").write_text(f"u {clips(1)}/0.wav\n")
    Path("data/text").write_text("u typed by hand\n")
    assert "is an input" in cli("transcribe", source, "--model", speech_model, "-o", "data/text").err
    assert Path("data/text").read_text() == "u typed by hand\n"


def test_nor_is_the_scan_of_a_page(cli, line_model, pages):
    outcome = cli(
        "transcribe", pages / "one.xml", "--model", line_model, "--format", "pdf", "-o", pages / "one.png"
    )
    assert "is an input" in outcome.err


def test_resume_knows_another_decoder_in_memory():
    def run(**options):
        lmdecode.decode("set.npz", decoder=Decoder(LABELS, **options), output="out.tsv", resume=True)

    run(word_bonus=1)
    run(word_bonus=1)
    with pytest.raises(InputError, match="another --decoder"):
        run(word_bonus=2)


@pytest.mark.parametrize("name", ["inference.onnx", "inference.yml", "language_model/5gram.bin"])
def test_a_model_folder_is_known_by_all_that_decides_its_results(name):
    (file := Path("model", name)).parent.mkdir(parents=True)
    file.write_text("one")
    before = folder_fingerprint(Path("model"))
    file.write_text("another")
    assert folder_fingerprint(Path("model")) != before


def test_a_folder_of_images_does_not_hide_the_bundled_model(line_model):
    Path("handwriting").mkdir()
    assert find_backend("handwriting")[1].path == pretrained.BUNDLED_MODELS["handwriting"]
    shutil.copytree(line_model, "handwriting", dirs_exist_ok=True)
    assert find_backend("handwriting")[1].path == Path("handwriting")
