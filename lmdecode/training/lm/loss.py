"""The training losses of a language model."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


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


class SampledSoftmax:
    """Tells each target from a random part of the vocabulary (Jean et al. 2015).

    Each unit is drawn by itself, and its logit is raised by the surprise of drawing it. The loss then has
    its minimum where the full one has. The other targets of a batch are no rivals, because they share its
    topic, and the network would learn to avoid that.
    """

    def __init__(self, counts: Tensor, candidates: int) -> None:
        """`counts` has each unit's frequency. About `candidates` are drawn, fewer than there are units."""
        weights = (counts + 1.0) ** 0.75
        ordered = weights.sort(descending=True).values
        # With the first k units certain, the others share what is left. The right k gives the largest scale.
        scales = (candidates - torch.arange(len(ordered))) / ordered.flip(0).cumsum(0).flip(0)
        self.chances = (weights * scales.max()).clamp_max(1)

    def __call__(self, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        hidden, targets, chances = hidden.flatten(0, -2), targets.flatten(), self.chances.to(bias.device)
        rivals = (torch.rand_like(chances) < chances).nonzero()[:, 0]
        rows, sizes = torch.cat([targets, rivals]), [len(targets), len(rivals)]
        target_weight, rival_weight = functional.embedding(rows, weight).split(sizes)
        target_bias, rival_bias = (bias - chances.log())[rows].split(sizes)
        logits = functional.linear(hidden, rival_weight, rival_bias)
        logits = logits.masked_fill_(rivals == targets[:, None], -torch.inf)
        own = (hidden * target_weight).sum(1) + target_bias
        logits = torch.cat([own[:, None].to(logits.dtype), logits], 1)
        return mean_cross_entropy(logits, torch.zeros_like(targets))
