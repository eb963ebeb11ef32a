"""Fitting a decoder's weights and bonuses to emissions that have no references.

An LM deserves weight as far as it explains the text and the recogniser doubts it. Both can be seen without
knowing the right answer, and so can text going missing. recipes/panel measures the rule.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from lmdecode.decoding.alignment import greedy_path
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.defaults import choose_weight, has_subwords, shared
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.emissions.checking import Emissions
from lmdecode.errors import InputError
from lmdecode.lm.contract import traits

Search = Callable[[Decoder, int], list[list[Hypothesis]]]
"""The n best hypotheses of each input."""

_FEWEST_CHARACTERS = 200
_SCALE = 2.2
"""The weight of a good LM is this times the cube root of the recogniser's doubt."""
_GOOD = 0.6
"""The share of a text that a good LM explains."""
_FUSSY = 0.03
"""With less doubt than this, a recogniser is helped only by an LM that is good."""
_USUAL_WEIGHT, _LARGEST_WEIGHT = 0.5, 1.0
# A recogniser of subwords has learnt much of the language itself, unless it doubts as much as this.
_UNLEARNED, _LEAST_SUBWORD_SHARE = 0.17, 0.25
_SHORTEST = 0.98
"""Recognisers drop more than they add, so a text shorter than this share of their own has lost words."""
_BONUS_STEPS = np.arange(0, 3.01, 0.1).round(1).tolist()
_LIST_LENGTH = 12

logger = logging.getLogger(__name__)


def tune_without_references(decoder: Decoder, matrices: Sequence[Emissions], search: Search) -> Decoder:
    if not decoder.lms:
        raise InputError("without references there is nothing to tune but an LM; give one, or references")
    alphabet = decoder.alphabet
    own = [greedy_path(matrix, alphabet)[0] for matrix in matrices]
    length = sum(len(alphabet.write(token[0] for token in path)[0].strip()) for path in own)
    if length < _FEWEST_CHARACTERS:
        logger.warning(
            "%d characters are too few to tune on, so nothing changed; give more, or pass --references",
            length,
        )
        return decoder
    # What the user gave is no evidence, so the result does not depend on it.
    names, lms = list(decoder.lms), decoder.lms.values()
    usual = shared(lms, [choose_weight(lm, alphabet) for lm in lms])
    start = decoder.replace(weights=dict(zip(names, usual, strict=True)), word_bonus=None, token_bonus=None)
    doubt = 1 - float(np.mean([peak for path in own for *_, peak in path]))
    need = _SCALE * max(doubt, 1e-3) ** (1 / 3)
    if has_subwords(alphabet):
        need *= min(max(doubt / _UNLEARNED, _LEAST_SUBWORD_SHARE), 1)
    strictness = 1 + _FUSSY / (doubt + _FUSSY / 3)
    best = [found[0] for found in search(start, 1) if found[0].spelling]
    weights = []
    for name, lm in decoder.lms.items():
        share = _explained(best, name)
        logger.info(
            "%s explains %.0f%% of the text; the recogniser's doubt is %.1f%%", name, 100 * share, 100 * doubt
        )
        preference = (traits(lm).default_weight or _USUAL_WEIGHT) / _USUAL_WEIGHT
        weights.append(min(need * (share / _GOOD) ** strictness * preference, _LARGEST_WEIGHT))
    tuned = start.replace(weights=dict(zip(names, shared(lms, weights), strict=True)))
    token_bonus = _keeping_length(search(tuned, _LIST_LENGTH), tuned.token_bonus, _SHORTEST * length)
    return tuned.replace(word_bonus=tuned.word_bonus, token_bonus=token_bonus)


def _explained(texts: Sequence[Hypothesis], name: str) -> float:
    """How much less an LM charges for the texts than their own letter frequencies do, from 0 to 1."""
    counts = np.array(list(Counter("".join(f"{text.spelling} " for text in texts)).values()))
    blind = float(-counts @ np.log(counts / counts.sum())) if texts else 0.0
    return min(max(1 + sum(text.scores[name] for text in texts) / blind, 0), 1) if blind else 0.0


def _keeping_length(lists: Sequence[Sequence[Hypothesis]], token_bonus: float, wanted: float) -> float:
    """The least token bonus, from this one up, at which the best texts are as long as wanted or can be."""
    rows = [[(h.score, h.token_count, len(h.spelling)) for h in found] for found in lists]

    def length(step: float) -> float:
        return min(wanted, sum(max(row, key=lambda h: h[0] + step * h[1])[2] for row in rows))

    return round(token_bonus + max(_BONUS_STEPS, key=length), 2)
