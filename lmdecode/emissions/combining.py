"""The emissions of several recognisers, whose labels and frame rates differ, made into those of one.

The core turns each into a confusion network of characters, aligns those, and averages what they say.
"""

from collections.abc import Sequence

import numpy as np

from lmdecode import _core
from lmdecode.emissions.checking import Emissions
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import has_parts, to_bytes
from lmdecode.text.forms import case_of
from lmdecode.text.normalization import closest_spelling
from lmdecode.text.scripts import is_punctuation

_NEVER = -30.0
"""The log-probability of a character that no recogniser thought of."""


class Combiner:
    """Its labels are the blank, the space, and every character that any of the recognisers writes."""

    def __init__(self, alphabets: Sequence[Alphabet]) -> None:
        cases = [case_of(alphabet.characters) for alphabet in alphabets]
        # Capitals say nothing in a recogniser that has no other letters.
        lowered = [case == "upper" and set(cases) - {None} != {"upper"} for case in cases]
        texts = list(map(_texts, alphabets, lowered))
        written = [set("".join(own)) for own in texts]
        characters = ["", " ", *sorted(set[str]().union(*written) - {" "})]
        self.labels = [f"<0x{to_bytes(char)[0]:02X}>" if has_parts(char) else char for char in characters]
        columns: dict[str | None, int] = {char: column for column, char in enumerate(characters)}
        self._columns = [
            np.array([columns[text] for text in own]) if columns.keys() >= set(own) else None for own in texts
        ]
        self._writings = [
            _core.Writing(
                [[columns[char] for char in text] for text in own],
                [columns.get(_stand_in(char, writable), _core.UNWRITABLE) for char in characters],
            )
            for own, writable in zip(texts, written, strict=True)
        ]

    def slots(self, recognizer: int, emissions: Emissions) -> _core.Slots:
        """One recogniser's confusion network, with its expected `length` and `errors`."""
        return self._writings[recognizer].slots(_sparse(emissions))

    def relabelled(self, recognizer: int, emissions: Emissions) -> SparseEmissions | None:
        """One recogniser's own frames under these labels. None if it has word pieces."""
        if (columns := self._columns[recognizer]) is None:
            return None
        own, width = _sparse(emissions), len(self.labels)
        cells, merged = np.unique(own.frames * width + columns[own.columns], return_inverse=True)
        logprobs = np.log(np.bincount(merged, np.exp(own.logprobs.astype(np.float64))))
        starts = np.searchsorted(cells, np.arange(len(own) + 1) * width)
        return SparseEmissions(starts, cells % width, logprobs, own.rest, width)

    def combine(
        self,
        slots: Sequence[_core.Slots],
        shares: Sequence[float],
        frames: int,
        drift: float,
        nothing: float = 1.0,
    ) -> SparseEmissions:
        """Emissions of that many frames, of which two recognisers place a character about `drift` apart.

        `nothing` scales the probability that a slot is empty.
        """
        starts, columns, logprobs = _core.combine(slots, shares, drift / max(frames, 1), nothing, frames)
        rest = np.full(frames, _NEVER, np.float32)
        return SparseEmissions(
            np.array(starts), np.array(columns), np.array(logprobs), rest, len(self.labels)
        )


def _sparse(emissions: Emissions) -> SparseEmissions:
    return emissions if isinstance(emissions, SparseEmissions) else SparseEmissions.from_dense(emissions)


def _texts(alphabet: Alphabet, lowered: bool) -> list[str]:
    """What each label writes, with the spaces around it."""
    texts = [" " * opens + text + " " * closes for text, opens, closes in alphabet.pieces]
    return [text.lower() for text in texts] if lowered else texts


def _stand_in(char: str, written: set[str]) -> str | None:
    """What a recogniser writes where the text has `char`, if that can be told."""
    if not char or char in written:
        return char
    if is_punctuation(char) and "." not in written:
        return ""
    is_cased_letter = char.lower() != char.upper()
    return (is_cased_letter and closest_spelling(char, written)) or None
