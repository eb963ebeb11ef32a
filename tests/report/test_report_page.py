import base64
import io
import json
import re
import zlib
from pathlib import Path

import lxml.html
import numpy as np
import pytest
import soundfile
from PIL import ExifTags, Image

from lmdecode.records import Document, Item, Place, Segment
from lmdecode.report.media import loaders
from tests.segments import segment

CLOSE = "a; c.6/b.4"
STORED = Path(__file__).parents[1] / "stored" / "recognizer"


def parsed(path):
    page = lxml.html.fromstring(path.read_text("utf-8"))
    return page, [json.loads(row) for row in page.get_element_by_id("details").text.splitlines()]


def content(url):
    return io.BytesIO(base64.b64decode(url.partition(",")[2]))


def test_the_page_holds_all_it_needs(explain, tmp_path):
    status, out, _ = explain({"one": (CLOSE, "ab"), "empty": ("", "a")}, "-o", tmp_path / "report.html")
    assert status == 0 and out.startswith("The language model removed 50% of the errors.")
    page, details = parsed(tmp_path / "report.html")
    assert not page.xpath("//*[@src or @href[not(starts-with(., '#'))]]")
    assert not re.search(r"https?:(?!//www.w3.org/2000/svg)", (tmp_path / "report.html").read_text("utf-8"))
    heat = details[0]["heat"]
    levels = np.frombuffer(zlib.decompress(base64.b64decode(heat["levels"])), np.uint8).reshape(3, 2)
    assert heat["labels"] == [2, 3, 4]
    np.testing.assert_allclose((levels / 255) ** 2, [[1, 0], [0, 0.4], [0, 0.6]], atol=0.06)


def test_line_images_are_embedded_within_a_budget(cli, tmp_path, monkeypatch):
    command = ["explain", STORED / "line.png", "--model", STORED, "-o", tmp_path / "report.html"]
    assert cli(*command).status == 0
    page, _ = parsed(tmp_path / "report.html")
    assert Image.open(content(page.get_element_by_id("media0").text)).format == "WEBP"
    monkeypatch.setattr("lmdecode.report.page.MEDIA_BYTES", 10)
    assert "1 items lack theirs" in cli(*command).err
    assert parsed(tmp_path / "report.html")[0].get_element_by_id("media0", None) is None


def test_audio_is_compressed(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(44_100) / 10) / 2, 44_100)
    document = Document("a", [segment("a", np.zeros((50, 2)), "seconds", 0.02)])
    url = loaders([Item("a", tmp_path / "a.wav")], [document])["a"]()
    assert url.startswith("data:audio/ogg;") and len(url) < 20_000
    assert soundfile.info(content(url)).duration == pytest.approx(1, abs=0.05)


def test_media_lose_their_tags(tmp_path):
    import av

    with av.open(tmp_path / "a.opus", "w") as file:
        file.metadata["artist"] = "SECRET"
        stream = file.add_stream("libopus", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16_000), np.float32), "flt", "mono")
        frame.sample_rate = 16_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    tags = Image.Exif()
    tags[ExifTags.Base.Artist] = "SECRET"
    Image.new("L", (200, 32)).save(tmp_path / "b.webp", exif=tags, xmp=b"SECRET")
    for name, unit in (("a.opus", "seconds"), ("b.webp", "pixels")):
        assert b"SECRET" in (tmp_path / name).read_bytes()
        document = Document(
            "a", [Segment(Place("a"), unit=unit, frame_size=0.02, emissions=np.zeros((50, 2)))]
        )
        assert b"SECRET" not in content(loaders([Item("a", tmp_path / name)], [document])["a"]()).read()
