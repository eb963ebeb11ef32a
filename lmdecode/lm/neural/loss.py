"""The training loss of a language model."""

from typing import Any

import torch
from torch import Tensor


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        probabilities = logits.softmax(1, dtype=logits.dtype)
        chosen = probabilities.gather(1, targets[:, None])
        context.save_for_backward(probabilities.scatter_(1, targets[:, None], chosen - 1))
        return -chosen.float().clamp_min(torch.finfo(torch.float32).tiny).log().mean()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (slopes,) = context.saved_tensors
        return slopes.mul_(gradient / len(slopes)), None


def mean_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Torch's `cross_entropy` in one matrix of the logits' own type, for a single backward pass.

    Torch's makes several float32 matrices of tokens by vocabulary, which on a CPU outweigh the network.
    """
    return _CrossEntropy.apply(logits.flatten(0, -2), targets.flatten())
