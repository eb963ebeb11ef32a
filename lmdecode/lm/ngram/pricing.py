"""How other decoders price what an n-gram does not know."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Pricing(NamedTuple):
    """In the search, a model with a pricing gives its own scores, and unknown words have this price.

    It applies to a word model that has a word list, and with `names` to any model of words or tokens.
    """

    unknown: float = 0.0
    """What an unknown word scores on top of <unk>, in nats."""
    span: int = 0
    """Unless 0, a word of more letters than this pays in proportion."""
    spelled: float | None = None
    """If given, a word is also priced as <unk>, its spelling and this many nats. The better counts."""
    known: Sequence[str] | None = None
    """The model's other words keep their own scores, and get `unknown` on top."""
    names: Mapping[str, str] | None = None
    """The model's unit for each word as it is spelled, or for each label. Other text is unknown."""
