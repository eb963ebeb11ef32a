"""How text becomes a neural model's tokens."""

from collections.abc import Callable, Sequence
from typing import Protocol

from lmdecode.lm.contract import Unit

Rewrite = Callable[[str, bool], str]
"""Turns a word of the recogniser's into the LM's way of writing; the flag marks a sentence's first word."""


class Tokenizer(Protocol):
    @property
    def unit(self) -> Unit: ...

    @property
    def vocabulary(self) -> list[str]:
        """A unit for each row of the output layer."""

    @property
    def begin(self) -> int:
        """The token that comes before every text."""

    @property
    def stop(self) -> str:
        """What ends a sentence in running text."""

    def index(self, unit: str) -> int: ...

    def encode(self, text: str, first: bool) -> list[int]:
        """The tokens of a text (`first`), or of its exact continuation."""

    def split(self, text: str) -> list[str]: ...

    def join(self, units: Sequence[str]) -> str: ...

    def endings(self, last: int) -> list[int]:
        """The tokens that end a text whose last token is `last`; none if it has ended already."""

    def spelling_cost(self, text: str) -> float:
        """What to add for the parts of `text` that `encode` could only write as unknown; at most 0."""

    def rewriter(self, characters: frozenset[str]) -> Rewrite | None:
        """How to map the text of a recogniser that writes these characters."""
