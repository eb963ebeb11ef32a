import os
import subprocess
import sys

import pytest

# The import is stopped before onnxruntime or Lightning starts, so nothing is sent whatever the outcome.
WATCH = """
import os, sys

class Watcher:
    def find_spec(self, name, *_):
        if name in ("onnxruntime", "lightning", "kraken"):
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watcher())
"""


@pytest.mark.parametrize(
    "code",
    [
        "import lmdecode.training.loop",
        "from lmdecode.pages.layout.detector import Detector; Detector('a.onnx')",
        "from lmdecode.pages.layout.kraken import KrakenSegmenter; KrakenSegmenter()",
    ],
)
def test_telemetry_is_off_before_onnxruntime_is_imported(code):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    run = subprocess.run(
        [sys.executable, "-c", WATCH + code], env=environment, capture_output=True, text=True
    )
    assert run.stdout == "1\n", run.stderr
