"""The page of hits, in Chromium."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from lmdecode import Item, read_audio, read_page, search, transcribe
from lmdecode.report.hits.cutouts import Cutter
from tests.search.test_finding import SPOKEN
from tests.search.toys import LATIN, collect, document

MARKUP = "</p><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def letters(data, tmp_path_factory):
    """A folder with a collection of one page, and one of a recording that is loud only during THANKS."""
    folder = tmp_path_factory.mktemp("letters")
    for suffix in (".xml", ".jpg"):
        shutil.copyfile(data / "collections" / "zola" / f"01{suffix}", folder / f"01{suffix}")
    transcribe(folder / "01.xml", greedy=True, output=folder / "zola.collection")
    seconds = np.arange(160_000) / 16_000
    soundfile.write(folder / "call.wav", np.sin(2000 * seconds) * (abs(seconds - 5.55) < 0.55) / 2, 16_000)
    call = document("call", ["WELL THAT IS ALL FOR NOW THANKS EVERYONE"], SPOKEN, frame_rate=10)
    [utterance] = call.segments
    utterance = replace(utterance, place=replace(utterance.place, source=folder / "call.wav"))
    collect(
        folder / "call.collection",
        replace(call, segments=[utterance], item=Item("call", folder / "call.wav")),
    )
    return folder


def test_a_hit_lies_in_its_line_and_is_cut_from_there(letters):
    [hit] = search(letters, "evaporation", top=1)
    [line] = [line for line in read_page(letters / "01.xml").lines if "evaporation" in line.text]
    (left, top), (right, bottom) = line.polygon.min(0), line.polygon.max(0)
    shares = np.array([line.text.index("evaporation"), line.text.index(" de l'eau")]) / len(line.text)
    assert hit.id == f"01#{line.id}"
    assert top <= hit.box[1] < hit.box[3] <= bottom
    assert (np.array(hit.box[::2]) - left) / (right - left) == pytest.approx(shares, abs=0.08)
    cutout = Cutter()(hit)
    assert Image.open(io.BytesIO(cutout.content)).height <= 96
    assert 0 < cutout.start < 0.5 < cutout.end < 1


def test_a_clip_has_the_hit_where_it_says(letters):
    cutout = Cutter()(*search(letters, "thanks", top=1))
    samples = read_audio(io.BytesIO(cutout.content), 16_000)
    loud = np.flatnonzero(abs(samples) > 0.2)[[0, -1]] / len(samples)
    assert loud == pytest.approx([cutout.start, cutout.end], abs=0.02)


@pytest.mark.parametrize("width, scheme", [(1100, "light"), (320, "dark")])
def test_the_page_is_accessible_and_plays_by_keyboard(cli, letters, visit, width, scheme):
    assert (
        cli("search", letters, "thanks", "deflagration", "combustion", "-o", letters / "hits.html").status
        == 0
    )
    page = visit(letters / "hits.html", viewport={"width": width, "height": 700}, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#query2 article").first.locator("img").count() == 2
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 50)")
    assert Axe().run(page).response["violations"] == []
    for key in ("Tab", "Enter", "Tab", "Space"):
        page.keyboard.press(key)
    assert page.locator("audio").first.evaluate("(audio) => !audio.paused")


def test_markup_stays_text(cli, visit, tmp_path):
    labels = [*LATIN, *"<>/=()"]
    source = collect(tmp_path / "<b>.collection", document(MARKUP, [MARKUP], labels))
    cli("search", source, MARKUP, "-o", tmp_path / "hits.html")
    page = visit(tmp_path / "hits.html")
    assert page.locator("img, h1 b").count() == 0
    assert [page.inner_text(part) for part in ("h2", "h3", ".words")] == [MARKUP, f"{MARKUP}#0", MARKUP]


def test_a_source_that_has_changed_is_not_shown(cli, letters, tmp_path):
    folder = shutil.copytree(letters, tmp_path / "copy")
    Image.new("L", (100, 100)).save(folder / "01.jpg")
    status, _, err = cli("search", folder, "combustion", "-o", folder / "hits.html")
    assert (status, err.count("has changed since it was read")) == (0, 1)
    assert "<mark>" in (folder / "hits.html").read_text("utf-8")
    assert "<img" not in (folder / "hits.html").read_text("utf-8")
