"""Giving a line of ALTO or PAGE another text by changing only the words that differ.

Every other word keeps its element, and with it its id, box, style, tags, glyphs and second readings.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from lmdecode.pages.geometry import Box, bounds
from lmdecode.pages.xml.elements import add, remove
from lmdecode.pages.xml.parsing import Element, XmlLine, XmlPage, local_name, stated_confidence, word_box
from lmdecode.pages.xml.words import (
    WordIds,
    add_word,
    set_box,
    set_confidence,
    set_text,
    text_of,
)
from lmdecode.text.differences import stretches
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import UNIT, needs_space, spaced_before, words_of

TAG_WITH_OFFSET = re.compile(r"[\w.-]+\s*\{[^}]*\boffset\s*:[^}]*\}\s*")
"""How Transkribus marks a stretch of a line's text, in the attribute `custom`."""
_OFFSET, _LENGTH = (re.compile(rf"(\b{name}\s*:\s*)(\d{{1,9}})") for name in ("offset", "length"))
_INHERITED = ("STYLE", "STYLEREFS", "LANG", "language")
"""What the second half of a word that is split takes over from the first."""


def patch_line(page: XmlPage, line: XmlLine, old: KnownText, new: KnownText, ids: WordIds) -> None:
    """Make the line say `new`, and mark the words that a person has checked."""
    if new.text != old.text:
        words = _words(line)
        if page.is_alto and _has_text_by_line(page, line):
            _respell(page, line.element.find("{*}String"), new.text)
        elif words or page.is_alto:
            for group, text, following in _changes(words, old.text, new.text):
                _replace(page, line, group, text, following, ids)
        if page.is_alto:
            _mend_spaces(line, new.text, set(words), ids)
        else:
            _move_tags(line.element, text_of(line.element), new.text)
            set_text(line.element, new.text)
            set_confidence(line.element, None)
    _mark_words(line, new, old.proofread, page.is_alto)


def _words(line: XmlLine) -> list[Element]:
    return [each for each in line.element.iterchildren("{*}String", "{*}HYP", "{*}Word") if _text(each)]


def _text(word: Element) -> str:
    return " ".join(text_of(word).split())


def _has_text_by_line(page: XmlPage, line: XmlLine) -> bool:
    """Many tools write one String for all of a line."""
    if len(list(line.element.iterchildren("{*}String", "{*}HYP"))) != 1:
        return False
    return not _words(line) or any(" " in _text(each) for each in page.root.iter("{*}String"))


def _spans(words: Sequence[Element], text: str) -> tuple[str, list[tuple[int, int]]]:
    """The words written out with the spaces of `text`, and where each lies in that."""
    texts, joined, spans = list(map(_text, words)), "", []
    for word, spaced in zip(texts, spaced_before(text, texts), strict=True):
        joined += " " * spaced + word
        spans.append((len(joined) - len(word), len(joined)))
    return joined, spans


def _cuts(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The pairs of places at which both texts can be cut, so that the parts between correspond."""
    at = (0, 0)
    for start, end, other in [*stretches(old, new), (len(old), len(old), [])]:
        paired = (end if end - start == len(other) else start) - at[0]
        yield from ((at[0] + step, at[1] + step) for step in range(paired + 1))
        at = (end, at[1] + start - at[0] + len(other))


def _changes(
    words: Sequence[Element], old: str, new: str
) -> Iterator[tuple[list[Element], str, Element | None]]:
    """Each run of elements that must change, its new text, and the element after it.

    An element may hold several words, and a word may be several elements, as with a hyphen.
    """
    old, spans = _spans(words, old)
    old_units, new_units = (list(regex.finditer(UNIT, text)) for text in (old, new))
    starting_at = {start: index for index, (start, _) in enumerate(spans)}
    edges = [starting_at.get(unit.start()) for unit in old_units] + [len(words)]
    cuts = _cuts([unit[0] for unit in old_units], [unit[0] for unit in new_units])
    usable = [(edge, at) for index, at in cuts if (edge := edges[index]) is not None]
    if words and local_name(words[-1]) == "HYP":  # nothing may be put after it
        usable = [cut for cut in usable if cut[0] < len(words)] + [usable[-1]]
    for (first, start), (last, end) in pairwise(usable):
        before = old[spans[first][0] : spans[last - 1][1]] if first < last else ""
        after = new[new_units[start].start() : new_units[end - 1].end()] if start < end else ""
        if before != after:
            yield list(words[first:last]), after, words[last] if last < len(words) else None


def _replace(
    page: XmlPage, line: XmlLine, group: list[Element], text: str, following: Element | None, ids: WordIds
) -> None:
    """Give the elements of `group` this text. With more or fewer words, those share the group's room."""
    for hyphen in [each for each in group if local_name(each) == "HYP"]:
        group.remove(hyphen)
        stem = text.removesuffix(_text(hyphen))
        if following is None and stem != text and stem[-1:].strip():
            text, following = stem, hyphen
        else:
            remove(hyphen)
    if len(group) == 1 and " " in _text(group[0]):
        texts = [text] if text else []
    else:
        by_character = all(len(words_of(_text(word))) == 1 for word in _words(line))
        texts = words_of(text) if by_character else text.split()
    leftwards = any(unicodedata.bidirectional(char) in ("R", "AL") for char in (line.text or "") + text)
    room = _room(line, group, following, leftwards)
    words = group[: len(texts)]
    for word in group[len(texts) :]:
        _remove_word(word)
    for _ in texts[len(group) :]:
        words.append(add_word(line, page.is_alto, ids.new(line), following))
        words[-1].attrib.update({k: v for k, v in group[-1].items() if k in _INHERITED} if group else {})
    for word, spelling in zip(words, texts, strict=True):
        _respell(page, word, spelling)
    if texts and len(texts) != len(group):
        for word, box in zip(words, shares(room, texts, leftwards), strict=True):
            set_box(word, box)


def _remove_word(word: Element) -> None:
    """One of the spaces beside it goes with it."""
    beside = (word.getnext(), word.getprevious())
    space = next((each for each in beside if each is not None and local_name(each) == "SP"), None)
    remove(word)
    if space is not None:
        remove(space)


def _room(line: XmlLine, group: Sequence[Element], following: Element | None, leftwards: bool) -> Box:
    """The box of the group, or the gap where a word is put in."""
    whole = bounds(line.polygon) if len(line.polygon) else (0, 0, 0, 0)
    if boxes := [box for box in map(word_box, group) if box]:
        return bounds(np.array(boxes).reshape(-1, 2))
    words = [word for word in _words(line) if word not in group]
    place = words.index(following) if following in words else len(words)
    sides = [word_box(words[at]) if 0 <= at < len(words) else None for at in (place - 1, place)]
    on_left, on_right = sides[::-1] if leftwards else sides
    left, right = on_left[2] if on_left else whole[0], on_right[0] if on_right else whole[2]
    _, top, _, bottom = on_left or on_right or whole
    # Where the neighbours leave no gap, the word overlaps them by enough to be found and marked.
    lacking = max((bottom - top) / 2 - (right - left), 0)
    return max(left - lacking / 2, 0), top, right + lacking / 2, bottom


def shares(box: Box, words: Sequence[str], leftwards: bool = False) -> Iterator[Box]:
    """A part of the box for each word, as wide as its letters need."""
    left, top, right, bottom = box
    ends = [0, *accumulate(map(len, words))]
    edges = np.interp(ends, (0, ends[-1]), (right, left) if leftwards else (left, right))
    return ((min(pair), top, max(pair), bottom) for pair in pairwise(edges.tolist()))


def _respell(page: XmlPage, word: Element, text: str) -> None:
    if (old := _text(word)) == text:
        return
    glyphs = word.findall("{*}Glyph")
    fitting = [text_of(glyph) for glyph in glyphs] == list(old) and len(text) == len(old)
    for at, glyph in enumerate(glyphs):
        if not fitting:
            remove(glyph)
        elif text[at] != old[at]:
            set_text(glyph, text[at])
            set_confidence(glyph, None)
            glyph.attrib.pop("GC", None)
    set_text(word, text)
    set_confidence(word, None)
    word.attrib.pop("CC", None)
    if word.get("SUBS_TYPE") in ("HypPart1", "HypPart2"):
        _respell_whole_word(page, word, old.rstrip("-¬"), text.rstrip("-¬"))


def _respell_whole_word(page: XmlPage, part: Element, old: str, new: str) -> None:
    """Both halves of a hyphenated word repeat all of it."""
    whole, is_first = part.get("SUBS_CONTENT", ""), part.get("SUBS_TYPE") == "HypPart1"
    if not (whole.startswith(old) if is_first else whole.endswith(old)):
        return
    halves = [each for each in page.root.iter("{*}String") if each.get("SUBS_TYPE", "").startswith("HypPart")]
    first = halves.index(part) - (not is_first)
    for half in halves[max(first, 0) : first + 2]:
        if half.get("SUBS_CONTENT") == whole:
            half.set("SUBS_CONTENT", new + whole[len(old) :] if is_first else whole.removesuffix(old) + new)


def _mend_spaces(line: XmlLine, text: str, old: set[Element], ids: WordIds) -> None:
    """Put an SP where `text` has a space, and only there. A file that leaves them out may go on so."""
    words = _words(line)
    spaced = list(spaced_before(text, list(map(_text, words))))
    for (before, word), wanted in zip(pairwise(words), spaced[1:], strict=True):
        between = list(line.element)[line.element.index(before) + 1 : line.element.index(word)]
        spaces = [each for each in between if local_name(each) == "SP"]
        implied = before in old and word in old and needs_space(_text(before), _text(word))
        if wanted and not spaces and not implied:
            add(line.element, "SP", word)
        for space in () if wanted else spaces:
            remove(space)
    if line.element.find("{*}String") is None:  # ALTO wants at least one
        add_word(line, True, ids.new(line))


def _move_tags(line: Element, old: str, new: str) -> None:
    """Tags at offsets follow their letters, and go if none of those is left."""
    blocks = Levenshtein.opcodes(old, new)

    def moved(tag: re.Match[str]) -> str:
        offset, length = _OFFSET.search(tag[0]), _LENGTH.search(tag[0])
        if not offset or not length:
            return ""
        start, end = int(offset[2]), int(offset[2]) + int(length[2])
        places = [
            block.dest_start + at - block.src_start
            for block in blocks
            if block.tag in ("equal", "replace")
            for at in range(max(start, block.src_start), min(end, block.src_end))
        ]
        if not places:
            return ""
        shifted = _OFFSET.sub(rf"\g<1>{places[0]}", tag[0])
        return _LENGTH.sub(rf"\g<1>{places[-1] + 1 - places[0]}", shifted)

    if TAG_WITH_OFFSET.search(custom := line.get("custom", "")):
        line.set("custom", TAG_WITH_OFFSET.sub(moved, custom).strip())


def _mark_words(line: XmlLine, known: KnownText, was_proofread: bool, alto: bool) -> None:
    """A word that a person typed or kept is certain, and in ALTO is marked as checked."""
    words = _words(line)
    text, spans = _spans(words, known.text)
    units = [unit.span() for unit in regex.finditer(UNIT, text)]
    for word, (start, end) in zip(words, spans, strict=True):
        if local_name(word) == "HYP":
            continue
        own = [at for at, unit in enumerate(units) if unit[0] < end and unit[1] > start]
        if known.status is not Status.ACCEPTED and all(at in known.confirmed for at in own):
            set_confidence(word, 1)
            word.attrib.update({"CS": "true"} if alto else {})
        elif was_proofread and known.status is not Status.ACCEPTED:
            word.attrib.pop("CS", None)
            if stated_confidence(word) == 1:
                set_confidence(word, None)
