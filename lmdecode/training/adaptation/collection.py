"""A collection's lines: finding them, and holding some out."""

import logging
import random
import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace

from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.progress import some
from lmdecode.records import Item, Place
from lmdecode.text.error_rates import comparable
from lmdecode.text.known import ONLY_MACHINE_TEXT

logger = logging.getLogger(__name__)

LEAST_LINES = 20
"""Of known lines, or of unlabelled ones to train on: about a page."""
LEAST_HELD_OUT, MOST_HELD_OUT = 8, 300
HELD_OUT_SHARE = 0.2
RUN_LINES = 5
"""Where whole pages cannot be held out, runs of this many lines are."""


def sorted_lines(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """The lines and recordings that have ground truth, and the lines of pages that have a machine's text."""
    found = [pair for item in items for pair in _lines_of(item)]
    lines = [
        replace(line, text=comparable(line.text or "")) for line, is_machines in found if not is_machines
    ]
    unchecked = [line for line, is_machines in found if is_machines]
    known = [line for line in lines if line.text]
    if items and not known:
        raise InputError(
            f"{items[0].name}: {ONLY_MACHINE_TEXT}"
            if unchecked
            else f"{items[0].name}: has no transcription, nor has any other known input; "
            "give pages or recordings without their text after --unlabelled"
        )
    if empty := [line.id for line in lines if not line.text]:
        logger.info("left out %s, for lack of text", some(empty))
    return known, unchecked


def _lines_of(item: Item) -> Iterator[tuple[Item, bool]]:
    if item.path is None or not is_page_file(item.path) or item.line:
        yield item, False
        return
    for line in read_page(item.path).lines:
        own = Item(item.id + LINE_MARK + line.id, item.path, line.reference, line=line.id)
        yield own, bool(line.text) and line.reference is None


def shuffled(items: Sequence[Item], seed: int) -> list[Item]:
    """In random order, but for the lines of one page, which stay together so that its scan is opened once."""
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for index, item in enumerate(items):
        groups[(item.path, item.page) if item.names_line else index].append(item)
    return [item for group in random.Random(seed).sample([*groups.values()], len(groups)) for item in group]


def page_of(item: Item) -> str:
    """The page, or the recording, that an item is or lies in."""
    if item.path is None:
        return item.name
    page = item.page or item.extra.get("page")
    if is_page_file(item.path) or item.names_line or item.offset is not None or item.page:
        return f"{item.path}, page {page}" if page else str(item.path)
    # Line images are mostly named after their page, with a number.
    return str(page or item.extra.get("group") or re.sub(r"[\W_]+\d+$", "", item.id))


def identity_of(place: Place) -> Hashable:
    """Equal for one line, whether a page or a row of corrections gave it."""
    outline = None if place.line or place.polygon is None else place.polygon.round().tobytes()
    source = place.source.resolve() if place.source else place.id
    return (
        source,
        None if place.line else place.page,
        place.line,
        outline,
        round(place.start, 2),
        place.channel,
    )


def hold_out(lines: Sequence[Item], seed: int, learnt: Container[str] = ()) -> tuple[list[Item], list[Item]]:
    """The lines to train on, and those to judge by: whole pages, unless that leaves too few of either.

    No line of the `learnt` pages is held out. If too few others are left, none is.
    """
    new = [index for index, line in enumerate(lines) if page_of(line) not in learnt]
    pages = defaultdict(list)
    for index in new:
        pages[page_of(lines[index])].append(index)
    held = _draw(list(pages.values()), len(lines), seed)
    if len(held) < LEAST_HELD_OUT <= len(new):
        logger.info("too few pages to hold out whole ones; holding out runs of lines")
        held = _draw(
            [new[first : first + RUN_LINES] for first in range(0, len(new), RUN_LINES)], len(lines), seed
        )
    held = held if len(new) >= LEAST_HELD_OUT else set()
    return [line for i, line in enumerate(lines) if i not in held], [lines[i] for i in sorted(held)]


def _draw(groups: list[list[int]], total: int, seed: int) -> set[int]:
    wanted = min(max(HELD_OUT_SHARE * total, 1.5 * LEAST_HELD_OUT), MOST_HELD_OUT)
    held: set[int] = set()
    for group in random.Random(seed).sample(groups, len(groups)):
        nearer = len(held) < LEAST_HELD_OUT or len(held) + len(group) / 2 < wanted
        if nearer and len(held) + len(group) <= min(total / 2, 2 * MOST_HELD_OUT):
            held.update(group)
    return held
