"""What each recogniser read alone, where several read together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lmdecode.report.analysis import Explanation
from lmdecode.text.error_rates import Edits, count_edits
from lmdecode.text.scripts import words_of


class Part(NamedTuple):
    """One recogniser's, over the lines in which it had any."""

    name: str
    lines: int
    share: float
    edits: Edits | None
    """Of its own greedy words, if there are references."""


def parts(
    items: Sequence[Explanation], scored: Sequence[Explanation], key: Callable[[str], str]
) -> list[Part]:
    """Errors are counted in those that are `scored`. `key` gives the form in which words are compared."""
    shares: dict[str, list[float]] = defaultdict(list)
    edits: dict[str, Edits] = defaultdict(Edits)
    for item in items:
        for name, share in item.document.shares.items() if item.document else ():
            shares[name].append(share)
    for item in scored:
        for name, text in item.utterance.readings.items():
            expected, read = (" ".join(map(key, words_of(t))) for t in (item.utterance.reference or "", text))
            edits[name] += count_edits(expected, read, "wer")
    return [Part(name, len(own), sum(own) / len(own), edits.get(name)) for name, own in shares.items()]
