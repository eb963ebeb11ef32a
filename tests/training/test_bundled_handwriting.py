from pathlib import Path

from lmdecode import Recognizer, pretrained
from lmdecode.inputs.manifest import read_manifest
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
