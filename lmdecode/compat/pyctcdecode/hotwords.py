"""pyctcdecode's scorer of hotwords, for programs that score text with it. The search has its own."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, Self

from lmdecode.compat.pyctcdecode.constants import DEFAULT_HOTWORD_WEIGHT


class Words:
    """Answers the two questions that pyctcdecode asks of a `pygtrie.CharTrie`."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = sorted(set(words))

    def has_node(self, key: str) -> bool:
        """Whether some word begins so."""
        return next(self.iterkeys(key), None) is not None

    def iterkeys(self, prefix: str = "") -> Iterator[str]:
        places = range(bisect_left(self._words, prefix), len(self._words))
        return takewhile(lambda word: word.startswith(prefix), map(self._words.__getitem__, places))


class HotwordScorer:
    def __init__(
        self, match_ptn: re.Pattern[str], char_trie: Any, weight: float = DEFAULT_HOTWORD_WEIGHT
    ) -> None:
        self._match_ptn = match_ptn
        self._char_trie = char_trie
        self._weight = weight

    @classmethod
    def build_scorer(
        cls, hotwords: Iterable[str] | None = None, weight: float = DEFAULT_HOTWORD_WEIGHT
    ) -> Self:
        """Each word of a phrase counts on its own."""
        words = " ".join([hotwords] if isinstance(hotwords, str) else hotwords or ()).split()
        choices = "|".join(map(re.escape, words)) or "(?!)"
        return cls(re.compile(rf"(?<!\S)(?:{choices})(?!\S)"), Words(words), weight)

    def __contains__(self, item: str) -> bool:
        """Whether it begins a hotword."""
        return bool(self._char_trie.has_node(item))

    def score(self, text: str) -> float:
        return self._weight * sum(1 for _ in self._match_ptn.finditer(text))

    def score_partial_token(self, token: str) -> float:
        """The weight, times the part that `token` is of the shortest hotword that it begins."""
        if token not in self:
            return 0.0
        return self._weight * len(token) / min(map(len, self._char_trie.iterkeys(token)))
