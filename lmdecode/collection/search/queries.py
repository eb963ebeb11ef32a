"""What a user searches for, and the forms in which it may stand in a text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from lmdecode.collection.search.folding import BOUNDARIES, PUNCTUATION, SPACE, fold
from lmdecode.errors import InputError
from lmdecode.text.direction import to_frame_order
from lmdecode.text.forms import composed
from lmdecode.text.known import is_right_to_left
from lmdecode.text.numbers import is_spoken, languages, spell_numbers, spoken_forms

MAX_QUERY_LENGTH = 200
"""In characters. A phrase may run over the end of one line, but no further."""
WILDCARD = "*"

_BOUNDARY_RUN = re.compile(f"[{re.escape(BOUNDARIES)}]+")
# Korean attaches particles to a word, so a word in Hangul is searched as if it had the wildcard.
_HANGUL_END = re.compile("[\u1100-\u11ff]$")


@dataclass(frozen=True)
class Query:
    text: str
    """As it was given."""
    phrase: str
    """Without the wildcard."""
    is_prefix: bool

    @classmethod
    def parse(cls, text: str) -> "Query":
        if not isinstance(text, str):
            raise InputError(f"a query is text, not {text!r:.60}")
        if len(text) > MAX_QUERY_LENGTH:
            raise InputError(
                f"the query {text[:30] + '…'!r} has {len(text):,} characters; give at most {MAX_QUERY_LENGTH}"
            )
        if not text.strip():
            raise InputError("a query is empty; give a word or a phrase")
        if text != text.encode(errors="replace").decode():
            raise InputError(f"the query {text!r} is not valid Unicode; is the terminal set to UTF-8?")
        unquoted = composed(text).strip().strip("\"'“”«»„").strip()
        phrase = unquoted.rstrip(WILDCARD)
        if WILDCARD in phrase:
            raise InputError(f"the query {text!r} has a {WILDCARD} before its end, which is its only place")
        folded = fold(phrase)
        if not folded.strip(BOUNDARIES):
            raise InputError(f"the query {text!r} has no letter or digit; punctuation is not searched")
        is_prefix = phrase != unquoted and not phrase[-1].isspace()
        return cls(text, phrase, is_prefix or _HANGUL_END.search(folded.rstrip(BOUNDARIES)) is not None)

    @property
    def has_numbers(self) -> bool:
        """Whether it has digits or signs, which a speaker says in words."""
        return any(map(is_spoken, self.phrase))

    def phrases(self, spoken_in: Iterable[str] = ()) -> list[str]:
        """The phrase, and the ways to say its numbers and signs in some languages."""
        said: list[str] = []
        for language in spoken_in:
            if language.startswith("en"):
                said += spoken_forms(self.phrase)
            elif language in languages():
                said.append(spell_numbers(self.phrase, language))
        return list(dict.fromkeys([self.phrase, *said]))

    def symbols(self, phrase: str, direction: str = "ltr") -> str:
        """A phrase folded, with a space where it must begin or end a word.

        Between its words stands one space, or one full stop where the phrase has only punctuation there.
        With "rtl" it is as it stands on the page from right to left, so its numbers are turned round.
        """
        folded = fold(to_frame_order(phrase), direction)[::-1] if direction == "rtl" else fold(phrase)
        inner = _BOUNDARY_RUN.sub(
            lambda run: SPACE if SPACE in run[0] else PUNCTUATION, folded.strip(BOUNDARIES)
        )
        if not self.is_prefix:
            return SPACE + inner + SPACE
        is_turned = direction == "rtl" and not is_right_to_left(phrase)
        return inner + SPACE if is_turned else SPACE + inner
