"""An adapted model learns from its partners, and goes on reading with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lmdecode
from lmdecode import InputError, Item, Recognizer, adapt
from lmdecode.recognizers.bilstm.model import Model
from lmdecode.recognizers.partners import write_partners
from lmdecode.training.adaptation import fine_tuning, steps
from lmdecode.training.adaptation.default_start import default_start
from lmdecode.training.adaptation.reading import read_unlabelled
from lmdecode.training.adaptation.system import Start
from tests.training.toys import draw, random_texts

STORED = Path(__file__).parents[1] / "stored"
LINE = Path(__file__).parents[2] / "examples/line.png"


def write_page(path, texts):
    """ALTO without text, and its image."""
    image, lines = Image.new("L", (260, 40 * len(texts)), 255), ""
    for number, text in enumerate(texts):
        image.paste(line := draw(text), (0, 40 * number))
        box = f'HPOS="0" VPOS="{40 * number}" WIDTH="{line.width}" HEIGHT="{line.height}"'
        lines += f'<TextLine ID="l{number}" {box}/>'
    image.save(path.with_suffix(".png"))
    path.write_text(f"<alto><Layout><Page><TextBlock>{lines}</TextBlock></Page></Layout></alto>")
    return path


@pytest.fixture
def model(tmp_path):
    """It reads a, e, h and t."""
    return shutil.copytree(STORED / "adapted-1", tmp_path / "model", copy_function=shutil.copyfile)


def test_the_pair_teaches_and_the_model_keeps_its_partner(cli, model, tmp_path, monkeypatch):
    taught = []

    def untrained(base, lines, stretches, *_, **__):
        taught.extend(stretches)
        return base

    monkeypatch.setattr(fine_tuning, "fine_tune", untrained)
    monkeypatch.setattr(steps, "ROUND_SHARES", (1.0,))
    unsure = Model.load(model)
    for weights in unsure.network.output.parameters():
        weights.data *= 0.3
    unsure.save(model)
    page = write_page(tmp_path / "page.xml", ["heat moon that", "moon teeth", "hate hath"] * 10)
    result = cli(
        "adapt", "--unlabelled", page, "--from", model, "--from", "rapidocr", "-o", tmp_path / "mine"
    )
    assert result.status == 0, result.err
    # Alone, the model would have spelt "moon" with its own four letters.
    assert {text for _, text in taught} == {"heat", "that", "teeth", "hate hath"}
    widths = {text: image.shape[1] for image, text in taught}
    assert widths["heat"] / widths["hate hath"] == pytest.approx(0.5, abs=0.1)

    moved = shutil.move(tmp_path / "mine", tmp_path / "moved")
    assert json.loads((moved / "config.json").read_text())["partners"] == ["rapidocr"]
    [document] = lmdecode.transcribe(page, model=moved, output=tmp_path / "page.txt")
    assert document.segments[0].transcript.text == "heat moon that"
    # Its LM is the collection's, and stays where only the partner reads.
    assert (
        document.shares == {"rapidocr": 1}
        and "collection-chars.bin" in document.segments[0].transcript.scores
    )


def test_steps_are_judged_on_the_text_that_transcribe_gives(model, tmp_path):
    page = write_page(tmp_path / "page.xml", random_texts(5, 0, "aehtn"))
    start = Start.load([model, "rapidocr"], "cpu", None, {})
    lines = list(read_unlabelled(start.together, [Item("page", page)], images=True))
    for ours, theirs in zip(start.system.emissions(lines), start.together.emissions(page), strict=True):
        np.testing.assert_allclose(np.exp(ours), np.exp(theirs), atol=0.05)


def test_a_partner_on_disk_moves_with_the_folder(model, tmp_path):
    write_partners(model, [str(shutil.copytree(STORED / "recognizer", tmp_path / "other"))])
    assert str(tmp_path) not in (model / "config.json").read_text()
    (new := tmp_path / "new").mkdir()
    for name in ("model", "other"):
        shutil.move(tmp_path / name, new)
    assert Recognizer.load(new / "model").name == "model + other"


def test_a_list_names_every_model_that_reads(model):
    write_partners(model, ["rapidocr"])
    assert Recognizer.load([model, "rapidocr"]).name == "model + rapidocr"
    assert Recognizer.load([model, "handwriting"]).name == "model + handwriting"


def test_a_model_whose_partner_is_gone_reads_alone(cli, model):
    write_partners(model, ["../gone.onnx"])
    result = cli("transcribe", STORED / "recognizer/line.png", "--model", model)
    assert (
        result.out == "hat eth\n" and "reads without its partner" in result.err and "gone.onnx" in result.err
    )


def test_damaged_partners_are_refused(model):
    config = model / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"partners": "rapidocr"}))
    with pytest.raises(InputError, match=r'config\.json: "partners" must be a list'):
        Recognizer.load(model)


def test_only_a_model_that_trains_has_partners(tmp_path):
    (text := tmp_path / "text.txt").write_text("hat\n")
    with pytest.raises(InputError, match="rapidocr: is not trained by adapt"):
        adapt(text=text, start_from=["rapidocr", "handwriting"], output=tmp_path / "mine")


def test_the_default_partner_is_the_one_that_read_the_collection(tmp_path):
    page, collection = write_page(tmp_path / "page.xml", ["hat"]), tmp_path / "page.collection"
    lmdecode.transcribe(page, model="rapidocr", greedy=True, output=collection)
    assert default_start([Item("page", page)], [collection], None, None) == ["handwriting", "rapidocr"]
    assert default_start([Item("line", LINE)], [], None, None) == "handwriting"
