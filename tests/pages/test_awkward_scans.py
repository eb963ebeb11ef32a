"""Forms, close columns, long images and turned lines, from their pixels to their text."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from lmdecode import read_utterances
from lmdecode.pages.geometry import axes_at
from lmdecode.pages.layout import detector
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.paper import Paper
from lmdecode.pages.layout.rivers import parted_at_rivers

FONT = ImageFont.load_default(22)
LABELS, VALUES = (
    ["Date of sending:", "Name of the ship:", "Port of arrival:"],
    ["11/03/1921", "Kestrel II", "Northgate"],
)
ACROSS = [text for row in zip(LABELS, VALUES, strict=True) for text in row]


@pytest.fixture
def scan(cli, rec, det, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *flags: cli("transcribe", *flags, "--model", rec, "--segmenter", det, "--threads", 1)


def text_of(reader, page):
    return [line.text for line in reader.transcribe(page, greedy=True)]


def strip(left, right, y):
    return Strip(np.array([(left, y), (right, y)], float), 26)


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_form_is_read_by_rows(reader, printed, degrees):
    assert " ".join(text_of(reader, printed(LABELS, VALUES).rotate(degrees))) == " ".join(ACROSS)


@pytest.mark.parametrize(
    ("box", "ruled"), [((0, 50, 200, 50), True), ((0, 50, 200, 99), True), ((0, 50, 100, 50), False)]
)
def test_a_rule_or_a_shaded_row_must_pass_the_place(box, ruled):
    ImageDraw.Draw(page := Image.new("L", (200, 100), 255)).rectangle(box, 220)
    assert Paper(page, axes_at(0), list).is_ruled(100, 30, 70, 26) is ruled


@pytest.mark.parametrize(("gap", "rule", "pieces"), [(22, False, 2), (22, True, 2), (7, False, 1)])
def test_lines_are_parted_at_a_gutter_of_one_em_and_not_at_a_space(gap, rule, pieces):
    draw = ImageDraw.Draw(page := Image.new("L", (460, 200), 255))
    for row, words in enumerate(
        ["the board met on", "a day in late May", "to agree that the", "quay be mended"]
    ):
        draw.text((220, 40 + 30 * row), words, 0, FONT, anchor="rm")
        draw.text((220 + gap, 40 + 30 * row), words, 0, FONT, anchor="lm")
    if rule:
        draw.line((231, 0, 231, 200), 0)
    strips = [strip(30, 440, 40 + 30 * row) for row in range(4)]
    parted = parted_at_rivers(strips, Paper(page, axes_at(0), list).gaps)
    assert [each.end[0] for each in parted] == pytest.approx([226, 440][-pieces:] * 4, abs=5)


def test_a_long_image_is_read_whole_wherever_its_tiles_meet(reader, monkeypatch):
    monkeypatch.setattr(detector, "MAX_SIDE", 416)
    lines = [f"message {number}" for number in range(12)]
    draw = ImageDraw.Draw(page := Image.new("L", (160, 1500), 255))
    for row, line in enumerate(lines):
        draw.text((20, 20 + 125 * row), line, 0, FONT)
    assert text_of(reader, page) == lines


def test_small_print_on_a_large_sheet_is_looked_at_again(reader, printed, monkeypatch):
    monkeypatch.setattr(detector, "MAX_SIDE", 256)
    monkeypatch.setattr(detector, "TILE_OVERLAP", 64)
    (page := Image.new("RGB", (1200, 1200), "white")).paste(printed(LABELS), (300, 500))
    assert text_of(reader, page) == LABELS


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_line_is_read_the_way_that_it_is_legible(reader, printed, degrees):
    (page := Image.new("RGB", (540, 270), "white")).paste(printed(LABELS))
    page.paste(
        printed(["seen by the court"]).rotate(degrees, expand=True), (270, 0 if degrees % 180 else 170)
    )
    assert sorted(text_of(reader, page)) == sorted([*LABELS, "seen by the court"])


def test_the_words_of_a_line_that_is_upside_down_are_where_they_stand(scan, printed):
    (page := Image.new("RGB", (260, 240), "white")).paste(printed(LABELS))
    page.paste(printed(["seen by the court"]).rotate(180), (0, 140))
    page.save("scan.png")
    boxes = {
        word["text"]: word["box"] for word in json.loads(scan("scan.png", "--format", "jsonl").out)["words"]
    }
    assert boxes["seen"] == pytest.approx([188, 176, 242, 202], abs=9)


def test_layout_decides_the_order(scan, printed):
    printed(LABELS, VALUES).save("scan.png")
    assert scan("scan.png", "--layout", "columns").out.splitlines() == LABELS + VALUES
    assert "auto, rows or columns" in scan("scan.png", "--layout", "table").err


def test_the_text_of_a_region_is_shared_among_the_lines_that_are_found(reader, printed, tmp_path):
    printed(LABELS).save(tmp_path / "scan.png")
    text = f"<TextEquiv><Unicode>{' '.join(LABELS)}</Unicode></TextEquiv>"
    (tmp_path / "scan.xml").write_text(f"<PcGts><Page><TextRegion>{text}</TextRegion></Page></PcGts>")
    assert [line.text for line in read_utterances(tmp_path / "scan.xml", model=reader)] == LABELS
