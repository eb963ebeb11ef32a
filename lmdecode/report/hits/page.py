"""Hits as one HTML file that needs nothing else, and has no script."""

import base64
import logging
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from lmdecode.collection.search.hits import Hit
from lmdecode.collection.search.searching import Answer
from lmdecode.errors import InputError, MissingExtraError
from lmdecode.report.hits import wording
from lmdecode.report.hits.cutouts import Cutter

MOST_CUTOUTS = 2000
"""The likeliest hits get their picture or sound, which take about 10 KB each."""
# Characters of context on either side of a hit.
_REACH = 90

logger = logging.getLogger(__name__)


class _Shown(NamedTuple):
    url: str
    start: float
    end: float


def render_hits(title: str, answers: Sequence[Answer], *, named: bool = False) -> str:
    """With `named`, each hit names its collection."""
    assets = files("lmdecode.report") / "assets"
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    hits = [hit for answer in answers for hit in answer.hits]
    shown = _cutouts(hits)
    page = environment.from_string((assets / "hits.html").read_text("utf-8")).render(
        title=title,
        answers=answers,
        named=named,
        reach=_REACH,
        wording=wording,
        cutouts=lambda hit: shown.get(id(hit), []),
        style="\n".join((assets / name).read_text("utf-8") for name in ("page.css", "hits.css")),
    )
    # A file name need not be valid Unicode.
    return page.encode(errors="replace").decode()


def _cutouts(hits: Sequence[Hit]) -> dict[int, list[_Shown]]:
    """By the identity of the hit."""
    likeliest = sorted(
        (hit for hit in hits if hit.collection and hit.unit != "frames"), key=lambda hit: -hit.probability
    )
    if len(likeliest) > MOST_CUTOUTS:
        logger.warning("only the %d likeliest hits have their image or sound; search for less", MOST_CUTOUTS)
    shown: dict[int, list[_Shown]] = {}
    faults = []
    cut_out = Cutter()
    for hit in sorted(likeliest[:MOST_CUTOUTS], key=lambda hit: (hit.collection, hit.document.id)):
        try:
            shown[id(hit)] = [
                _Shown(
                    f"data:{cut.media_type};base64,{base64.b64encode(cut.content).decode()}",
                    cut.start,
                    cut.end,
                )
                for cut in map(cut_out, hit.parts)
            ]
        except (InputError, MissingExtraError) as error:
            faults.append(error)
    if faults:
        logger.warning("%d of the hits lack their image or sound: %s", len(faults), faults[0])
    return shown
