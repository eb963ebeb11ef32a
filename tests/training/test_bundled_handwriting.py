from pathlib import Path

import numpy as np

from lmdecode import Recognizer, pretrained
from lmdecode.datasets.manifest import read_manifest
from lmdecode.text.error_rates import error_rate

EXAMPLE = Path(__file__).parents[2] / "examples" / "line.png"
FOLDER = pretrained.BUNDLED_MODELS["handwriting"]


def test_the_example_is_read_with_the_bundled_models_alone(cli, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    result = cli("transcribe", EXAMPLE)
    assert (result.status, result.out) == (0, "Le petit village est situé au bord de la rivière\n")
    assert "french-chars" in result.err
    assert "french-lstm" in result.err


def test_the_bundle_keeps_to_its_size():
    assert (FOLDER / "model.safetensors").stat().st_size <= 10_000_000
    assert sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file()) <= 13_000_000


def test_all_bundled_models_keep_to_30_megabytes():
    files = [path for path in pretrained.FOLDER.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert sum(path.stat().st_size for path in files) <= 30_000_000


def test_the_text_chooses_the_language():
    decoder = Recognizer.load("handwriting").decoder()
    for text, rival in (
        ("I thank you for your kind letter of May", "I thank you fer your kind lettre of Mai"),
        ("je vous remercie de votre lettre", "je yous remercie de votre letter"),
    ):
        # The frames cannot tell the two texts apart.
        frames = np.full((2 * len(text), len(decoder.labels)), 1e-9)
        frames[1::2, 0] = 1
        for place, letters in enumerate(zip(text, rival, strict=True)):
            frames[2 * place, [decoder.labels.index(letter) for letter in letters]] = 1
        assert decoder.decode(np.log(frames)).text == text


def test_its_language_models_fix_real_handwriting(data):
    items = read_manifest(data / "copiste/dev.tsv")[::10]
    recognizer = Recognizer.load("handwriting")

    def errors(**options):
        results = recognizer.transcribe([item.path for item in items], **options)
        return error_rate([item.text for item in items], [result.text for result in results], "cer")

    greedy = errors(greedy=True)
    assert greedy < 0.16
    assert errors() < 0.8 * greedy


def test_it_can_be_fine_tuned_by_name(cli, toy_lines, tmp_path):
    train, dev = toy_lines
    result = cli("train", train, "--dev", dev, "--from", "handwriting", "-o", tmp_path, "--epochs", 0.2)
    assert result.status == 0
    assert Recognizer.load(tmp_path).labels == Recognizer.load("handwriting").labels
