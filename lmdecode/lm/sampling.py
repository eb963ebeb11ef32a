"""Drawing text from a language model, through the LM contract."""

import math
from typing import Any

import numpy as np

from lmdecode.errors import InputError
from lmdecode.lm.contract import END, LM, GenerativeLM, join_units, meets, split_units, traits, vocabulary_of
from lmdecode.lm.loading import load_lm

_BATCH = 32


def sample(
    lm: LM,
    *,
    prompt: str = "",
    count: int = 1,
    temperature: float = 1.0,
    max_length: int = 200,
    seed: int | None = None,
) -> list[str]:
    """`count` lines that begin with `prompt`, and run until the model ends them or for `max_length` units.

    A temperature below 1 favours likely units, and 0 always takes the likeliest.
    """
    if not 0 <= temperature < math.inf:
        raise InputError(f"the temperature must be 0 or more, not {temperature}")
    if count < 1 or max_length < 1 or (seed or 0) < 0:
        raise InputError("the count and the length must be at least 1, and the seed at least 0")
    model = load_lm(lm)
    if not meets(model, GenerativeLM) or vocabulary_of(model) is None:
        raise InputError(
            f"{traits(model).name}: sampling needs a model with a word list "
            "(`vocabulary` and `next_logprobs`); for a KenLM binary, use its ARPA file"
        )
    given = split_units(model, prompt)
    if model.unit == "char" and given and prompt.endswith(" "):
        given.append(" ")
    state = model.start("")
    for unit in given:
        (state,) = model.score([state], [unit])[1]
    random = np.random.default_rng(seed)
    return [
        join_units(model, given + units)
        for done in range(0, count, _BATCH)
        for units in _draw(model, [state] * min(_BATCH, count - done), temperature, max_length, random)
    ]


def _draw(
    lm: Any, states: list[Any], temperature: float, max_length: int, random: np.random.Generator
) -> list[list[str]]:
    vocabulary = lm.vocabulary
    lines: list[list[str]] = [[] for _ in states]
    running = lines
    for _ in range(max_length):
        logprobs = np.asarray(lm.next_logprobs(states), np.float64)
        # The largest of the scores plus Gumbel noise is a draw from their softmax.
        choices = (logprobs + temperature * random.gumbel(size=logprobs.shape)).argmax(axis=1)
        rows = [row for row, choice in enumerate(choices) if vocabulary[choice] != END]
        if not rows:
            break
        running, units = [running[row] for row in rows], [vocabulary[choices[row]] for row in rows]
        for line, unit in zip(running, units, strict=True):
            line.append(unit)
        states = list(lm.score([states[row] for row in rows], units)[1])
    return lines
