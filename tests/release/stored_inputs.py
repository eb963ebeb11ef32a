"""The inputs of the runs whose journals and emissions lie in tests/stored. Some are too large to keep."""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

STORED = Path(__file__).parents[1] / "stored"
PAGE = (
    "<alto><Description><sourceImageInformation><fileName>sheet.pgm</fileName></sourceImageInformation>"
    '</Description><Layout><Page><TextBlock><TextLine ID="a" HPOS="0" VPOS="0" WIDTH="{}" HEIGHT="{}">'
    '<String CONTENT="hat the"/></TextLine></TextBlock></Page></Layout></alto>'
)


def make_inputs(folder):
    """Files above 256 KB were known by samples, so an input and an option are that large."""
    shutil.copytree(STORED / "recognizer", folder / "model")
    line = Image.open(STORED / "recognizer/line.png").convert("L")
    (lines := folder / "lines").mkdir()
    for name, scale in (("first", 1), ("large", 12), ("last", 2)):
        pixels = np.asarray(line).repeat(scale, 0).repeat(scale, 1)
        (lines / f"{name}.pgm").write_bytes(b"P5 %d %d 255\n" % pixels.shape[::-1] + pixels.tobytes())
    shutil.copy(lines / "first.pgm", lines / "sheet.pgm")
    (lines / "sheet.xml").write_text(PAGE.format(*line.size))
    (folder / "hotwords.txt").write_text("# a remark\n" * 30_000 + "hat\n")
    (folder / "labels.json").write_text(json.dumps(["", " ", "a", "b"]))
    spelt = {"x": [2, 1, 3], "y": [3, 0, 3], "z": [2]}
    np.savez(
        folder / "set.npz", **{key: 9 * np.eye(4, dtype=np.float32)[row] - 9 for key, row in spelt.items()}
    )
