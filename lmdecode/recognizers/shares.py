"""How much each of several recognisers counts in one document, judged without ground truth."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

_PRIOR_ERRORS, _PRIOR_CHARACTERS = 0.05, 5.0
"""What every recogniser is taken to have read already, so that a few sure letters decide little."""
_NEEDLESS_DOUBT = 2.5
"""A recogniser with this many times the doubt of the surest brings more errors than it mends."""
_NEEDLESS_LACK, _STRAY_LETTERS = 0.005, 2
"""So does a less sure one that lacks labels for this share of the surest's letters, and so many more."""


@dataclass
class Tally:
    """What one recogniser has read of a document, by its own account."""

    can_write: Callable[[str], bool]
    characters: float = 0.0
    errors: float = 0.0
    letters: Counter[str] = field(default_factory=Counter)


def doubts(tallies: Sequence[Tally]) -> list[float]:
    """Expected wrong labels for each character. What only another recogniser reads counts too."""
    length = max(tally.characters for tally in tallies)
    return [
        (tally.errors + _missed(tally, tallies) + _PRIOR_ERRORS) / (length + _PRIOR_CHARACTERS)
        for tally in tallies
    ]


def _missed(tally: Tally, tallies: Sequence[Tally]) -> float:
    """A recogniser may be sure of a blank in a script or a hand that it does not know."""
    surely_there = max(other.characters - other.errors for other in tallies)
    return max(surely_there - tally.characters, 0)


def shares(tallies: Sequence[Tally]) -> list[float]:
    """They fall with doubt, and with how much less a recogniser reads than the one that reads most."""
    longest = max(tally.characters for tally in tallies)
    shortfalls = [(longest - tally.characters) / (longest + _PRIOR_CHARACTERS) for tally in tallies]
    weights = [1 / (doubt + less) for doubt, less in zip(doubts(tallies), shortfalls, strict=True)]
    return [weight / sum(weights) for weight in weights]


def needed(tallies: Sequence[Tally]) -> list[bool]:
    """Which of the recognisers add something. The surest always does."""
    own = doubts(tallies)
    surest = tallies[own.index(min(own))]
    most_lacking = _NEEDLESS_LACK * surest.letters.total() + _STRAY_LETTERS

    def adds(tally: Tally, doubt: float) -> bool:
        if tally.can_write(".") and not surest.can_write("."):  # it adds the punctuation
            return True
        lacking = sum(count for letter, count in surest.letters.items() if not tally.can_write(letter))
        return doubt < _NEEDLESS_DOUBT * min(own) and lacking <= most_lacking

    return [tally is surest or adds(tally, doubt) for tally, doubt in zip(tallies, own, strict=True)]
