"""Which end of a growing text the next label may still turn into another character."""

from functools import partial

import regex

from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import split_unfinished
from lmdecode.text.forms import composed
from lmdecode.text.orthography import Translation
from lmdecode.text.scripts import JOINER

_LAST_LETTER = regex.compile(rf"[^\s{JOINER[1:-1]}]?{JOINER}*\Z")


class Settler:
    def __init__(self, alphabet: Alphabet) -> None:
        self._spells_bytes = alphabet.spells_bytes
        self._joiners = {piece.text[0] for piece in alphabet.pieces if regex.match(JOINER, piece.text)}
        self._if_joinable = Translation(partial(_if_joinable, self._joiners))

    def __call__(self, text: str) -> tuple[str, str]:
        """The settled text, and the rest: part of a character's bytes, or a letter that may take a mark."""
        text, rest = split_unfinished(text) if self._spells_bytes else (text, "")
        last = _LAST_LETTER.search(text) if self._joiners else None
        if last and (regex.search(JOINER, last[0]) or last[0].translate(self._if_joinable)):
            return text[: last.start()], last[0] + rest
        return text, rest


def _if_joinable(joiners: set[str], char: str) -> str:
    return char if any(composed(char + joiner) != char + joiner for joiner in joiners) else ""
