"""Trying a change on the best system so far, and keeping it only if it helps."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.error_rates import Metric, comparable, error_rate
from lmdecode.text.forms import case_of
from lmdecode.training.adaptation.reading import Line
from lmdecode.training.adaptation.record import Journal, Step
from lmdecode.training.adaptation.self_training import greedy_cost
from lmdecode.training.adaptation.system import Start, System

LEAST_GAIN = 0.005
"""A step must lower the measure by this share."""
LEAST_LENGTH = 0.97
"""Without references, a network that writes less than this share of the text has only left some out."""


class Trials:
    """`judges` are lines that no step learns from. If they have no text, only networks are compared."""

    def __init__(
        self,
        start: Start,
        journal: Journal,
        judges: Sequence[Line],
        metric: Metric,
        on_step: Callable[[Step, str], None] | None,
    ) -> None:
        self.start, self.journal, self.judges, self.metric = start, journal, judges, metric
        self._on_step = on_step
        self.number = 0
        """Of the step that is being taken."""
        self.name = ""
        kept = [number for number, step in enumerate(journal.steps) if step.kept and number]
        self.best = start.saved(self.folder("model", kept[-1])) if kept else start.system

    def folder(self, purpose: str, number: int | None = None) -> Path:
        return self.journal.folder / f"{self.number if number is None else number}-{purpose}"

    def attempt(self, name: str, make: Callable[[], System], *, judged: bool = True) -> bool:
        """Take a step, unless a run that was killed has taken it, and say whether it is kept."""
        journal = self.journal
        if self.number == len(journal.steps):
            self.name = name
            system = make()
            step = self._judge(system) if judged else Step(name, True)
            step = replace(step, model_labelled=journal.notes.get(f"model-labelled in step {self.number}", 0))
            if step.kept and self.number:
                self.start.save(system, self.folder("model"))
                self.best = system
            journal.steps.append(step)
            journal.write()
            shutil.rmtree(self.folder("training"), ignore_errors=True)
        step = journal.steps[self.number]
        self.number += 1
        if self._on_step:
            self._on_step(step, self.metric)
        return step.kept

    def _judge(self, system: System) -> Step:
        before = next((step for step in reversed(self.journal.steps) if step.kept), None)
        if any(line.text for line in self.judges):
            rate = self._error_rate(system)
            return Step(self.name, before is None or rate < (1 - LEAST_GAIN) * (before.error_rate or 0), rate)
        has_ngram = any(isinstance(lm, NgramLM) for lm in system.decoder.lms.values())
        if not (self.start.trains and self.judges and has_ngram):
            return Step(self.name, True)
        cost, length = greedy_cost(system.decoder, system.alone.emissions(self.judges))
        notes = self.journal.notes
        # Costs under different LMs do not say which of them reads better.
        if before and before.lm_cost is not None and system.backend is not self.best.backend:
            better = cost < (1 - LEAST_GAIN) * before.lm_cost and length >= LEAST_LENGTH * notes["characters"]
            return Step(self.name, better, lm_cost=cost)
        notes["characters"] = length
        return Step(self.name, True, lm_cost=cost)

    def _error_rate(self, system: System) -> float:
        # A recogniser that writes one case cannot be wrong about case.
        fold = case_of(system.decoder.alphabet.characters) in ("lower", "upper")
        references = (comparable(line.text or "", ignore_case=fold) for line in self.judges)
        texts = (comparable(found.text, ignore_case=fold) for found, _ in system.transcribe(self.judges))
        return error_rate(references, texts, self.metric)
