"""How text becomes the tokens of a pretrained model."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from lmdecode.errors import InputError
from lmdecode.lm.contract import END, Unit
from lmdecode.lm.neural.tokenizer import Rewrite

_STOPS = ".?!…。？！؟।"
_ENDING = re.compile(rf"[\"'”’)]?[{_STOPS}][\W_]*|[^\S\n]*\n\s*")
_ENDED = re.compile(rf"[\W_]*[{_STOPS}\n][\"'”’)»\s]*")


class PretrainedTokenizer:
    stop = "."

    def __init__(self, tokenizer: Any, size: int, begin: int) -> None:
        self._tokenizer = tokenizer
        self._ids: dict[str, int] = {unit: id for unit, id in tokenizer.get_vocab().items() if id < size}
        self.unit: Unit = "token"
        self.begin = begin
        self.vocabulary = [f"<unused {id}>" for id in range(size)]
        for unit, id in self._ids.items():
            self.vocabulary[id] = unit
        self._end = begin if tokenizer.eos_token_id is None else tokenizer.eos_token_id
        if END in self._ids:
            self.vocabulary[self._ids[END]] = self.vocabulary[self._end]
        self.vocabulary[self._end] = END
        self._ids = {unit: id for id, unit in enumerate(self.vocabulary)}
        self._lead = self._raw("\n")

    def _raw(self, text: str) -> list[int]:
        # What a user wrote stays text, even if it spells a special token.
        return self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )

    def index(self, unit: str) -> int:
        if unit not in self._ids:
            raise InputError(f"{unit!r} is not a token of this model; split text with its tokenize method")
        return self._ids[unit]

    def encode(self, text: str, first: bool) -> list[int]:
        if not first:
            # SentencePiece puts a space before whatever it is given, so give it something else first.
            tokens = self._raw("\n" + text)
            if tokens[: len(self._lead)] == self._lead:
                return tokens[len(self._lead) :]
        return self._raw(text)

    def split(self, text: str) -> list[str]:
        return [self.vocabulary[id] for id in self._raw(text)]

    def join(self, units: Sequence[str]) -> str:
        ids = [self.index(unit) for unit in units]
        return self._tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    @cached_property
    def _sentence_ends(self) -> tuple[list[int], set[int]]:
        """The tokens that end a sentence, and those after which it has ended."""
        # Byte-level vocabularies write other scripts in accented letters, so only ASCII words are skipped.
        ids = [id for id, unit in enumerate(self.vocabulary) if not re.search("[a-zA-Z]{2}", unit)]
        texts = dict(zip(ids, self._tokenizer.batch_decode([[id] for id in ids]), strict=True))
        endings = {id for id, text in texts.items() if _ENDING.fullmatch(text)} | {self._end}
        return sorted(endings), {id for id, text in texts.items() if _ENDED.fullmatch(text)}

    def endings(self, last: int) -> list[int]:
        endings, ended = self._sentence_ends
        return [] if last in ended else endings

    def spelling_cost(self, text: str) -> float:
        return 0.0

    def rewriter(self, characters: frozenset[str]) -> Rewrite | None:
        if any(map(str.isupper, characters)) == any(map(str.islower, characters)):
            return None
        return self._true_case

    def _true_case(self, word: str, first: bool) -> str:
        """Lower case, but a capital for the first word, "I" and words that the vocabulary knows as names."""
        bare = word.lstrip(" ").lower()
        capital = bare[:1].upper() + bare[1:]
        stem = len(bare.partition("'")[0])
        if first or bare[:stem] == "i" or self._is_name(bare[:stem], capital[:stem]):
            bare = capital
        return " " * word.startswith(" ") + bare

    def _is_name(self, lower: str, capital: str) -> bool:
        # Subwords are learnt in order of frequency: the commoner spelling has fewer or earlier tokens.
        small, large = self.encode(" " + lower, False), self.encode(" " + capital, False)
        return len(large) < len(small) or (len(large) == len(small) == 1 and large < small)
