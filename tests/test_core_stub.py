"""`_core.pyi` is what nanobind's generator writes for the core that is built."""

import ast
import subprocess
import sys
from pathlib import Path

import lmdecode

COMMAND = ["-m", "nanobind.stubgen", "-q", "-m", "lmdecode._core", "-o"]


def declarations(path):
    """Without the values of constants, some of which depend on the processor."""
    tree = ast.parse(path.read_text())
    return [
        ast.unparse(node).split(" = ")[0] if isinstance(node, ast.AnnAssign) else ast.unparse(node)
        for node in tree.body
    ]


def test_the_stub_is_current(tmp_path):
    subprocess.run([sys.executable, *COMMAND, tmp_path / "_core.pyi"], check=True)
    kept = Path(lmdecode.__file__).with_name("_core.pyi")
    assert declarations(kept) == declarations(tmp_path / "_core.pyi"), (
        f"the stub is out of date; run: python {' '.join(COMMAND)} lmdecode/_core.pyi"
    )
