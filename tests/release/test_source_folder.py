import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from lmdecode import _core

ROOT = Path(__file__).parents[2]


def test_python_in_the_source_folder_finds_the_installed_core(tmp_path):
    unbuilt = shutil.ignore_patterns("_core*", "core", "*.xz", "*.safetensors")
    shutil.copytree(ROOT / "lmdecode", tmp_path / "source/lmdecode", ignore=unbuilt)
    (installed := tmp_path / "site/lmdecode").mkdir(parents=True)
    for path in (_core.__file__, ROOT / "lmdecode/__init__.py"):
        shutil.copy(path, installed)
    program = "import lmdecode; print(lmdecode.Decoder(['', 'a']).decode([[0.1, 0.9]]).text)"
    libraries = os.pathsep.join(map(str, [installed.parent, Path(np.__file__).parents[1]]))
    # -S leaves out the hook of an editable install.
    done = subprocess.run(
        [sys.executable, "-S", "-c", program],
        cwd=tmp_path / "source",
        env=os.environ | {"PYTHONPATH": libraries},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "a\n", done.stderr
