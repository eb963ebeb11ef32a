"""What the training loop needs to know about a model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

WARMUP = 0.02
"""The share of the budget over which the default learning rate rises."""


class Task(nn.Module, ABC):
    """A module that holds the network to train, and whose `forward` gives a batch's loss.

    Its trainable parameters and its buffers are what a checkpoint keeps.
    """

    metric: str
    """The name of what `evaluate` returns, such as "dev CER %"."""
    identity: dict[str, Any]
    """Plain JSON values that describe the data and the model. A run resumes only if they are unchanged."""
    max_gradient_norm: float | None = 1.0
    keeps_last = False
    """Whether to evaluate only at the end, because the dev set is too small to choose a model."""
    epoch_start = 0.0
    """The share of the budget that was spent when the epoch began. The loop sets it before `batches`."""

    @abstractmethod
    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Any]:
        """This process's batches for an epoch, in order; the same whenever the arguments are the same.

        The sequence may build a batch when it is indexed. Tensors in a batch are moved to the device.
        Every process stops at the length of the shortest sequence.
        """

    @abstractmethod
    def forward(self, batch: Any) -> Tensor:
        """The loss."""

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer:
        """An optimiser whose groups hold their peak learning rates. The task is on its device by now."""

    def schedule(self, progress: float) -> float:
        """The share of the peak learning rates to use when `progress` (0 to 1) of the budget is spent."""
        return min((progress + 1e-3) / WARMUP, 1.0, (1 - progress) / 0.7)

    @abstractmethod
    def evaluate(self) -> float:
        """The dev metric; lower is better. Runs in the first process, in eval mode, without gradients."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model into the run's folder. Called whenever the dev metric is the best so far."""
