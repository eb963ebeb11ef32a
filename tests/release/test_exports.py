import re
import subprocess
import sys
from pathlib import Path

from scripts.api_reference import PAGE, reference

ROOT = Path(__file__).parents[2]


def test_the_api_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python scripts/api_reference.py"


def test_the_docs_import_only_what_is_exported():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    modules = {
        name for page in pages for name in re.findall(r"from (lmdecode\S*) import", page.read_text("utf-8"))
    }
    assert {name for name in modules if not name.startswith("lmdecode.compat")} == {"lmdecode", "lmdecode.lm"}


def test_every_listed_export_loads_in_the_base_install():
    extras = ["torch", "PIL", "lxml", "soundfile", "av", "soxr", "onnxruntime", "ray"]
    script = f"import sys; sys.modules.update(dict.fromkeys({extras})); from lmdecode import *"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""
