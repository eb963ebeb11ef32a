"""Changing some words of a text, and leaving what lies between them as it is."""

from collections.abc import Sequence

from lmdecode.text.scripts import join_words


def spliced(text: str, changes: Sequence[tuple[tuple[int, int], Sequence[str]]]) -> str:
    """`text` with other words at some spans, given in order. A span that gets none takes a space with it.

    >>> spliced("a <i>b c</i>", [((0, 1), ["x", "y"]), ((7, 8), [])])
    'x y <i>b</i>'
    """
    for (start, end), words in reversed(changes):
        if not words and text[end : end + 1] == " ":
            end += 1
        elif not words and text[:start].endswith(" "):
            start -= 1
        text = text[:start] + join_words(words) + text[end:]
    return text
