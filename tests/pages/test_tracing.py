"""From a detector's map to straight images of lines."""

import numpy as np
import pytest
from PIL import Image

from lmdecode.pages.geometry import Cut, axes_at, corners
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.gutters import parted_at_gutters
from lmdecode.pages.layout.lines import lines_of
from lmdecode.pages.layout.sampling import sample
from lmdecode.pages.layout.tracing import traced

LEVEL = axes_at(0)
YS, XS = np.mgrid[:200, :600]


def band(middle):
    return (np.abs(YS - middle) < 5) & (XS > 40) & (XS < 560)


def lines(blots):
    return lines_of(traced(blots.astype(np.float32), [corners((30, 0, 570, 26))], LEVEL), LEVEL)


def test_lines_that_touch_are_parted():
    bridge = (np.abs(XS - 300) < 6) & (YS > 60) & (YS < 85)
    found = lines(band(60) | band(85) | bridge)
    assert [line.polygon[:, 1].mean() for line in found] == pytest.approx([60, 85], abs=1.5)


def test_a_bent_line_is_straightened_and_its_words_are_found_again():
    blots = band(60 + (XS - 300) ** 2 / 1500)
    [line] = lines(blots)
    cut = Cut.plan(line.polygon, line.baseline, (600, 200))
    ink = np.asarray(cut.image(Image.fromarray(~blots).convert("L")))[:, 20:-20] < 128
    assert len(ink) < 32
    assert np.ptp(ink.argmax(axis=0)) <= 4
    left, top, right, bottom = cut.box(260, 280)
    assert left < 300 < right and (top + bottom) / 2 == pytest.approx(60, abs=2)


def strip(left, right, y):
    return Strip(np.array([(left, y), (right, y)], float), 30)


@pytest.mark.parametrize(("space", "count"), [(0, 26), (20, 25)])
def test_a_row_that_runs_over_the_gutter_is_parted_and_a_heading_is_not(space, count):
    ys = [36 * row + space * np.sign(row - 6) for row in range(13)]
    rows = [[strip(0, 800, y)] if y == ys[6] else [strip(0, 395, y), strip(400, 800, y)] for y in ys]
    found = lines_of(parted_at_gutters([each for row in rows for each in row]), LEVEL)
    assert len(found) == count
    assert [line.polygon[:, 0].min() for line in found].index(400) == (6 if space else 13)


@pytest.mark.parametrize(("inked", "count"), [((), 20), ((2, 3, 5), 12)])
def test_many_rows_are_parted_if_the_paper_between_them_is_bare(inked, count):
    ends = [strip(left, left + 395, y) for left in (0, 400) for y in (0, 360)]
    rows = [strip(0, 800, 40 * row) for row in range(1, 9)]
    assert len(parted_at_gutters(ends + rows, lambda row, x: row.start[1] / 40 not in inked)) == count


@pytest.mark.parametrize(("text", "rtl"), [("שלום a", True), ("hello ש", False)])
def test_the_script_tells_the_direction(text, rtl):
    page = Image.new("L", (600, 200), 255)
    assert sample(page, lines(band(60)), lambda line: [(char, 0.9) for char in text]) == (False, rtl)
