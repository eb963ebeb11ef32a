from pathlib import Path

import matplotlib
import pytest
from PIL import Image

from lmdecode.datasets.manifest import read_manifest

FONT = Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"
TEXT = '"Un été", dit-il,\tsans pluie ni vent, et bien plus long que tous ceux dont on se souvenait ici.'


def test_lines_are_drawn_from_the_text(cli, tmp_path):
    (text := tmp_path / "text.txt").write_text(f"{TEXT}\n\n漢字\n", encoding="utf-8")
    results = [cli("synth", text, "--font", FONT, "--lines", 6, "-o", tmp_path / name) for name in "ab"]
    assert "left out 1 of" in results[0].err
    items, again = (read_manifest(tmp_path / name / "synthetic.tsv") for name in "ab")
    assert len(items) == 6
    assert {word for item in items for word in item.text.split()} == set(TEXT.split())
    assert [item.path.read_bytes() for item in items] == [item.path.read_bytes() for item in again]
    for item in items:
        with Image.open(item.path) as image:
            assert image.height == 64
            assert image.getextrema()[0] < 100 < image.getpixel((0, 0))


@pytest.mark.parametrize(
    ("content", "font", "message"),
    [
        ("漢字", FONT, "no font has all the characters"),
        ("\n", FONT, "no text to draw"),
        ("a", "text.txt", "not a TrueType or OpenType font"),
        ("a", "gone.ttf", "no such font"),
        ("a", ".", "holds no .ttf or .otf font"),
    ],
)
def test_bad_input_is_refused(cli, tmp_path, content, font, message):
    (text := tmp_path / "text.txt").write_text(content, encoding="utf-8")
    result = cli("synth", text, "--font", tmp_path / font, "-o", tmp_path / "out")
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "out").exists()
