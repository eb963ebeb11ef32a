"""From boxes to lines. A layout is drawn as text, in which each run of letters is a box."""

import math
import re

import numpy as np
import pytest

from lmdecode.pages.geometry import Cut, corners
from lmdecode.pages.layout.boxes import strip_of, writing_axes
from lmdecode.pages.layout.lines import lines_of

WIDTH, HEIGHT, PITCH = 20, 30, 36

LAYOUTS = {
    "words are joined": """
        aaaaaaaa aaa aaaaaaaaaaa
        bbbb bbbbbbbbbbbbb  bbbb
          cccccccccc ccc
    """,
    "columns under a title": """
            aaaaaaaaaaaaaaaaaa
        bbbbbbbbbbbb  ffffffffffff
        cccccccccccc  gggggggggggg
        dddddd        hhhhhhhhhhhh
        eeeeeeeeeeee  iiiii
        jjjjjjjjjjjjjjjjjjjjjjjjjj
    """,
    "a heading between two sets of columns": """
        aaaaaaaaaa dddddddddd
        bbbbbbbbbb eeeeeeeeee
        cccccccccc ffffffffff
           ggggggggggggggg
        hhhhhhhhh  kkkkkkkkk  nnnnnnnnn
        iiiiiiiii  lllllllll  ooooooooo
        jjjjjjjjj  mmmmmmmmm  ppppppppp
    """,
    "facing pages, one with columns": """
        aaaaaaaaaaaaaaaaaaaaa      hhhhhhhhhhhhhhhh
        bbbbbbbbb   eeeeeeeee      iiiiiiiiiiiiiiii
        ccccccccc   fffffffff      jjjjjjjjjjjjjjjj
        ddddddddd   ggggggggg      kkkkkkkk
    """,
    "facing pages that are written at different heights": """
                             cccccccccccc
                             dddddddddddd
                             eeeeeeeeeeee

        aaaaaaaaaaaa
        bbbbbbbbbbbb
    """,
    "a line that reaches over the gutter": """
        aaaaaaaaaaaa    ffffffffffff
        bbbbbbbbbbbb  gggggggggggggg
        ccccccccccccccc hhhhhhhhhhhh
        dddddddddddd  iiiiiiiiiiiiii
        eeeeeeeeeeee  jjjjjjjjjjjjjj
    """,
    "a table of contents goes by rows": """
        aaaaaaaaaaaaaa       bb
        cccccccccc           dd
        eeeeeeeeeeee         ff
        gggggggg             hh
    """,
    "a letter's date comes before its greeting": """
                         aaaaaaaaaa
                         bbbbbbbbbb
        cccccccccc
        ddddddddddddddddddddddddddd
        eeeeeeeeeeeeeeeeeeeeeeeeeee
    """,
}


def read(layout, degrees=0, mirrored=False, upside_down=False, **options):
    """For each line that is found, the letters of the boxes that it covers."""
    angle = math.radians(degrees)
    turn = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    turn = np.diag([-1 if mirrored else 1, 1]) @ turn
    boxes = [
        (
            run[0][0],
            corners((WIDTH * run.start(), PITCH * row, WIDTH * run.end(), PITCH * row + HEIGHT)) @ turn
            + 2000,
        )
        for row, text in enumerate(layout.splitlines())
        for run in re.finditer(r"\w+", text)
    ]
    np.random.default_rng(0).shuffle(boxes)
    found = []
    axes = writing_axes([quad for _, quad in boxes])
    strips = [strip_of(quad @ axes.T) for _, quad in boxes]
    if upside_down:
        strips, axes = [strip.upside_down() for strip in strips], -axes
    for line in lines_of(strips, axes, **options):
        cut = Cut.plan(line.polygon, line.baseline, (4000, 4000))
        assert cut.size[1] < 1.3 * HEIGHT, "the line is not level"
        places = [(letter, (quad.mean(axis=0) - cut.origin) @ cut.axes.T) for letter, quad in boxes]
        found.append("".join({letter for letter, at in places if (at > 0).all() and (at < cut.size).all()}))
    return found


def letters(layout):
    return sorted(set(re.findall(r"\w", layout)))


@pytest.mark.parametrize("degrees", [0, 2, -7, 90])
@pytest.mark.parametrize("name", LAYOUTS)
def test_lines_come_whole_level_and_in_order(name, degrees):
    assert read(LAYOUTS[name], degrees) == letters(LAYOUTS[name])


@pytest.mark.parametrize("name", LAYOUTS)
def test_right_to_left_is_the_mirror_image(name):
    assert read(LAYOUTS[name], mirrored=True, rtl=True) == letters(LAYOUTS[name])


@pytest.mark.parametrize("degrees", [180, -90])
def test_a_page_that_is_known_to_be_upside_down(degrees):
    layout = LAYOUTS["columns under a title"]
    assert read(layout, degrees, upside_down=True) == letters(layout)


def test_no_boxes_are_no_lines():
    assert lines_of([], writing_axes([])) == []
