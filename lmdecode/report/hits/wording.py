"""What the terminal and the page both say of a hit."""

from typing import NamedTuple

from lmdecode.collection.search.hits import Hit
from lmdecode.collection.search.searching import Answer


class Context(NamedTuple):
    before: str
    found: str
    after: str


def context(hit: Hit, reach: int) -> Context:
    """The transcript at a hit, with up to `reach` characters on either side. A slash marks a new line."""
    first, last = hit.parts[0], hit.parts[-1]
    before, after = first.text[: first.span[0]], last.text[last.span[1] :]
    if len(before) > reach:
        before = "…" + before[-reach:].split(" ", 1)[-1]
    if len(after) > reach:
        after = after[:reach].rsplit(" ", 1)[0] + "…"
    found = " / ".join(part.text[slice(*part.span)] for part in hit.parts)
    return Context(before, found or "□", after)


def count(answer: Answer) -> str:
    number = len(answer.hits)
    if answer.has_more:
        return f"the best {number:,} hits" if number > 1 else "the best hit"
    return {0: "no hits", 1: "1 hit"}.get(number, f"{number:,} hits")


def percent(hit: Hit) -> str:
    """Only a person's text rounds to 100%."""
    return "100%" if hit.probability == 1 else f"{min(hit.probability, 0.99):.0%}"


def where(hit: Hit, *, named: bool) -> str:
    """Its line's id, with its time in a recording, and with its collection's name if that is `named`."""
    name = f"{hit.collection.stem}: {hit.id}" if named and hit.collection else hit.id
    if hit.unit != "seconds":
        return name
    minutes, seconds = divmod(int(hit.start), 60)
    clock = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else str(minutes)
    return f"{name} at {clock}:{seconds:02d}"
