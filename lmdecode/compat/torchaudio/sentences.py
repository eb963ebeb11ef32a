"""From a string of tokens to its words and their score, as torchaudio counts it."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM
from lmdecode.lm.contract import Unit

_MOST_PARSES = 16
# Stands for any spelling that begins no word. It is the symbol of no token.
_OUTSIDE = "?"


class Parse(NamedTuple):
    """One way to read the tokens so far."""

    score: float
    state: Any
    """The LM's, after the finished words."""
    words: Any = None
    """The last word and those before it, as nested pairs."""
    unfinished: str = ""


class Parser:
    """`words` are those of each spelling. If it is `spaced`, words end at spaces, and otherwise anywhere.

    A word that the lexicon lacks is `unk_word`. Without spaces to end it, it is the beginning of a spelling.
    """

    def __init__(
        self,
        words: Mapping[str, Sequence[str]],
        spaced: bool,
        lm: CTCDecoderLM,
        word_dict: Dictionary,
        *,
        lm_weight: float,
        word_score: float,
        unk_score: float,
        unk_word: str,
    ) -> None:
        self._words, self._spaced, self._lm, self._word_dict = words, spaced, lm, word_dict
        self._lm_weight, self._word_score, self._unk_score = lm_weight, word_score, unk_score
        self._unknown = [unk_word] if unk_score > -math.inf else []

    @cached_property
    def beginnings(self) -> set[str]:
        """Of the spellings, whole ones included."""
        return {spelling[:end] for spelling in self._words for end in range(1, len(spelling) + 1)}

    def __call__(self, stretches: Sequence[str]) -> tuple[list[str], float]:
        """The best words for some stretches of tokens that silences part, and their score."""
        parses = self.start()
        for stretch in stretches:
            if self._spaced:
                parses = _best(after for parse in parses for after in self._ended(parse, stretch))
            else:
                for symbol in f"{stretch} ":
                    parses = self.advance(parses, symbol)
        score, chain = self.finish(parses)
        words = []
        while chain:
            word, chain = chain
            words.append(word)
        return words[::-1], score

    def start(self) -> list[Parse]:
        return [Parse(0.0, self._lm.start(False))]

    def advance(self, parses: Sequence[Parse], symbol: str) -> list[Parse]:
        return _best(after for parse in parses for after in self._following(parse, symbol))

    def finish(self, parses: Sequence[Parse]) -> tuple[float, Any]:
        """The best score and its words. If the last word is cut short in every parse, it is dropped."""
        endings = [
            (parse.score + self._weighted(self._lm.finish(parse.state)[1]), parse.words)
            for parse in self.advance(parses, " ") or parses
        ]
        return max(endings, key=lambda ending: ending[0], default=(-math.inf, None))

    def outlook(self, parses: Sequence[Parse]) -> float:
        """The best score, counting an unfinished word as the best that it may become."""
        return max((parse.score + self._hopes[parse.unfinished] for parse in parses), default=-math.inf)

    @cached_property
    def _hopes(self) -> dict[str, float]:
        (start,) = self.start()

        def alone(spelling: str) -> float:
            return max((parse.score for parse in self._ended(start, spelling)), default=-math.inf)

        hopes = dict.fromkeys([*self.beginnings, _OUTSIDE], alone(_OUTSIDE)) | {"": 0.0}
        for spelling in self._words:
            score = alone(spelling)
            for end in range(1, len(spelling) + 1):
                hopes[spelling[:end]] = max(hopes[spelling[:end]], score)
        # A word that the LM forbids at the start may be fine later.
        least = min(filter(math.isfinite, hopes.values()))
        return {beginning: max(hope, least) for beginning, hope in hopes.items()}

    def _following(self, parse: Parse, symbol: str) -> Iterator[Parse]:
        spelling = parse.unfinished + symbol
        if spelling == " ":
            yield parse
        elif symbol == " ":
            yield from self._ended(parse, parse.unfinished) if self._spaced else ()
        elif spelling in self.beginnings:
            yield parse._replace(unfinished=spelling)
            yield from () if self._spaced else self._ended(parse, spelling)
        elif self._spaced and self._unknown:
            yield parse._replace(unfinished=_OUTSIDE)

    def _ended(self, parse: Parse, spelling: str) -> Iterator[Parse]:
        known = self._words.get(spelling)
        for word in known or self._unknown:
            state, score = self._lm.score(parse.state, self._word_dict.get_index(word))
            gain = self._weighted(score) + (self._word_score if known else self._unk_score)
            yield Parse(parse.score + gain, state, (word, parse.words))

    def _weighted(self, score: Any) -> float:
        return self._lm_weight * float(score) if self._lm_weight else 0.0


def _best(parses: Iterator[Parse]) -> list[Parse]:
    """For each unfinished word, the best few that leave the LM in different states."""
    found = list(parses)
    if len(found) < 2:
        return found
    groups: dict[str, dict[Any, Parse]] = {}
    for parse in sorted(found, key=lambda parse: -parse.score):
        key = parse.state if isinstance(parse.state, Hashable) else id(parse.state)
        groups.setdefault(parse.unfinished, {}).setdefault(key, parse)
    return [parse for group in groups.values() for parse in list(group.values())[:_MOST_PARSES]]


class ParsingLM:
    """A word LM of the user's and the lexicon, as an LM of tokens. Its scores are `scale` times theirs."""

    unit: Unit = "token"

    def __init__(self, parser: Parser, scale: float) -> None:
        self._parser = parser
        self._scale = scale

    def start(self, context: str) -> Any:
        return self._parser.start(), 0.0

    def score(self, states: Sequence[Any], units: Sequence[str]) -> tuple[list[float], list[Any]]:
        gains, following = [], []
        for (parses, before), symbol in zip(states, units, strict=True):
            after = self._parser.advance(parses, symbol)
            following.append((after, now := self._parser.outlook(after)))
            gains.append(self._gain(before, now))
        return gains, following

    def finish(self, states: Sequence[Any]) -> list[float]:
        return [self._gain(before, self._parser.finish(parses)[0]) for parses, before in states]

    def _gain(self, before: float, now: float) -> float:
        return self._scale * (now - before) if before > -math.inf else -math.inf


class TokenScorer:
    """Takes the place of a `Parser` where there is no lexicon, and so no words."""

    def __init__(self, lm: CTCDecoderLM, indices: Mapping[str, int], lm_weight: float) -> None:
        self._lm, self._indices, self._lm_weight = lm, indices, lm_weight

    def __call__(self, stretches: Sequence[str]) -> tuple[list[str], float]:
        if not self._lm_weight:
            return [], 0.0
        state, total = self._lm.start(False), 0.0
        for symbol in "".join(stretches):
            state, score = self._lm.score(state, self._indices[symbol])
            total += float(score)
        return [], self._lm_weight * (total + float(self._lm.finish(state)[1]))
