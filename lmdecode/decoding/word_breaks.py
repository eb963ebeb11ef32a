"""Where words may part without a space, in Chinese, Japanese, Thai and their like."""

import regex

from lmdecode.text.alphabet import Alphabet
from lmdecode.text.scripts import UNSPACED

# As `Edge` in core/search/alphabet.h.
_SPACED, _UNSPACED, _ATTACHED = range(3)

# A label that is a byte is written as a surrogate. E3 to E9 begin kana and Chinese characters.
_IS_UNSPACED = regex.compile(rf"{UNSPACED}|[\udce3-\udce9]")
_BYTE = regex.compile(r"[\udc80-\udcff]")
# Marks, the vowels of Thai and Lao that follow their consonant, and bytes that continue a character.
_JOINS_LEFT = regex.compile(r"[\p{M}\p{Grapheme_Extend}\u200dะาำๅະາຳ\udc80-\udcbf]")
# Vowels that are written before their consonant, signs that stack the next one, and bytes that begin one.
_JOINS_RIGHT = regex.compile(r"[\p{Logical_Order_Exception}\u0e31\u0eb1\u1039\u17d2\u200d\udcc0-\udcff]")


def label_edges(alphabet: Alphabet, unspaced_bytes: bool = False) -> list[tuple[int, int]]:
    """What the two ends of each label's text are like.

    One byte seldom shows its script: Thai and Hindi begin alike, and any character may end alike. With
    `unspaced_bytes`, all characters that are spelled in bytes are taken to be of a script without spaces.
    """
    characters = "".join(piece.text for piece in alphabet.pieces)
    unspaced = _IS_UNSPACED.findall(characters) + (_BYTE.findall(characters) if unspaced_bytes else [])
    kinds = dict.fromkeys(unspaced, _UNSPACED)
    left, right = (
        kinds | dict.fromkeys(joins.findall(characters), _ATTACHED) for joins in (_JOINS_LEFT, _JOINS_RIGHT)
    )
    return [(left.get(text[:1], _SPACED), right.get(text[-1:], _SPACED)) for text, _, _ in alphabet.pieces]


def open_edges(alphabet: Alphabet) -> list[tuple[int, int]]:
    """For labels between any two of which a word may end, as between phonemes."""
    return [(_UNSPACED, _UNSPACED)] * len(alphabet.pieces)
