"""The training loop: a budget that the learning rate follows, the best model kept, and resuming."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning.fabric import Fabric
from torch.utils.data import DataLoader

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath
from lmdecode.storage.locks import locked
from lmdecode.training.checkpoint import SUBFOLDER, Run, check_folder, restore_checkpoint, save_checkpoint
from lmdecode.training.curves import write_plot, write_table
from lmdecode.training.hardware import fast_cpu, is_first_process, launch
from lmdecode.training.task import Task

logger = logging.getLogger(__name__)

OnProgress = Callable[[float, str], None]
"""Receives the share of the budget that is spent, and a line of status, after each step."""

EVALUATIONS = 25
"""The most in a run. There are fewer when they would take over EVALUATION_SHARE of the time."""
EVALUATION_SHARE = 0.04
CHECKPOINT_SECONDS = 30.0
MAX_BAD_STEPS = 20


def check_budget(minutes: float | None, epochs: float | None) -> None:
    if minutes is None and epochs is None:
        raise InputError("training needs a budget; give minutes or epochs")
    for name, value in (("minutes", minutes), ("epochs", epochs)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be a number above 0, not {value}")


def fit(
    task: Task,
    folder: StrPath,
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    device: str = "auto",
    devices: int = 1,
    nodes: int = 1,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Run:
    """Train until either `minutes` or `epochs` are spent, and leave the best model in `folder`.

    A folder that holds an unfinished run is resumed with what is left of the budget. The task ends with its
    last weights, which need not be the best.
    """
    check_budget(minutes, epochs)
    check_folder(Path(folder))
    with locked(folder) if is_first_process() else nullcontext():
        fabric = launch(device, devices, nodes)
        with fast_cpu():
            return _Loop(fabric, task, Path(folder), minutes, epochs, seed).train(on_progress)


class _Loop:
    def __init__(
        self, fabric: Fabric, task: Task, folder: Path, minutes: float | None, epochs: float | None, seed: int
    ) -> None:
        self.fabric, self.task, self.folder, self.seed = fabric, task, folder, seed
        self.seconds, self.epochs = 60 * (minutes or math.inf), epochs or math.inf
        self.module = fabric.setup_module(task)
        self.optimizer = task.optimizer()
        self.peaks = [group["lr"] for group in self.optimizer.param_groups]
        self.run = restore_checkpoint(folder, task, self.optimizer)
        self.losses: list[float] = []
        self.bad_steps = 0
        self.evaluated_at = self.progress
        self.next_evaluation = self.next_checkpoint = self.next_plot = 0.0

    @property
    def progress(self) -> float:
        return min(1.0, max(self.run.seconds / self.seconds, self.run.epochs / self.epochs))

    def train(self, on_progress: OnProgress | None) -> Run:
        run, first = self.run, self.fabric.is_global_zero
        if self.fabric.world_size > 1 and self._agree(run.steps, "max") != self._agree(run.steps, "min"):
            raise InputError(f"{self.folder}: differs between machines; to resume, put it on a shared disk")
        if self.progress >= 1 and run.history:
            if first:
                logger.info("%s has already spent this budget; give a larger one to go on", self.folder)
            return run
        if first:
            (self.folder / SUBFOLDER).mkdir(parents=True, exist_ok=True)
            if run.steps:
                logger.info("resuming at step %d, %.1f minutes in", run.steps, run.seconds / 60)
        torch.manual_seed(hash((self.seed, run.steps, self.fabric.global_rank)))
        self.task.train()
        start = time.monotonic() - run.seconds
        for batch in self._batches():
            self._step(batch)
            run.seconds = self._agree(time.monotonic() - start, "max")
            if first:
                self._keep_records()
                if on_progress:
                    on_progress(self.progress, self._status())
            if self.progress >= 1:
                break
        self.fabric.barrier()
        return run

    def _agree(self, value: float, operation: str) -> float:
        """One value for all processes, so that they take the same number of steps."""
        if self.fabric.world_size == 1:
            return value
        return float(self.fabric.all_reduce(torch.tensor(float(value)), reduce_op=operation))

    def _batches(self) -> Iterator[Any]:
        run, fabric = self.run, self.fabric
        # On a CPU, workers would only take cores from the network.
        workers = min(4, (os.cpu_count() or 1) - 1) if fabric.device.type == "cuda" else 0
        while True:
            self.task.epoch_start = run.epoch_start
            batches: Any = self.task.batches(run.epoch, fabric.global_rank, fabric.world_size)
            count = int(self._agree(len(batches), "min"))
            if not count:
                raise InputError(
                    f"too little training data to give {fabric.world_size} processes a batch each"
                )
            remaining = range(run.batch, count)
            for batch in DataLoader(batches, None, sampler=remaining, num_workers=workers, collate_fn=_same):
                run.batch += 1
                run.epochs = run.epoch + run.batch / count
                yield fabric.to_device(batch)
            run.epoch, run.batch, run.epoch_start = run.epoch + 1, 0, self.progress

    def _step(self, batch: Any) -> None:
        share = self.task.schedule(self.progress)
        for group, peak in zip(self.optimizer.param_groups, self.peaks, strict=True):
            group["lr"] = peak * share
        loss = self.module(batch)
        self.fabric.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(self.task.parameters(), self.task.max_gradient_norm or math.inf)
        if norm.isfinite():
            self.optimizer.step()
            self.losses.append(loss.item())
            self.bad_steps = 0
        else:
            self.bad_steps += 1
            if self.bad_steps >= MAX_BAD_STEPS:
                raise InputError("training diverged: the gradients are not finite; lower the learning rate")
        self.optimizer.zero_grad()
        self.run.steps += 1

    def _keep_records(self) -> None:
        run, finished = self.run, self.progress >= 1
        due = self.progress >= self.evaluated_at + 1 / EVALUATIONS and run.seconds >= self.next_evaluation
        due = due and not self.task.keeps_last
        if due or finished:
            self._evaluate()
            if finished or (len(run.history) > 1 and run.seconds >= self.next_plot):
                write_plot(self.folder / SUBFOLDER / "curves.png", run.history, self.task.metric)
                self.next_plot = run.seconds + 120
        if due or finished or run.seconds >= self.next_checkpoint:
            start = time.monotonic()
            save_checkpoint(self.folder, run, self.task, self.optimizer)
            self.next_checkpoint = run.seconds + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - start))

    def _evaluate(self) -> None:
        run, start = self.run, time.monotonic()
        self.task.eval()
        with torch.no_grad():
            metric = float(self.task.evaluate())
        metric = math.inf if math.isnan(metric) else metric
        # Of equal scores the later wins: it has been trained longer.
        best = metric <= run.best
        if best:
            self.task.save(self.folder)
        self.task.train()
        row = {
            "minutes": run.seconds / 60,
            "epochs": run.epochs,
            "steps": run.steps,
            "learning_rate": float(self.optimizer.param_groups[0]["lr"]),
            "loss": sum(self.losses) / max(1, len(self.losses)),
            "metric": metric,
        }
        run.history.append(row)
        write_table(self.folder / SUBFOLDER / "history.tsv", run.history)
        logger.info(
            "%.1f min, epoch %.1f: loss %.3f, %s %.2f%s",
            *(row["minutes"], run.epochs, row["loss"], self.task.metric, metric, " (best)" if best else ""),
        )
        self.losses.clear()
        self.evaluated_at = self.progress
        self.next_evaluation = run.seconds + (time.monotonic() - start) / EVALUATION_SHARE

    def _status(self) -> str:
        parts = [f"epoch {self.run.epochs:.1f}"]
        if recent := self.losses[-20:]:
            parts.append(f"loss {sum(recent) / len(recent):.3f}")
        if self.run.history:
            parts.append(f"{self.task.metric} {self.run.history[-1]['metric']:.2f}")
        return ", ".join(parts)


def _same(batch: Any) -> Any:
    return batch
