"""How other decoders price what an n-gram does not know."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# pyctcdecode's default `unk_score_offset`, and what KenLM writes for a probability of zero. Both are log10.
_USUAL_OFFSET, _LARGEST_OFFSET = -10.0, 999.0
_USUAL_WORD_LENGTH = 6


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


def offset_pricing(offset: float, known: Sequence[str] | None, span: int = _USUAL_WORD_LENGTH) -> Pricing:
    """The pricing for pyctcdecode's `unk_score_offset` and unigrams."""
    price = math.copysign(min(abs(offset), _LARGEST_OFFSET), offset) * math.log(10)
    # A fixed price pays for gluing words together, so a word costs its spelling where that is less.
    # Beyond the default the spelling grows dearer, until at twice the default it is never less.
    beyond = 2 * min(price - _USUAL_OFFSET * math.log(10), 0)
    return Pricing(price, span, beyond, known or None)
