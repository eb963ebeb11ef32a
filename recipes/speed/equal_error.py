"""Speed at equal error: the peer near its best error rate, and lmdecode at that rate and a little below."""

from functools import partial
from typing import NamedTuple

from recipes.common.systems import DecodeAll, Lmdecode, Settings, System, one_by_one
from recipes.common.trials import Trials, describe, race

MARGIN = 0.1
"""On dev the peer may be this many points above its best. lmdecode's fastest choice must be as far below it,
so that chance leaves it no worse on test, or where it cannot be, at least as good as that best."""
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
        Choice(trials, trials.most_accurate(), trials.fastest_within(limit) or trials.fastest_within(best))
        for trials, limit in zip(sides, (best - MARGIN, best + MARGIN), strict=True)
    ]


def _single_calls(system: System, settings: Settings) -> DecodeAll:
    return one_by_one(system.build(settings))


def _further_rows(ours: Choice, peer: Choice) -> list[tuple[Choice, str, Settings]]:
    """lmdecode with no more errors on dev than the peer's fastest choice, and with its default pruning."""
    if not (ours.fast and peer.fast):
        return []
    matched = ours.trials.fastest_within(peer.trials(peer.fast).error) or ours.fast
    default = ours.fast | dict.fromkeys(ours.system.ladders)
    return [(ours, "at the peer's dev error", matched), (ours, "default pruning", default)]


def print_equal_error(choices: list[Choice]) -> None:
    task = choices[0].system.task
    rows = [(choice, "most accurate", choice.accurate) for choice in choices]
    rows += [(choice, "fastest", choice.fast) for choice in choices if choice.fast]
    rows += _further_rows(*choices)
    builds = [partial(_single_calls, choice.system, settings) for choice, _, settings in rows]
    # A peer without a call for batches is not run twice.
    batched = [
        (choice, kind, settings)
        for choice, kind, settings in rows
        if kind == "fastest" and type(choice.system).build_batch is not System.build_batch
    ]
    builds += [partial(choice.system.build_batch, settings) for choice, _, settings in batched]
    rows += [(choice, "fastest, one batch", settings) for choice, _, settings in batched]
    results = race(builds[:2], task.test, task.metric, 1) + race(builds[2:], task.test, task.metric, RUNS)
    metric = task.metric.upper()
    print(f"| Decoder | Choice | dev {metric} | test {metric} | CPU seconds | Settings |\n|{'---|' * 6}")
    for (choice, kind, settings), (error, seconds) in zip(rows, results, strict=True):
        figures = f"{choice.trials(settings).error:.2f} | {error:.2f} | {seconds:.3f}"
        print(f"| {choice.system.name} | {kind} | {figures} | {describe(settings)} |")
    if not choices[0].fast:
        print("\nNo setting of lmdecode was as good as the peer's best on dev.\n")
        return
    ours = [
        (kind, result)
        for (choice, kind, _), result in zip(rows, results, strict=True)
        if choice is choices[0]
    ]
    theirs = results[3]
    print(f"\nThe peer's fastest choice has a test {metric} of {theirs.error:.2f}.")
    for kind, (error, seconds) in ours[1:]:
        print(f"- lmdecode, {kind}: {theirs.seconds / seconds:.1f} times as fast, at {error:.2f}")
