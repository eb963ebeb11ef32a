"""The code blocks, links and headings of the project's pages."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PARSER = MarkdownIt("commonmark").enable("table")


class Block(NamedTuple):
    language: str
    code: str
    line: int
    shown: str | None
    """The output that the page prints right below it."""


def _tokens(page):
    return PARSER.parse(page.read_text("utf-8"))


def blocks(page):
    """A block with no language counts as `sh` if it begins with a command of ours."""
    tokens = _tokens(page)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type in ("fence", "code_block"):
            is_output = following is not None and following.type == "fence" and following.info in ("", "text")
            language = token.info or ("sh" if token.content.startswith("lmdecode ") else "")
            yield Block(language, token.content, token.map[0] + 1, following.content if is_output else None)


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [target for token in inline if (target := token.attrs.get("href") or token.attrs.get("src"))]


@cache
def anchors(page):
    """As GitHub makes them from the headings."""
    tokens, seen, found = _tokens(page), Counter(), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found
