"""Speed at equal error: each side at its fastest setting that comes near the peer's best error rate."""

from functools import partial
from typing import NamedTuple

from recipes.common.systems import Lmdecode, Settings, System
from recipes.common.trials import Trials, describe, race

MARGIN = 0.1
"""Error rates this many points apart count as equal."""
RUNS = 5


class Choice(NamedTuple):
    trials: Trials
    accurate: Settings
    fast: Settings | None

    @property
    def system(self) -> System:
        return self.trials.system


def choose(peer: System, retune: bool) -> list[Choice]:
    sides = [Trials(Lmdecode(peer.task), afresh=retune), Trials(peer)]
    limit = sides[1](sides[1].most_accurate()).error + MARGIN
    return [Choice(trials, trials.most_accurate(), trials.fastest_within(limit)) for trials in sides]


def print_equal_error(choices: list[Choice]) -> None:
    task = choices[0].system.task
    rows = [(choice, "most accurate", choice.accurate) for choice in choices]
    rows += [(choice, "fastest", choice.fast) for choice in choices if choice.fast]
    builds = [partial(choice.system.build, settings) for choice, _, settings in rows]
    results = race(builds[:2], task.test, task.metric, 1) + race(builds[2:], task.test, task.metric, RUNS)
    metric = task.metric.upper()
    print(f"| Decoder | Choice | dev {metric} | test {metric} | CPU seconds | Settings |\n|{'---|' * 6}")
    for (choice, kind, settings), (error, seconds) in zip(rows, results, strict=True):
        figures = f"{choice.trials(settings).error:.2f} | {error:.2f} | {seconds:.3f}"
        print(f"| {choice.system.name} | {kind} | {figures} | {describe(settings)} |")
    if choices[0].fast:
        print(f"\nAt equal error lmdecode is {results[3].seconds / results[2].seconds:.1f} times as fast.\n")
    else:
        print(f"\nNo setting of lmdecode came within {MARGIN} points of the peer's best on dev.\n")
