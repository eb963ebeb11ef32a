"""Predicting the next token of a text, as a task for the training loop."""

import hashlib
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lmdecode.errors import InputError
from lmdecode.lm.neural.architecture import Regime
from lmdecode.lm.neural.networks import Network, OwnNetwork
from lmdecode.training.lm.loss import SampledSoftmax, mean_cross_entropy
from lmdecode.training.lm.trainable import Trainable
from lmdecode.training.muon import Muon
from lmdecode.training.task import Task

MAX_DEV_TOKENS = 100_000
FORGETTING = 0.05
"""The share of sequences that lose their state before a step, so that the network learns to start cold."""
SAMPLED_SHARE = 0.9
"""The share of the budget in which the softmax may be sampled. The rest trains on the exact loss."""


def hold_out(items: list[Any], *, run: int, most: int) -> tuple[list[Any], list[Any]]:
    """Split off about a tenth of the items, but at most `most`, evenly spread in runs of `run` neighbours."""
    run = max(1, min(run, len(items) // 30))
    period = run * max(min(10, len(items)), math.ceil(len(items) / most))
    held = [index % period >= period - run for index in range(len(items))]
    return [[item for item, flag in zip(items, held, strict=True) if flag == side] for side in (False, True)]  # type: ignore[return-value]


def split_text(lines: Any, dev: Any) -> tuple[list[str], list[str]]:
    """The lines to train on and those to measure on, without the empty ones."""
    if isinstance(lines, str) or isinstance(dev, str):
        raise InputError("give a list of lines, not one string; lmdecode.lm.corpus.read_text reads a file")
    train = [line for line in lines if line.strip()]
    if len(train) < (2 if dev is None else 1):
        raise InputError("there is too little text to train on; write a sentence a line, and at least two")
    if dev is None:
        return hold_out(train, run=10, most=2000)
    if not (held := [line for line in dev if line.strip()]):
        raise InputError("the dev text is empty; leave it out to have some of the training text held out")
    return train, held


def fingerprint(tokens: Tensor) -> str:
    return hashlib.sha256(tokens.contiguous().numpy().data).hexdigest()[:16]


def windows(stream: Tensor, rows: int, length: int) -> list[Tensor]:
    """The stream cut into up to `rows` stretches, side by side, in steps of `length` predictions."""
    rows = max(1, min(rows, (len(stream) - 1) // length))
    span = (len(stream) - 1) // rows
    stretches = stream.unfold(0, span + 1, span)[:rows]
    return [stretches[:, first : first + length + 1] for first in range(0, span, length)]


@torch.no_grad()
def perplexity(network: Network, stream: Tensor) -> float:
    """In one running text. A transformer sees only back to the start of each window."""
    device, total, count, state = next(network.parameters()).device, 0.0, 0, None
    for step in windows(stream, 4 if network.window else 16, min(network.window or 128, 128)):
        step = step.to(device).long()
        _, logits, state, _ = network(step[:, :-1], state)
        total += float(cross_entropy(logits.flatten(0, 1), step[:, 1:].flatten(), reduction="sum"))
        count += step[:, 1:].numel()
    return math.inf if total / count > 700 else math.exp(total / count)


class NextToken(Task):
    """Truncated backpropagation: a network with a state carries it from each step into the next."""

    metric = "dev perplexity"

    def __init__(self, model: Trainable, train: Tensor, dev: Tensor, regime: Regime, seed: int) -> None:
        super().__init__()
        self.network = model.network
        self.network.dropout = regime.dropout
        self.regime = regime
        self._model, self._train, self._dev, self._seed = model, train, dev[:MAX_DEV_TOKENS], seed
        self._state: Tensor | None = None
        self._sampled: SampledSoftmax | None = None
        if isinstance(self.network, OwnNetwork) and 0 < 2 * regime.candidates < len(self.network.bias):
            counts = torch.bincount(train, minlength=len(self.network.bias))
            self._sampled = SampledSoftmax(counts, regime.candidates)
        self.identity = {
            "text": fingerprint(train),
            "dev text": fingerprint(dev),
            "batch size": regime.batch_size,
        }

    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Any]:
        generator = random.Random(f"{self._seed} {epoch}")
        # Each epoch cuts the text in other places.
        stream = self._train.roll(generator.randrange(len(self._train)))
        steps = windows(stream, self.regime.batch_size * processes, self.regime.length)
        if len(steps) > 1 and steps[-1].shape[1] < steps[0].shape[1] // 2:
            steps.pop()
        if self.network.window:
            generator.shuffle(steps)
        return [step[rank::processes] for step in steps if len(step) >= processes]

    def forward(self, batch: Tensor) -> Tensor:
        batch, state = batch.long(), self._state
        if state is not None:
            state = state * (torch.rand_like(state[:, :1]) >= FORGETTING)
        network = self.network
        hidden, logits, state, penalty = network(batch[:, :-1], state, predict=not self._sampled)
        self._state = None if state is None else state.detach()
        if self._sampled and isinstance(network, OwnNetwork):
            return self._sampled(hidden, network.output_weight, network.bias, batch[:, 1:]) + penalty
        return mean_cross_entropy(logits, batch[:, 1:]) + penalty

    def optimizer(self) -> torch.optim.Optimizer:
        inner = {value for layer in self.network.stack() for value in layer.parameters() if value.ndim == 2}
        return Muon(
            [value for value in self.parameters() if value in inner],
            [value for value in self.parameters() if value not in inner],
            lr=self.regime.learning_rate,
            weight_decay=0.05,
            other_decay=self.regime.embedding_decay,
        )

    def schedule(self, progress: float) -> float:
        if progress >= SAMPLED_SHARE:
            self._sampled = None
        return self._rate(progress)

    def _rate(self, progress: float) -> float:
        return super().schedule(progress)

    def evaluate(self) -> float:
        return perplexity(self.network, self._dev)

    def save(self, folder: Path) -> None:
        self._model.save(folder)


class AveragedNextToken(NextToken):
    """Averaged SGD at a constant rate (Merity et al. 2018).

    The model is the mean of the weights since the dev perplexity first failed to improve, or since
    LATEST_START of the budget.
    """

    LATEST_START = 0.75
    max_gradient_norm = 0.25

    def __init__(self, model: Trainable, train: Tensor, dev: Tensor, regime: Regime, seed: int) -> None:
        super().__init__(model, train, dev, regime, seed)
        self._sizes = [value.numel() for value in self.parameters()]
        self.mean = torch.nn.Buffer(torch.zeros(sum(self._sizes)))
        self.count = torch.nn.Buffer(torch.tensor(0))
        self.best = torch.nn.Buffer(torch.tensor(math.inf))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), self.regime.learning_rate, weight_decay=1.2e-6)

    def _rate(self, progress: float) -> float:
        if self.count or progress >= self.LATEST_START:
            self._add_to_mean()
        return 1.0

    @torch.no_grad()
    def _add_to_mean(self) -> None:
        self.count.add_(1)
        for mean, value in zip(self.mean.split(self._sizes), self.parameters(), strict=True):
            mean.lerp_(value.flatten(), 1 / int(self.count))

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        parameters = list(self.parameters()) if self.count else []
        current = [value.detach().clone() for value in parameters]
        for value, mean in zip(parameters, self.mean.split(self._sizes), strict=False):
            value.data.copy_(mean.view_as(value))
        yield
        for value, kept in zip(parameters, current, strict=True):
            value.data.copy_(kept)

    def evaluate(self) -> float:
        with self._averaged():
            result = super().evaluate()
        if not self.count and result > self.best:
            self._add_to_mean()
        self.best.clamp_(max=result)
        return result

    def save(self, folder: Path) -> None:
        with self._averaged():
            super().save(folder)
