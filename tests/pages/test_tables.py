"""Tables and forms go by rows, and prose by columns. Two spaces part the boxes of a layout."""

import re

import numpy as np
import pytest

from lmdecode.pages.geometry import axes_at
from lmdecode.pages.layout.boxes import Strip
from lmdecode.pages.layout.lines import lines_of

WIDTH, HEIGHT = 14, 30


class Typed:
    """The boxes and clues of a layout. A row of dashes is a rule, and takes no room."""

    def __init__(self, layout, pitch, slip):
        self.texts, self.rules, y = {}, [], 0
        for row in layout.strip("\n").splitlines():
            if "---" in row:
                self.rules.append(y - pitch / 2)
                continue
            for place, box in enumerate(re.finditer(r"\S+( \S+)*", row)):
                middle = np.array([(WIDTH * x, y - slip * place) for x in box.span()], float)
                self.texts[Strip(middle, HEIGHT)] = box[0]
            y += pitch

    def text_at(self, point):
        return min(self.texts.items(), key=lambda item: np.hypot(*(item[0].start - point)))[1]

    def text_at_ends(self, strip):
        return self.text_at(strip.start).replace(" ", "")

    def is_ruled(self, x, top, bottom, height):
        return any(top < y < bottom for y in self.rules)


def read(typed, pitch=36, slip=0, **options):
    """The first word of each line, in reading order."""
    page = Typed(typed, pitch, slip)
    lines = lines_of(list(page.texts), axes_at(0), clues=page, **options)
    return " ".join(page.text_at(line.baseline[0]).split()[0] for line in lines)


FORM = """
              TRANSFER RECORD
    Date of the transfer:         11 March 1921
    Sender of the goods:          Harbour board
    Place of the handover:        Northgate quay
    Value of the goods:           Not yet known
"""
PROSE = """
    The harbour board met on       while the upper valley has
    Monday and agreed that the     brought more barley than in
    north quay must be mended      any week since the drought
    before the gales arrive,       came to an end.
"""
BY_ROWS, BY_COLUMNS = (
    "TRANSFER Date 11 Sender Harbour Place Northgate Value Not",
    "The Monday north before while brought any came",
)

LAYOUTS = {
    "form": (FORM, BY_ROWS),
    "prose": (PROSE, BY_COLUMNS),
    "wide cells": (
        """
        Barges wait below the old bridge       Open the lock
        Coal is short                          Order more from the upper valley
        Gales are due on Monday                Mend the north quay
        """,
        "Barges Open Coal Order Gales Mend",
    ),
    "ruled cells of one length": (
        """
        First barge of the morning       Unloads coal at the quay
        ---------------------------------------------------------
        Second barge of the morning      Takes timber to the mill
        ---------------------------------------------------------
        Third barge of the morning       Waits below the old bridge
        """,
        "First Unloads Second Takes Third Waits",
    ),
    "verse": (
        """
        Barges wait below the old bridge,      Open the lock,
        Coal is short,                         Order more from the upper valley;
        Gales are due on Monday.               Mend the north quay.
        """,
        "Barges Coal Gales Open Order Mend",
    ),
    "a label without an entry": (
        """
        Name of the vessel       Kestrel
        Port of registry
        Owner of the cargo       Alder and sons
        Master                   Unknown to the board
        """,
        "Name Kestrel Port Owner Alder Master Unknown",
    ),
    "wrapped cells": (
        """
        Rope of the best hemp, in     Alder and sons, at the     12.50
        coils of forty fathoms        north quay
        --------------------------------------------------------------
        Tar in small barrels          Birch, who is agent for    8.00
                                      the upper valley
        --------------------------------------------------------------
        Nails of copper, with a       Cedar brothers             3.25
        square shank
        """,
        "Rope coils Alder north 12.50 Tar Birch, the 8.00 Nails square Cedar 3.25",
    ),
    "two addresses above a table": (
        """
        Bill to:                  Ship to:
        Alder Trading             Birch and sons
        Northgate 4410            Orchard Road


        Rope of hemp              EUR 1,212.50
        Tar in barrels            EUR 1,108.00
        Nails of copper           EUR 2,003.25
        """,
        "Bill Alder Northgate Ship Birch Orchard Rope EUR Tar EUR Nails EUR",
    ),
    "two addresses above narrow cells": (
        """
        Bill to:                  Ship to:
        Alder Trading             Birch and sons
        Northgate 4410            Orchard Road


        Rope of hemp              Coil    212.50    254.00
        Tar in barrels            Cask    108.00    129.60
        """,
        "Bill Alder Northgate Ship Birch Orchard Rope Coil 212.50 254.00 Tar Cask 108.00 129.60",
    ),
    "columns above a form": (
        PROSE + "\n" + FORM.split("RECORD")[1],
        BY_COLUMNS + BY_ROWS.removeprefix("TRANSFER"),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_order_of_reading(name):
    layout, order = LAYOUTS[name]
    assert read(layout) == order


def test_double_spacing_makes_no_table_of_prose():
    assert (read(PROSE, pitch=60), read(FORM, pitch=60)) == (BY_COLUMNS, BY_ROWS)


def test_entries_that_are_typed_above_the_line_follow_their_labels():
    assert read(FORM, pitch=60, slip=16) == BY_ROWS


def test_the_user_decides_a_doubtful_page():
    assert read(PROSE, layout="rows") == "The while Monday brought north any before came"
    assert read(FORM, layout="columns").endswith("11 Harbour Northgate Not")
