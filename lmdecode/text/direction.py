"""Right-to-left text between the order of its frames and the order in which it is read.

Frames run left to right as the page does, so the Unicode bidirectional algorithm gives their order.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise

import regex
from bidi import get_display
from bidi.mirror import MIRRORED

from lmdecode.text.forms import composed, decomposed

# The algorithm ignores these two, but turns them round with the character that they follow.
_PROBE = "\u2060\u2061"
# Marks take their letter's direction, as these do. python-bidi 0.7 would move them, which 0.6 does not.
_CONTROLS = regex.compile(r"[\u202a-\u202e\u2061\u2066-\u2069\p{bc=NSM}]")
_SEPARATORS = re.compile("[\t\n\r\x0b\x1c-\x1f\x85\u2029]")
_STRANDED = re.compile(r" [,.;:!?،؛؟]")
_RIGHT_TO_LEFT = ("R", "AL")
_ALL_LEFTWARDS = regex.compile(r"[\p{bc=R}\p{bc=AL}][\p{bc=R}\p{bc=AL}\p{bc=NSM}]*")
# Marks and the final letters of Hebrew, Arabic and Urdu begin no word, and these two alefs end none.
_NEVER_FIRST, _NEVER_LAST = regex.compile(r"[\p{M}ךםןףץةےں]"), regex.compile("[آإ]")

Order = list[tuple[int, bool]]
"""Where each character comes from, and whether it runs from right to left."""


def _displayed(line: str) -> Order:
    """A line in reading order, from left to right."""
    plain = _CONTROLS.sub("\u200b", _SEPARATORS.sub(" ", line))
    # The closing mark keeps the last probe from being taken for trailing white space.
    shown = get_display("".join(char + _PROBE for char in plain) + "\u200f", base_dir="R")[1:]
    order: Order = []
    end = len(line)
    for turned, run in groupby(shown[at + 2] != _PROBE[1] for at in range(0, len(shown), 3)):
        places = range(end - len(list(run)), end)
        order += [(place, turned) for place in (reversed(places) if turned else places)]
        end = places.start
    return order


def _text(line: str, order: Order) -> str:
    return "".join(
        MIRRORED.get(line[place], line[place]) if turned else line[place] for place, turned in order
    )


def _read(line: str) -> Order:
    """A line that is given from left to right, in an order of reading that is displayed as that line."""
    classes = [unicodedata.bidirectional(char) for char in line]
    # Going leftwards, each stretch is a right-to-left letter and all that follows it up to the next.
    starts = [0, *(place + 1 for place, kind in enumerate(classes) if kind in _RIGHT_TO_LEFT), len(line)]
    order: Order = []
    for start, end in reversed(list(pairwise(starts))):
        if end - start == 1 and classes[start] in _RIGHT_TO_LEFT:
            order.append((start, True))
        elif end > start:
            order += [(start + place, turned) for place, turned in _read_stretch(line[start:end])]
    return order


def _read_stretch(shown: str) -> Order:
    """For a stretch whose only right-to-left letter, if it has one, is the last."""
    classes = [unicodedata.bidirectional(char) for char in shown]
    end = len(shown)
    if classes[-1] in _RIGHT_TO_LEFT:
        end -= 1
        while end and classes[end - 1] == "NSM":
            end -= 1
    # How digits and the signs between them run depends on the letter before them: Hebrew or Arabic.
    letter = [(place, True) for place in reversed(range(end, len(shown)))]

    def forwards(start: int, stop: int) -> Order:
        """The algorithm mostly undoes itself. This keeps "Windows 10" together."""
        order = _displayed(_text(shown, letter) + shown[start:stop])
        return [(start + place - len(letter), turned) for place, turned in order if place >= len(letter)]

    def backwards(start: int) -> Order:
        """Here it meets the characters in the order of reading, but for its own runs. This parts a range."""
        order = _displayed(_text(shown, [(place, True) for place in reversed(range(start, len(shown)))]))
        return [(len(shown) - 1 - place, turned) for place, turned in reversed(order) if place >= len(letter)]

    def faults(order: Order) -> tuple[bool, int]:
        reading = _text(shown, order)
        return _text(reading, _displayed(reading)) != shown, len(_STRANDED.findall(reading))

    # Several readings can look alike, so the likeliest come first.
    latin = max((place + 1 for place, kind in enumerate(classes) if kind == "L"), default=0)
    cut = latin and max(shown.find(" ", latin), latin)
    readings = [forwards(0, end), backwards(cut) + forwards(0, cut), backwards(0)]
    return min((letter + order for order in readings), key=faults)


def reading_order(texts: Sequence[str]) -> list[tuple[int, str]]:
    """The pieces of a line, left to right, as (index, text) in the order of reading."""
    line = "".join(texts)
    owners = [index for index, text in enumerate(texts) for _ in text]
    order = _read(line)
    pieces: dict[int, str] = {}
    for (place, _), char in zip(order, _text(line, order), strict=True):
        pieces[owners[place]] = pieces.get(owners[place], "") + char
    return [*pieces.items(), *((index, "") for index, text in enumerate(texts) if not text)]


def to_reading_order(text: str) -> str:
    """Each line of a text that is in the order of its frames."""
    return "\n".join(_text(line, _read(line)) for line in text.split("\n"))


def to_frame_order(text: str) -> str:
    """Each line as it stands on the page, from left to right."""
    if _ALL_LEFTWARDS.fullmatch(text):
        return text[::-1]
    return "\n".join(_text(line, _displayed(line)) for line in text.split("\n"))


def as_printed(word: str) -> str:
    """A word of any script, from left to right."""
    return to_frame_order(word) if _ALL_LEFTWARDS.search(word) else word


def spelled_in_frame_order(text: str, can_write: Callable[[str], bool]) -> str:
    """For labels that may write a letter and its mark apart, and then have the mark first."""
    return to_frame_order("".join(char if can_write(char) else decomposed(char) for char in composed(text)))


def reading_order_evidence(words: Iterable[str]) -> int:
    """How many more of the words show by their ends that they are in reading order than that they are not."""

    def is_turned(word: str) -> bool:
        return bool(_NEVER_FIRST.match(word) or _NEVER_LAST.match(word[-1:]))

    return sum(is_turned(word[::-1]) - is_turned(word) for word in map(composed, words))


reorder = to_frame_order


def is_right_to_left(text: str) -> bool:
    """Whether most letters are of a script such as Arabic or Hebrew."""
    classes: Counter[str] = Counter()
    for character, count in Counter(text).items():
        classes[unicodedata.bidirectional(character)] += count
    return sum(classes[kind] for kind in _RIGHT_TO_LEFT) > classes["L"]
