"""References that allow several wordings, as in sclite: "(uh) good { morning / evening }"."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt

Words = tuple[str, ...]
Costs = npt.NDArray[np.int64]

_TOKENS = re.compile(r"[{}/]|[^\s{}/]+")
_BRACES = re.compile(r"([{}])")
_OPTIONAL = re.compile(r"\((\S+)\)")
_NOTHING = "@"
_MAX_WORDINGS = 1000
_MAX_DEPTH = 20


class Choice(NamedTuple):
    wordings: tuple[Words, ...]
    optional: bool = False
    """A word that counts as right if the hypothesis leaves it out."""


class Alternatives(str):
    """A text in its first wording, which knows the others."""

    choices: tuple[Choice, ...] = ()

    @classmethod
    def of(cls, choices: Iterable[Choice]) -> Self:
        choices = tuple(choices)
        text = cls(" ".join(word for choice in choices for word in choice.wordings[0]))
        text.choices = choices
        return text

    def closest(self, hypothesis: str, form: Callable[[str], str]) -> tuple[str, str]:
        """The wording with the fewest errors, and the hypothesis with the optional words that it left out.

        Words are compared in their `form`. Hirschberg's halving keeps the memory linear.
        """
        numbers: dict[str, int] = {}
        number = cache(lambda word: numbers.setdefault(form(word), len(numbers)))
        heard = hypothesis.split()
        heard_numbers = np.array([number(word) for word in heard], np.int64)
        reference: list[str] = []
        completed: list[str] = []

        def costs(choices: Sequence[Choice], words: Costs, step: int = 1) -> Costs:
            """The errors of `choices` against each beginning of `words`, or with `step` -1, each end."""
            row, words = np.arange(len(words) + 1), words[::step]
            for choice in choices[::step]:
                rows = [_after(row, map(number, wording[::step]), words) for wording in choice.wordings]
                row = np.minimum.reduce([*rows, row] if choice.optional else rows)
            return row[::step]

        def choose(choices: Sequence[Choice], start: int, end: int) -> None:
            words = heard_numbers[start:end]
            if len(choices) > 1 and any(len(choice.wordings) > 1 or choice.optional for choice in choices):
                left, right = choices[: len(choices) // 2], choices[len(choices) // 2 :]
                middle = start + int(np.argmin(costs(left, words) + costs(right, words, -1)))
                choose(left, start, middle)
                choose(right, middle, end)
                return
            for choice in choices:
                best = choice.wordings[0]
                if len(choice.wordings) > 1:
                    best = min(choice.wordings, key=lambda wording: costs([Choice((wording,))], words)[-1])
                reference.extend(best)
                if choice.optional and start == end:
                    completed.extend(best)
            completed.extend(heard[start:end])

        choose(self.choices, 0, len(heard))
        return " ".join(reference), " ".join(completed)


def _after(row: Costs, reference: Iterable[int], hypothesis: Costs) -> Costs:
    """A row of the edit distance's table, after more words of the reference."""
    insertions = np.arange(len(row))
    for word in reference:
        row, diagonal = row + 1, row[:-1] + (hypothesis != word)
        np.minimum(row[1:], diagonal, out=row[1:])
        row = np.minimum.accumulate(row - insertions) + insertions
    return row


def parse_choices(text: str) -> list[Choice]:
    """The words of a line of STM or trn. Raises ValueError with the cause if its braces are wrong."""
    choices: list[Choice] = []
    # For each brace that is open: its wordings that are complete, and those that the next word continues.
    opened: list[tuple[list[Words], list[Words]]] = []

    def add(wordings: list[Words]) -> None:
        if not opened:
            choices.append(Choice(tuple(wordings)))
            return
        growing = opened[-1][1]
        if len(growing) * len(wordings) > _MAX_WORDINGS:
            raise ValueError(f"one pair of braces allows over {_MAX_WORDINGS} wordings")
        growing[:] = [before + wording for before in growing for wording in wordings]

    for piece in _BRACES.split(text):
        for token in _TOKENS.findall(piece) if opened else piece.split():
            optional = _OPTIONAL.fullmatch(token)
            if token == "{":
                if len(opened) == _MAX_DEPTH:
                    raise ValueError(f"braces are nested over {_MAX_DEPTH} deep")
                opened.append(([], [()]))
            elif token == "}":
                if not opened:
                    raise ValueError("a } has no { before it")
                complete, growing = opened.pop()
                add(complete + growing)
            elif token == "/" and opened:
                complete, growing = opened.pop()
                opened.append((complete + growing, [()]))
            elif optional and not opened:
                choices.append(Choice(((optional[1],),), optional=True))
            elif optional:
                add([(optional[1],), ()])
            elif token != _NOTHING or not opened:
                add([(token,)])
    if opened:
        raise ValueError("a { is not closed")
    return choices
