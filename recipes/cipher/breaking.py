"""Breaking ciphers over the letters a to z. Spaces are left as they are."""

import string
from itertools import combinations

import numpy as np
import numpy.typing as npt

from lmdecode import NgramLM
from lmdecode.lm import score_lines

SYMBOLS = string.ascii_lowercase + " "
LETTERS = SPACE = len(SYMBOLS) - 1
_STARTS = 4

Codes = npt.NDArray[np.intp]
"""Indices into SYMBOLS. A key gives the plain symbol of each cipher symbol."""


def encode(text: str) -> Codes:
    return np.array([SYMBOLS.index(symbol) for symbol in text])


def decode(codes: Codes) -> str:
    return "".join(SYMBOLS[code] for code in codes)


def shift_key(shift: int) -> Codes:
    return np.append((np.arange(LETTERS) + shift) % LETTERS, SPACE)


def break_caesar(cipher: str, lm: NgramLM) -> str:
    """The likeliest of the 26 readings."""
    readings = [decode(shift_key(shift)[encode(cipher)]) for shift in range(LETTERS)]
    return readings[np.argmax(score_lines(lm, readings))]


class SubstitutionBreaker:
    """A beam search over partial keys, from left to right, and then swaps that improve the best key."""

    def __init__(self, lm: NgramLM, beam_size: int = 1000) -> None:
        self._order, self._beam_size = lm.order, beam_size
        states = [lm.start()]
        for _ in range(lm.order - 1):
            states = lm.score([state for state in states for _ in SYMBOLS], list(SYMBOLS) * len(states))[1]
        columns = [lm.vocabulary.index(symbol) for symbol in SYMBOLS]
        rows = (lm.next_logprobs(states[start : start + 10_000]) for start in range(0, len(states), 10_000))
        # The log-probability of every n-gram, read as a number in base 27.
        self._logprobs = np.concatenate([row[:, columns].astype(np.float32).ravel() for row in rows])

    def __call__(self, cipher: str) -> str:
        codes = encode(cipher)
        # A search that meets many new letters at once loses the key, so it is started at several words.
        words = cipher.split()
        starts = {len(words) * part // _STARTS for part in range(_STARTS)}
        keys = (self._search(encode(" ".join(words[start:] + words[:start]))) for start in sorted(starts))
        _, key = max((self._climb(key, codes) for key in keys), key=lambda found: found[0])
        return decode(key[codes])

    def _search(self, cipher: Codes) -> Codes:
        contexts = len(SYMBOLS) ** (self._order - 1)
        keys, free = np.full((1, len(SYMBOLS)), SPACE, np.int8), np.ones((1, LETTERS), bool)
        scores, ngrams = np.zeros(1), np.array([contexts - 1])  # a text begins after spaces
        met = {SPACE}
        for symbol in cipher:
            history = ngrams % contexts * len(SYMBOLS)
            if symbol not in met:
                met.add(symbol)
                rows, letters = np.nonzero(free)
                best = np.argsort(-scores[rows] - self._logprobs[history[rows] + letters])[: self._beam_size]
                rows, letters = rows[best], letters[best]
                keys, free, scores, history = keys[rows], free[rows], scores[rows], history[rows]
                keys[:, symbol] = letters
                free[np.arange(len(rows)), letters] = False
            ngrams = history + keys[:, symbol]
            scores += self._logprobs[ngrams]
        key = keys[scores.argmax()].astype(np.intp)
        key[sorted(set(range(LETTERS)) - met)] = np.flatnonzero(free[scores.argmax()])
        return key

    def _climb(self, key: Codes, cipher: Codes) -> tuple[float, Codes]:
        swaps = np.tile(np.arange(len(SYMBOLS)), (LETTERS * (LETTERS - 1) // 2 + 1, 1))
        for swap, (first, second) in zip(swaps[1:], combinations(range(LETTERS), 2), strict=True):
            swap[[first, second]] = second, first
        padded = np.append(np.full(self._order - 1, SPACE), cipher)
        while True:
            texts, ngrams = key[swaps][:, padded], 0
            for position in range(self._order):
                ngrams = ngrams * len(SYMBOLS) + texts[:, position : position + len(cipher)]
            scores = self._logprobs[ngrams].sum(axis=1)
            if scores.argmax() == 0:
                return scores[0], key
            key = key[swaps[scores.argmax()]]
