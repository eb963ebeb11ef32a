"""Invisible text, and where on a page it goes."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pikepdf

from lmdecode.pages.pdf.content import INVISIBLE, OWN_FONT, own_resources
from lmdecode.pages.pdf.font import ADVANCE, DESCENT, InvisibleFont

# For each /Rotate: the top left corner of the page as it is shown, and its two edges, in shares of its box.
_SHOWN = {
    0: [(0, 1), (1, 0), (0, -1)],
    90: [(0, 0), (0, 1), (1, 0)],
    180: [(1, 0), (-1, 0), (0, 1)],
    270: [(1, 1), (0, -1), (-1, 0)],
}


class Run(NamedTuple):
    """Characters from left to right, in a rectangle that is measured in shares of the page as it is shown."""

    text: str
    corner: Sequence[float]
    """The bottom left one."""
    along: Sequence[float]
    up: Sequence[float]


class Placed(NamedTuple):
    """A run in the page's own coordinates."""

    text: str
    corner: np.ndarray
    along: np.ndarray
    up: np.ndarray

    @property
    def box(self) -> np.ndarray:
        """Left, bottom, right and top."""
        corners = self.corner + np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) @ [self.along, self.up]
        return np.concatenate([corners.min(axis=0), corners.max(axis=0)])


def place(runs: Sequence[Run], box: Sequence[float], rotation: int = 0) -> list[Placed]:
    """The runs on a page of which `box` is shown. Those with no text or no area are left out."""
    low, high = np.reshape(box, (2, 2))
    origin, *edges = np.array(_SHOWN[rotation]) * (high - low)
    placed = []
    for run in runs:
        corner, along, up = np.array([run.corner, run.along, run.up]) @ edges
        if run.text and np.isfinite(corner).all() and abs(along[0] * up[1] - along[1] * up[0]) > 0:
            placed.append(Placed(run.text, low + origin + corner, along, up))
    return placed


def lay(pdf: pikepdf.Pdf, page: pikepdf.Page, runs: Sequence[Placed], font: InvisibleFont) -> None:
    """The text goes before all else, where no state that the page fails to restore can move it."""
    page.Resources = own_resources(pdf, page.get("/Resources"), "/Font")
    page.Resources.Font[OWN_FONT] = font.font
    rows = ["q BT", f"{INVISIBLE} Tr", *_operators(runs, font), "ET Q\n"]
    page.contents_add("\n".join(rows).encode(), prepend=True)


def _operators(runs: Sequence[Placed], font: InvisibleFont) -> Iterator[str]:
    """A space is set with the word before it. PDFium may take a lone character for vertical writing."""
    for (text, corner, along, up), following in zip_longest(runs, runs[1:]):
        if text == " ":
            continue
        size, length = np.hypot(*up), np.hypot(*along)
        matrix = [*along / length, *up / size, *corner + DESCENT * up]
        stretch = 100 * length / (size * ADVANCE * len(text))
        numbers = " ".join(f"{value:.4f}" for value in matrix)
        codes = font.encode(text + " " * (following is not None and following.text == " "))
        yield f"{OWN_FONT} {size:.3f} Tf {stretch:.3f} Tz {numbers} Tm {codes} Tj"
