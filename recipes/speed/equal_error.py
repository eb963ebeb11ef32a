"""Speed at equal error: the peer near its best error rate, and lmdecode a little below that."""

from functools import partial
from typing import NamedTuple

from recipes.common.systems import DecodeAll, Lmdecode, Settings, System, one_by_one
from recipes.common.trials import Trials, describe, race

MARGIN = 0.1
"""On dev the peer may be this many points above its best. lmdecode must be as far below it, so that chance
leaves it no worse on test."""
RUNS = 3


class Choice(NamedTuple):
    trials: Trials
    accurate: Settings
    fast: Settings | None

    @property
    def system(self) -> System:
        return self.trials.system


def choose(peer: System, retune: bool) -> list[Choice]:
    sides = [Trials(Lmdecode(peer.task), afresh=retune), Trials(peer)]
    best = sides[1](sides[1].most_accurate()).error
    return [
        Choice(trials, trials.most_accurate(), trials.fastest_within(limit))
        for trials, limit in zip(sides, (best - MARGIN, best + MARGIN), strict=True)
    ]


def _single_calls(system: System, settings: Settings) -> DecodeAll:
    return one_by_one(system.build(settings))


def print_equal_error(choices: list[Choice]) -> None:
    task = choices[0].system.task
    rows = [(choice, "most accurate", choice.accurate) for choice in choices]
    rows += [(choice, "fastest", choice.fast) for choice in choices if choice.fast]
    builds = [partial(_single_calls, choice.system, settings) for choice, _, settings in rows]
    # A peer without a call for batches is not run twice.
    batched = [row for row in rows[2:] if type(row[0].system).build_batch is not System.build_batch]
    builds += [partial(choice.system.build_batch, settings) for choice, _, settings in batched]
    rows += [(choice, "fastest, one batch", settings) for choice, _, settings in batched]
    results = race(builds[:2], task.test, task.metric, 1) + race(builds[2:], task.test, task.metric, RUNS)
    metric = task.metric.upper()
    print(f"| Decoder | Choice | dev {metric} | test {metric} | CPU seconds | Settings |\n|{'---|' * 6}")
    for (choice, kind, settings), (error, seconds) in zip(rows, results, strict=True):
        figures = f"{choice.trials(settings).error:.2f} | {error:.2f} | {seconds:.3f}"
        print(f"| {choice.system.name} | {kind} | {figures} | {describe(settings)} |")
    if not choices[0].fast:
        print(f"\nNo setting of lmdecode was {MARGIN} points below the peer's best on dev.\n")
        return
    ours, theirs, our_batch, their_batch = [*results[2:], results[3]][:4]
    print(
        f"\nAt a test {metric} of {ours.error:.2f} against {theirs.error:.2f}, lmdecode is "
        f"{theirs.seconds / ours.seconds:.1f} times as fast, and "
        f"{their_batch.seconds / our_batch.seconds:.1f} times in a batch.\n"
    )
