"""The steps as Python reaches them, and the two tables that extend them."""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import lmdecode
from lmdecode import Decoder, Document, InputError, Item, Recognizer, Transcript
from lmdecode.collection.formats.table import FORMATS, Format
from lmdecode.collection.outputs.destinations import Destination
from lmdecode.recognizers import backends
from tests.segments import segment


class Shades:
    """A back end that reads a dark image as "a" and a light one as "b"."""

    modality, labels, blank, resolution, stride = "image", ("", "a", "b"), 0, 1, 1

    def prepare_line(self, image):
        return np.asarray(image.convert("L").resize((2, 1)), np.float32) / 255

    def emissions(self, signals):
        return [np.log(np.eye(3, dtype=np.float32)[[1 + round(s.mean()), 0]] + 1e-6) for s in signals]


@pytest.fixture(autouse=True)
def shades(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "shades", SimpleNamespace(load=lambda model, device: (Shades(), "cpu")))
    row = backends.BackendKind(
        "Shades", lambda m: m.path.suffix == ".shades", lambda m: "image", "shades", "none"
    )
    monkeypatch.setattr(backends, "BACKENDS", (row, *backends.BACKENDS))
    Path("model.shades").touch()
    for name, shade in (("dark", 0), ("light", 255)):
        Image.new("L", (60, 10), shade).save(f"{name}.png")
    Path("dev.tsv").write_text("path\ttext\ndark.png\ta\nlight.png\tb\n")


def test_a_back_end_and_a_format_are_a_row_each(cli, monkeypatch):
    monkeypatch.setitem(FORMATS, "loud", Format("loud", ".loud", lambda result: result.text.upper()))
    assert (
        cli("transcribe", "dev.tsv", "--model", "model.shades", "--format", "loud", "-o", "out/").status == 0
    )
    assert [Path(f"out/{name}.loud").read_text() for name in ("dark", "light")] == ["A", "B"]
    assert "greedy CER 0.00%" in cli("tune", "dev.tsv", "--model", "model.shades", "-o", "tuned").out


def test_python_takes_objects_where_the_command_line_takes_names():
    recognizer = Recognizer.load("model.shades")
    inputs = ["dark.png", Image.open("light.png"), Item("mine", Path("dark.png"))]
    decoder = Decoder(recognizer.labels)
    lmdecode.transcribe(
        inputs, model=recognizer, decoder=decoder, hotwords=["a"], output=Path("out.txt"), emissions="e"
    )
    assert Path("out.txt").read_text() == "dark\ta\n2\tb\nmine\ta\n"
    lmdecode.decode("e", lm="none", output="again.txt")
    assert Path("again.txt").read_text() == Path("out.txt").read_text()
    with pytest.raises(TypeError, match="beam_width"):
        lmdecode.decode("e", beam_width=3)


def test_resume_knows_an_object_in_memory_from_another_in_its_place():
    def run(name):
        lmdecode.transcribe([Image.open(name)], model="model.shades", output="out.tsv", resume=True)

    run("dark.png")
    run("dark.png")
    with pytest.raises(InputError, match="1 of 1 inputs failed"):
        run("light.png")


def test_utterances_come_with_references_and_survive_a_pickle():
    utterances = pickle.loads(pickle.dumps(lmdecode.read_utterances("dev.tsv", model="model.shades")))
    assert [(u.id, u.text, u.emissions[0].argmax()) for u in utterances] == [
        ("dark", "a", 1),
        ("light", "b", 2),
    ]
    with pytest.raises(InputError, match=r"gone\.png"):
        lmdecode.read_utterances(["dark.png", "gone.png"], model="model.shades")


@pytest.mark.parametrize(
    ("destination", "target"), [("out/", "out/book.txt"), ("out/all.txt", "out/all.txt")]
)
def test_the_pages_of_one_file_resume_one_by_one(destination, target):
    pages = [Item("book", Path("book.pdf")).at_page(number) for number in (1, 2, 3)]

    def run(readable, *, finish=True):
        with Destination.named(destination, None).open(pages, single=True, resume=True) as output:
            left = [item for item in pages if output.pending(Document(item.id, item=item))]
            texts = {item.id: Transcript(f"page {item.page}") for item in left if item.page in readable}
            output.write([Document(key, [segment(key, text)]) for key, text in texts.items()])
            if finish:
                output.finish()
        return [item.page for item in left]

    run({1}, finish=False)
    assert not Path(target).exists()
    assert run({3}) == [2, 3]
    assert Path(target).read_text() == "page 1\npage 3\n"
    assert (run({2}), run({})) == ([2], [])
    assert Path(target).read_text() == "page 1\npage 2\npage 3\n"
    assert not list(Path("out").glob(".*.pages"))


def test_training_reads_the_stretches_that_transcribing_does(clips):
    from lmdecode.recognizers.bilstm.architecture import PRESETS
    from lmdecode.training.recognizer.corpus import list_entries, load_samples

    folder = clips(1)
    (folder / "wav.scp").write_text("r 0.wav\n")
    (folder / "segments").write_text("short r 0 0.2\nlong r 0.1 0.5\n")
    (folder / "text").write_text("short a\nlong b\n")
    samples, skipped = load_samples(list_entries([folder]), PRESETS["tiny"]["audio"], for_training=True)
    assert ([sample.text for sample in samples], skipped) == (["a", "b"], {})
    assert [sample.columns for sample in samples] == pytest.approx([20, 40], abs=1)
