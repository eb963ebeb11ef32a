"""Ranked hits in their context, as coloured text."""

import re

from rich.cells import cell_len
from rich.text import Text

from lmdecode.collection.search.searching import Answer
from lmdecode.report.hits import wording

# Characters of context on either side of a hit.
_REACH = 32
# A terminal would obey these.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub("\ufffd", text), style)


def answer_text(answer: Answer, *, named: bool = False) -> Text:
    """A heading and a line for each hit. Brackets mark the place, for where there is no colour."""
    lines = [Text.assemble(_text(answer.query, "bold"), f": {wording.count(answer)}")]
    places = [wording.where(hit, named=named) for hit in answer.hits]
    width = max(map(cell_len, places), default=0)
    for hit, place in zip(answer.hits, places, strict=True):
        before, found, after = wording.context(hit, _REACH)
        lines.append(
            Text.assemble(
                f"{wording.percent(hit):>6}  ",
                _text(place + " " * (width + 2 - cell_len(place)), "dim"),
                _text(before),
                _text(f"[{found}]", "bold green"),
                _text(after),
            )
        )
    return Text("\n").join([*lines, Text()])
