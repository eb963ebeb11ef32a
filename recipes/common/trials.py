"""Choosing a decoder's settings on dev, by the same search for every decoder, and timing it."""

import gc
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lmdecode import Metric, error_rate, read_json, write_json
from recipes.common.systems import Decode, DecodeAll, Settings, System, one_by_one
from recipes.common.tasks import Split

# A step is taken only for this many points, so that the search does not follow single errors.
_LEAST_GAIN = 0.015
_MOST_RUNS = 5


class Measure(NamedTuple):
    error: float
    """In percent."""
    seconds: float
    """CPU time of the decoding calls alone."""


def measure(build: Callable[[], Decode], split: Split, metric: Metric, budget: float = 0) -> Measure:
    """The median of runs with a fresh decoder each, repeated until they have taken `budget` seconds."""
    return measure_batch(lambda: one_by_one(build()), split, metric, budget)


def measure_batch(build: Callable[[], DecodeAll], split: Split, metric: Metric, budget: float = 0) -> Measure:
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < _MOST_RUNS):
        decode = build()
        gc.collect()
        start = time.process_time()
        texts = decode(split.emissions)
        times.append(time.process_time() - start)
    return Measure(100 * error_rate(split.references, texts, metric), statistics.median(times))


def race(builds: Sequence[Callable[[], DecodeAll]], split: Split, metric: Metric, runs: int) -> list[Measure]:
    """Like `measure_batch`, with the decoders taking turns, so that a busy moment slows them all alike."""
    rounds = [[measure_batch(build, split, metric) for build in builds] for _ in range(runs)]
    return [
        Measure(*map(statistics.median, zip(*column, strict=True))) for column in zip(*rounds, strict=True)
    ]


def describe(settings: Settings) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings.items() if value is not None)


class Trials:
    """Every run on dev is kept in the task's cache, so a search that is repeated or resumed costs nothing."""

    def __init__(self, system: System, *, afresh: bool = False) -> None:
        self.system = system
        self._path = system.task.cache / f"{system.name}.json"
        known = self._path.is_file() and not afresh
        self._kept = read_json(self._path) if known else {"start": system.first_guess(), "runs": {}}

    def __call__(self, settings: Settings) -> Measure:
        key, runs, task = json.dumps(settings, sort_keys=True), self._kept["runs"], self.system.task
        if key not in runs:
            runs[key] = error, seconds = measure(
                lambda: self.system.build(settings), task.tuning, task.metric
            )
            write_json(self._path, self._kept)
            print(
                f"{self.system.name}: {error:.2f}% in {seconds:.2f} s; {describe(settings)}", file=sys.stderr
            )
        return Measure(*runs[key])

    def most_accurate(self) -> Settings:
        """Coordinate search: the weights, then wider pruning, and again until nothing gains."""
        settings = self._kept["start"]
        for name in self.system.switches:
            settings = self._better(settings, settings | {name: not settings[name]})
        while True:
            before = settings
            settings = self._reweighted(settings)
            for name in self.system.ladders:
                settings = self._walk(settings, name, 1)
            if settings == before:
                return settings

    def fastest_within(self, limit: float) -> Settings | None:
        """The fastest settings found whose error is at most `limit`, if any is.

        Pruning is tightened an option at a time, always where time is saved at the least cost in errors. At
        the limit, the search trades one option against another, and refits the weights of the nearest miss.
        """
        settings = self.most_accurate()
        if self(settings).error > limit:
            return None
        while True:
            tighter = list(self._tighter(settings))
            passing = [candidate for candidate in tighter if self(candidate).error <= limit]
            if passing:
                here = self(settings)
                settings = max(passing, key=lambda candidate: _bargain(here, self(candidate)))
                continue
            others = list(self._trades(settings))
            if tighter:
                others.append(self._reweighted(min(tighter, key=self), enough=limit))
            passing = [candidate for candidate in others if self(candidate).error <= limit]
            fastest = min([settings, *passing], key=lambda candidate: self(candidate).seconds)
            if fastest == settings:
                break
            settings = fastest
        tried = [self._kept["start"] | json.loads(key) for key in self._kept["runs"]]
        passing = [s for s in tried if None not in s.values() and self(s).error <= limit]
        return min(passing, key=lambda s: self(s).seconds)

    def _moved(self, settings: Settings | None, name: str, direction: int) -> Settings | None:
        if settings is None:
            return None
        if name in self.system.steps:
            return settings | {name: round(settings[name] + direction * self.system.steps[name], 3)}
        ladder = self.system.ladders[name]
        rung = ladder.index(settings[name]) + direction
        return settings | {name: ladder[rung]} if 0 <= rung < len(ladder) else None

    def _better(self, settings: Settings, other: Settings | None) -> Settings:
        return other if other and self(other).error < self(settings).error - _LEAST_GAIN else settings

    def _walk(self, settings: Settings, name: str, direction: int) -> Settings:
        while (moved := self._better(settings, self._moved(settings, name, direction))) != settings:
            settings = moved
        return settings

    def _reweighted(self, settings: Settings, enough: float = 0) -> Settings:
        for name, direction in itertools.product(self.system.steps, (-1, 1)):
            if self(settings).error > enough:
                settings = self._walk(settings, name, direction)
        return settings

    def _tighter(self, settings: Settings) -> Iterator[Settings]:
        return filter(None, (self._moved(settings, name, -1) for name in self.system.ladders))

    def _trades(self, settings: Settings) -> Iterator[Settings]:
        pairs = itertools.permutations(self.system.ladders, 2)
        return filter(None, (self._moved(self._moved(settings, down, -1), up, 1) for down, up in pairs))


def _bargain(before: Measure, after: Measure) -> float:
    """Seconds saved for each point of error that is given up."""
    return (before.seconds - after.seconds) / max(after.error - before.error, _LEAST_GAIN)
