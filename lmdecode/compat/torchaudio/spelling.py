"""Tokens as the labels of a `Decoder`.

To torchaudio a token is a number, whatever its name looks like. So each gets a character that means nothing
else, and a spelling is a string of those.
"""

from collections.abc import Sequence

from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.compat.torchaudio.words import Entries
from lmdecode.errors import InputError

# Between ideographs the search looks for word breaks itself, and between private characters it does not.
_PRIVATE = (range(0xF0000, 0xFFFFE), range(0x100000, 0x10FFFE))
_IDEOGRAPHS = (range(0x20000, 0x2A6D7), range(0x4E00, 0x9FD6), range(0x3400, 0x4DB6))


class Spelling:
    """With a lexicon, silence between words is the space, of which any number count as one.

    If it is also part of some spellings, and does not simply end each one, the space is an extra last label.
    """

    def __init__(self, tokens: Dictionary, blank: int, silence: int, lexicon: Entries | None) -> None:
        spellings = [spelling for group in (lexicon or {}).values() for spelling in group]
        blank_name, pause = tokens.get_entry(blank), tokens.get_entry(silence)
        self.spaced = silence != blank and all(
            len(spelling) > 1 and spelling[-1] == pause and spelling.count(pause) == 1
            for spelling in spellings
        )
        """Whether a silence ends each word, and nothing else does."""
        self.labels = _characters(
            _PRIVATE if self.spaced or not lexicon else _IDEOGRAPHS, tokens.index_size()
        )
        self.labels[blank] = ""
        symbols = dict(zip(tokens.entries, self.labels, strict=True))
        if lexicon and pause != blank_name:
            if self.spaced or not any(pause in spelling for spelling in spellings):
                self.labels[silence], symbols[pause] = " ", ""
            else:
                self.labels.append(" ")
        self.entries: Entries = {
            word: [[symbols[token] for token in spelling if symbols[token]] for spelling in group]
            for word, group in (lexicon or {}).items()
        }
        """The lexicon, in these labels."""


def _characters(blocks: Sequence[range], count: int) -> list[str]:
    if count > (most := sum(map(len, blocks))):
        raise InputError(f"there are {count:,} tokens, and at most {most:,} can be decoded in this way")
    characters: list[str] = []
    for block in blocks:
        characters += map(chr, block[: count - len(characters)])
    return characters
