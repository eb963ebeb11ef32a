import json
import re
from pathlib import Path

from lmdecode import pretrained

ROOT = Path(__file__).parents[2]
SPOKEN = "THE BRAVE KNIGHT DREW HIS SWORD AND RODE HIS MARE THROUGH THE RAIN"


def test_the_default_lms_fix_the_example(cli, hub, tmp_path):
    hub(pretrained.WAV2VEC2), hub(pretrained.ENGLISH_NEURAL)
    outcome = cli(
        "transcribe",
        ROOT / "examples/clip.flac",
        "--model",
        pretrained.WAV2VEC2,
        "--emissions",
        tmp_path / "e",
    )
    assert (outcome.status, outcome.out) == (0, SPOKEN + "\n")
    assert re.search(r"language models: english\.arpa\.xz \(weight .*\), SmolLM2-135M \(weight", outcome.err)
    assert "warning:" not in outcome.err
    assert cli("decode", tmp_path / "e", "--greedy").out == f"clip\t{SPOKEN.replace('RAIN', 'REIN')}\n"


def test_an_lm_fixes_the_default_model_whose_results_name_its_commit(cli, hub, tmp_path):
    hub(pretrained.SPEECH)
    options = "--lm", hub(pretrained.ENGLISH_NEURAL), "--format", "jsonl", "--emissions", tmp_path / "e"
    outcome = cli("transcribe", ROOT / "examples/bells.flac", "--language", "English", *options)
    result = json.loads(outcome.out)
    assert result["text"] == "They heard the church bells peal at dawn."
    assert (result["model"], result["language"]) == (pretrained.SPEECH, "en")
    assert re.fullmatch("[0-9a-f]{40}", result["revision"])
    assert "warning:" not in outcome.err
    assert cli("decode", tmp_path / "e", "--greedy").out.startswith(
        "bells\tThey heard the church bells peal at do"
    )
