"""How text becomes the tokens of our own models: words, characters or subwords."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from lmdecode.errors import InputError
from lmdecode.lm.contract import END, Unit
from lmdecode.lm.neural.tokenizer import Rewrite
from lmdecode.lm.ngram.units import UNKNOWN

UNITS = ("word", "char", "subword")
DEFAULT_SIZES = {"word": 30_000, "char": 10_000, "subword": 4000}

_AROUND_WORD = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Vocabulary:
    """The words or characters of a model. `END` also comes before every text, and between its lines."""

    stop = "\n"

    def __init__(self, unit: Unit, units: Sequence[str]) -> None:
        self.unit = unit
        self.vocabulary = list(units)
        self._ids = {name: index for index, name in enumerate(units)}
        self.begin, self.unknown = self._ids[END], self._ids[UNKNOWN]

    def describe(self) -> dict[str, Any]:
        return {"unit": self.unit, "units": self.vocabulary}

    def index(self, unit: str) -> int:
        return self._ids.get(unit, self.unknown)

    def split(self, text: str) -> list[str]:
        return list(" ".join(text.split())) if self.unit == "char" else text.split()

    def join(self, units: Sequence[str]) -> str:
        return ("" if self.unit == "char" else " ").join(units)

    def encode_line(self, line: str) -> list[int]:
        """The tokens of a line exactly as it is written, for training."""
        return [self._ids.get(unit, self.unknown) for unit in self.split(line)]

    def encode(self, text: str, first: bool) -> list[int]:
        lines = [[self.begin, *map(self.index, self._look_up(line))] for line in text.split("\n")]
        return [token for line in lines for token in line][1:]

    def _look_up(self, text: str) -> list[str]:
        """The units of `text`, written the vocabulary's way where it has one."""
        if self.unit == "char":
            return [self._known_form(character) for character in self._normalized(text)]
        units = []
        for word in self._normalized(text).split():
            if (form := self._known_form(word)) in self._ids:
                units.append(form)
                continue
            # Punctuation is a unit of its own if the model has it, and otherwise not there.
            opening, core, closing = _AROUND_WORD.fullmatch(word).groups()  # type: ignore[union-attr]
            units += [mark for mark in opening if mark in self._ids]
            units += [self._known_form(core)] * bool(core)
            units += [mark for mark in closing if mark in self._ids]
        return units

    def _known_form(self, unit: str) -> str:
        if unit in self._ids:
            return unit
        plain = unit.translate(_PLAIN_QUOTES)
        forms = (plain, plain.lower(), plain.capitalize(), plain.upper())
        return next((form for form in forms if form in self._ids), unit)

    @cached_property
    def _letters(self) -> str:
        return " ".join(unit for unit in self.vocabulary if not re.fullmatch("<.+>", unit))

    @cached_property
    def _is_composed(self) -> bool:
        return unicodedata.normalize("NFD", self._letters) != self._letters

    def _normalized(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self._is_composed else text

    def endings(self, last: int) -> list[int]:
        return [self.begin]

    def spelling_cost(self, text: str) -> float:
        """Unknown words are spelled by a character bigram of the known ones, so gluing them does not pay."""
        if self.unit != "word":
            return 0.0
        pairs, firsts = self._bigram
        unknown = (word for word in self._look_up(text) if word not in self._ids)
        return sum(
            math.log((pairs[pair] + 0.1) / (firsts[pair[0]] + 0.1 * max(len(firsts), 26)))
            for word in unknown
            for pair in pairwise(f" {word.lower()} ")
        )

    @cached_property
    def _bigram(self) -> tuple[Counter[tuple[str, str]], Counter[str]]:
        letters = f" {self._letters.lower()} "
        return Counter(pairwise(letters)), Counter(letters[:-1])

    def rewriter(self, characters: frozenset[str]) -> Rewrite | None:
        upper, lower = (sum(map(test, self._letters)) for test in (str.isupper, str.islower))
        # A stray capital, such as Penn Treebank's N for a number, does not make a vocabulary cased.
        if lower < upper / 100:
            return lambda word, first: word.upper()
        if upper < lower / 100 or not any(map(str.islower, characters)):
            return lambda word, first: word.lower()
        return None


class Subwords(Vocabulary):
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        super().__init__("token", [*map(tokenizer.id_to_token, range(tokenizer.get_vocab_size())), END])

    def describe(self) -> dict[str, Any]:
        return {"unit": "subword", "tokenizer": json.loads(self._tokenizer.to_str())}

    def split(self, text: str) -> list[str]:
        return self._tokenizer.encode(" ".join(text.split()), add_special_tokens=False).tokens

    def join(self, units: Sequence[str]) -> str:
        return self._tokenizer.decoder.decode(list(units))

    def _look_up(self, text: str) -> list[str]:
        return self.split(self._normalized(text))


def learn_vocabulary(lines: Sequence[str], unit: str, size: int | None) -> Vocabulary:
    """The commonest units of a text, or subwords learnt from it."""
    if unit == "subword":
        from lmdecode.lm.ngram.subwords import train_tokenizer

        return Subwords(train_tokenizer(lines, size or DEFAULT_SIZES[unit]))
    empty = Vocabulary("char" if unit == "char" else "word", [UNKNOWN, END])
    units = new_units(empty, lines, keep_rare=size is not None)[: size or DEFAULT_SIZES[unit]]
    return Vocabulary(empty.unit, empty.vocabulary + units)


def new_units(vocabulary: Vocabulary, lines: Iterable[str], *, keep_rare: bool = False) -> list[str]:
    """The units of a text that `vocabulary` lacks, commonest first.

    Those that occur once are left to teach the model about <unk>, unless the text has its own <unk>.
    """
    counts: Counter[str] = Counter()
    for line in lines:
        counts.update(vocabulary.split(line))
    least = 1 if keep_rare or UNKNOWN in counts else 2
    known = set(vocabulary.vocabulary)
    return [unit for unit, count in counts.most_common() if count >= least and unit not in known]


def parse_vocabulary(fields: Any, origin: str) -> Vocabulary:
    """The reverse of `describe`."""
    try:
        if fields["unit"] == "subword":
            from tokenizers import Tokenizer

            return Subwords(Tokenizer.from_str(json.dumps(fields["tokenizer"])))
        if fields["unit"] in UNITS and all(isinstance(unit, str) for unit in fields["units"]):
            return Vocabulary(fields["unit"], fields["units"])
    except Exception as error:  # tokenizers has no error class of its own
        raise InputError(f"{origin}: the vocabulary is missing or damaged; copy the model again") from error
    raise InputError(f"{origin}: the vocabulary is not a list of words or characters")
