"""What differs between scripts: graphemes, their width, spaces between words, and where a line may break."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

import regex

UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\p{Javanese}\p{Balinese}\p{Line_Break=SA}\u3001-\u303f\u3099-\u30ff\uff01-\uff9f]"
)
"""A class for `regex`: the scripts that put no spaces between words, and their punctuation."""
JOINER = r"[\p{M}\u1160-\u11ff]"
"""What joins the character before it: accents, the parts of an Indic vowel, and all jamo but initials."""
UNIT = rf"{UNSPACED}\p{{M}}*|(?:(?!{UNSPACED})\S)+"
"""A pattern for `regex`: a word, or one character of a script without spaces."""

_UNSPACED = regex.compile(UNSPACED)
_WORD_GAP = regex.compile(rf"(?<={UNSPACED}) | (?={UNSPACED})")
_GRAPHEME = regex.compile(r"\X")
# Closing marks, small kana, and the vowels of Thai and Lao that follow their consonant.
_NO_BREAK_BEFORE = regex.compile(
    r"[\p{lb=CL}\p{lb=CP}\p{lb=EX}\p{lb=IS}\p{lb=NS}\p{lb=CJ}\p{lb=IN}\p{lb=PO}\p{lb=BA}\p{lb=GL}\p{Pf}\p{M}"
    r"ะาๅๆฯະາໆ]"
)
# Opening marks, vowels that are written before their consonant, and signs that stack the next consonant.
_NO_BREAK_AFTER = regex.compile(
    r"[\p{lb=OP}\p{lb=PR}\p{lb=GL}\p{Pi}\p{Logical_Order_Exception}\u0e31\u0eb1\u1039\u17d2]"
)


def is_unspaced(char: str) -> bool:
    """Whether a character belongs to a script that puts no spaces between words. Korean has spaces."""
    return _UNSPACED.match(char) is not None


def mostly_unspaced(text: str) -> bool:
    """Whether over a quarter of its characters are of such scripts, since they take fewer to a word."""
    return not text.isascii() and 4 * len(_UNSPACED.findall(text)) > len(text)


def words_of(text: str) -> list[str]:
    """In a script without spaces, each character with its marks."""
    return text.split() if text.isascii() else regex.findall(UNIT, text)


def is_punctuation(char: str) -> bool:
    """Symbols count too."""
    return unicodedata.category(char)[0] in "PS"


def graphemes(text: str) -> list[str]:
    """What a reader takes for characters: a letter with its marks, or the jamo of a syllable."""
    return _GRAPHEME.findall(text)


def display_width(text: str) -> int:
    """In columns: a Chinese, Japanese or Korean character takes two, and a combining mark none."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF")
        for char in unicodedata.normalize("NFC", text)
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def needs_space(before: str, after: str) -> bool:
    """Whether a space goes between two words: not next to an unspaced script."""
    return bool(before and after) and not (is_unspaced(before[-1]) or is_unspaced(after[0]))


def join_words(words: Iterable[str]) -> str:
    return "".join(" " * needs_space(*pair) + pair[1] for pair in pairwise(["", *filter(None, words)]))


def spaced_before(text: str, words: Iterable[str]) -> Iterator[bool]:
    """For each word of `text`, whether a space parts it from the last. Some scripts have none."""
    position = 0
    for word in words:
        found = text.find(word, position)
        yield bool(position) and found != position
        position = max(found, position) + len(word)


def without_word_gaps(text: str) -> str:
    """Without the single spaces that stand next to an unspaced script."""
    return text if text.isascii() else _WORD_GAP.sub("", text)


def line_breaks(text: str) -> list[int]:
    """The offsets at which a new line may begin: after spaces, and next to a grapheme of an unspaced script.

    No dictionary is used, so a break may fall inside a Thai or Chinese word.
    """
    offsets = []
    for before, after in pairwise(_GRAPHEME.finditer(text)):
        last, first = before[0][-1], after[0][0]
        if first.isspace():
            continue
        if last == " " or (
            (is_unspaced(before[0]) or is_unspaced(first))
            and not _NO_BREAK_AFTER.match(last)
            and not _NO_BREAK_BEFORE.match(first)
        ):
            offsets.append(after.start())
    return offsets
