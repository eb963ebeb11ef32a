"""What an n-gram model shows of its own text. Measuring it takes no longer for a model of many gigabytes."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.units import BEGIN, UNKNOWN
from lmdecode.text.orthography import is_special
from lmdecode.text.scripts import is_unspaced

_COMMON = 3e-6
"""Rarer units hardly change the mean length."""
USUAL_UNSEEN = 0.05
_MOST_UNSEEN = 0.2
_CLOSED_VOCABULARY = 1000
"""A model of fewer words is made for a closed domain, and its counts say nothing of new text."""
_ZIPF = 1500
"""Of general text, about this many words in V lie outside a vocabulary of V."""
_CONTEXT = 2.0
"""What context saves on a word, in nats."""
# A pruned model of letters strays into nonsense as it draws text, which is then dearer than real text. With
# this much context, and letters that cost less than this without any, real text costs at most this share.
_LONG_CONTEXT, _LARGE_ALPHABET, _MOST_OF_BLIND_COST = 5, 4.0, 0.5
# A walk scores every unit at each step.
_FEWEST_STEPS, _MOST_STEPS, _LOOKUPS = 40, 500, 300_000

Floats = npt.NDArray[np.float64]


class Profile(NamedTuple):
    cost: float
    """Of a unit of ordinary text, in nats."""
    blind_cost: float
    """The same for a model that sees no context."""
    length: float | None
    """Of the mean unit in characters, with a word's space. None if the model lists no words."""
    unseen: float
    """The share of new text that it is likely not to know."""


_profiles: WeakKeyDictionary[NgramLM, Profile] = WeakKeyDictionary()


def profile(lm: NgramLM) -> Profile:
    if lm not in _profiles:
        _profiles[lm] = _measure(lm)
    return _profiles[lm]


def lists_morphemes(lm: NgramLM) -> bool:
    """The word list of Korean has stems and particles, which are written together."""
    return lm.spelling is not None and lm.path.stem == "ko"


def _measure(lm: NgramLM) -> Profile:
    if lm.unit != "word" and lm.native.vocabulary_size * _FEWEST_STEPS <= 5 * _LOOKUPS:
        cost, shares = _walk(lm)
        if lm.unit == "char" and _entropy(shares) < _LARGE_ALPHABET and lm.order >= _LONG_CONTEXT:
            cost = min(cost, _MOST_OF_BLIND_COST * _entropy(shares))
    else:
        shares = _next_shares(lm, lm.native.empty_state)
        cost = max(_entropy(shares) - _CONTEXT * (lm.spelling is None), _entropy(shares) / 3)
    return Profile(cost, _entropy(shares), _length(lm, shares), _unseen(lm, shares) * (lm.unit == "word"))


def _next_shares(lm: NgramLM, state: bytes) -> Floats:
    log10 = np.empty(lm.native.vocabulary_size, np.float32)
    lm.native.score_all(state, log10)
    if BEGIN in lm:
        log10[lm.native.index(BEGIN)] = -99
    shares = 10.0 ** np.clip(np.nan_to_num(log10.astype(np.float64), nan=-99), -99, 0)
    return shares / shares.sum()


def _entropy(shares: Floats) -> float:
    return float(-shares @ np.log(shares))


def _walk(lm: NgramLM) -> tuple[float, Floats]:
    """The mean cost and the frequencies of units in text drawn from the model.

    Kneser-Ney's unigrams count contexts and not uses, which in a small vocabulary makes them almost flat.
    """
    size, end = lm.native.vocabulary_size, lm.native.index("</s>")
    steps = min(max(_LOOKUPS // size, _FEWEST_STEPS), _MOST_STEPS)
    state = start = lm.start()
    cost, totals = 0.0, np.zeros(size)
    # The files of one model may list its units in different orders.
    order = np.argsort(lm.words) if lm.words else np.arange(size)
    # These draws are as good as random, and the same with every version of NumPy.
    for draw in (np.arange(1, steps + 1) ** 2 * 0.6180339887 % 1).tolist():
        shares = _next_shares(lm, state)
        cost += _entropy(shares)
        totals += shares
        unit = int(order[min(np.searchsorted(shares[order].cumsum(), draw), len(order) - 1)])
        state = start if unit == end else lm.native.score([state], [unit])[1][0]
    return cost / steps, totals / steps


def _length(lm: NgramLM, shares: Floats) -> float | None:
    if lm.unit == "char":
        return 1.0
    words = lm.words or []
    common = np.flatnonzero(shares[: len(words)] >= _COMMON).tolist()
    if not (common := [index for index in common if words[index] and not is_special(words[index])]):
        return None
    whole_words = lm.unit == "word" and not lists_morphemes(lm)
    spaced = [whole_words and not is_unspaced(words[index][-1]) for index in common]
    lengths = [len(words[index]) + space for index, space in zip(common, spaced, strict=True)]
    return float(np.average(lengths, weights=shares[common]))


def _unseen(lm: NgramLM, shares: Floats) -> float:
    """New words are about as common as those seen once (Good and Turing), and more so in another domain."""
    listed = np.delete(shares, [lm.native.index(unit) for unit in (UNKNOWN, BEGIN)])
    listed = listed[listed > 1e-30]
    if len(listed) < _CLOSED_VOCABULARY:
        return USUAL_UNSEEN
    rarest = listed[listed <= 1.3 * np.quantile(listed, 0.05)].sum() + shares[lm.native.index(UNKNOWN)]
    return min(max(float(rarest), _ZIPF / len(listed)), _MOST_UNSEEN)
