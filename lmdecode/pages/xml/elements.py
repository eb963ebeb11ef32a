"""Small changes to an XML tree that keep its indentation, and writing it out like its source."""

import re

from rapidfuzz.distance import Indel

from lmdecode.pages.geometry import Points
from lmdecode.pages.xml.parsing import Element

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_TOKEN = re.compile(
    r"""<!--.*?--> | <!\[CDATA\[.*?\]\]> | <\?.*?\?> | </[^>]*> | [^<]+
    | <(?:"[^"]*"|'[^']*'|[^>"'])*+> (?:(?<!/>)</[^>]*>)?""",
    re.DOTALL | re.VERBOSE,
)
"""A piece of markup or text. `<a></a>` is one piece, since lxml writes it as `<a/>`."""


def add(parent: Element, name: str, before: Element | None = None, **attributes: str | None) -> Element:
    """A new child in its parent's namespace, indented like its siblings."""
    known = {key: NOT_XML.sub("", value) for key, value in attributes.items() if value is not None}
    child = parent.makeelement(parent.tag[: parent.tag.find("}") + 1] + name, known)
    indent = parent.text if (parent.text or "").isspace() else None
    if before is not None:
        before.addprevious(child)
        child.tail = indent
    else:
        child.tail = parent[-1].tail if len(parent) else indent
        if len(parent):
            parent[-1].tail = indent
        parent.append(child)
    return child


def remove(element: Element) -> None:
    """Remove an element with the indentation before it, so that what follows stays in place."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is not None:
        previous.tail = element.tail
    parent.remove(element)


def point_list(points: Points) -> str:
    return " ".join(f"{x},{y}" for x, y in points.round().clip(0).astype(int))


def serialized(root: Element) -> str:
    from lxml import etree

    body = etree.tostring(root.getroottree(), encoding="unicode")
    standalone = ' standalone="yes"' if root.getroottree().docinfo.standalone else ""
    return f'<?xml version="1.0" encoding="UTF-8"{standalone}?>\n{body}\n'


def tokens_of(root: Element) -> list[str]:
    from lxml import etree

    return _TOKEN.findall(etree.tostring(root, encoding="unicode", with_tail=False))


def serialized_like(source: bytes, before: list[str], root: Element) -> str:
    """The changed tree, with every unchanged piece spelled as in `source`: its quotes, entities, line ends.

    `before` are the tokens of the tree before it was changed.
    """
    if root.getroottree().docinfo.encoding.upper() != "UTF-8" or b"\0" in source:  # UTF-16 need not say so
        return serialized(root)
    spelled = _TOKEN.findall(source.decode())
    first = next(at for at, token in enumerate(spelled) if token[0] == "<" and token[1] not in "?!")
    own, epilogue = spelled[first : first + len(before)], spelled[first + len(before) :]
    if [token[:2] for token in own if token[0] == "<"] != [token[:2] for token in before if token[0] == "<"]:
        return serialized(root)
    after, line_end = tokens_of(root), "\r\n" if b"\r\n" in source else "\n"
    pieces = spelled[:first]
    for block in Indel.opcodes(before, after):
        if block.tag == "equal":
            pieces += own[block.src_start : block.src_end]
        else:
            pieces += (token.replace("\n", line_end) for token in after[block.dest_start : block.dest_end])
    return "".join(pieces + epilogue)
