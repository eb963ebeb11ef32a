"""A decoder's numbers and switches."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from lmdecode.errors import InputError

MAX_BEAM = 1_000_000
MAX_WEIGHT = 100.0
# The search multiplies probabilities by its exponential.
MAX_TOKEN_BONUS = 30.0


def check_weight(name: str, value: float, limit: float = MAX_WEIGHT) -> float:
    if not isinstance(value, Real) or not math.fabs(value) <= limit:
        raise InputError(f"{name} is {value!r}; give a number from -{limit:g} to {limit:g}")
    return float(value)


def check_count(name: str, value: int, limit: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise InputError(f"{name} is {value!r}; give a whole number from 1 to {limit:,}")
    return int(value)


@dataclass
class Options:
    beam_size: int
    beam_threshold: float
    label_threshold: float
    word_bonus: float
    token_bonus: float
    sentence_boundaries: bool
    direction: str
    paths: str = "sum"
    label_floor: float = -math.inf
    adaptive_pruning: bool = False
    fallback: bool = False

    def __post_init__(self) -> None:
        self.beam_size = check_count("beam_size", self.beam_size, MAX_BEAM)
        for name in ("beam_threshold", "label_threshold"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not float(value) >= 0:
                raise InputError(f"{name} is {value!r}; give nats below the best, from 0 to inf")
            setattr(self, name, float(value))
        self.word_bonus = check_weight("word_bonus", self.word_bonus)
        self.token_bonus = check_weight("token_bonus", self.token_bonus, MAX_TOKEN_BONUS)
        self.sentence_boundaries = bool(self.sentence_boundaries)
        self.adaptive_pruning = bool(self.adaptive_pruning)
        self.fallback = bool(self.fallback)
        if self.paths not in ("sum", "best"):
            raise InputError(f"paths is 'sum' or 'best', not {self.paths!r}")
        if not isinstance(self.label_floor, Real) or not self.label_floor <= 0:
            raise InputError(f"label_floor is {self.label_floor!r}; give a log-probability, from -inf to 0")
        self.label_floor = float(self.label_floor)
        if self.direction not in ("ltr", "rtl"):
            raise InputError(f"direction is 'ltr' or 'rtl', not {self.direction!r}")
