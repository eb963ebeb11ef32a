"""How ULMFiT (Howard and Ruder 2018) fine-tunes a network without erasing what it knows."""

import torch
from torch import nn

from lmdecode.lm.neural.architecture import Dropout
from lmdecode.lm.neural.networks import Network, OwnNetwork

DECAY = 2.6
"""Each group of layers learns this many times more slowly than the one above it."""
MAX_GROUPS = 3
THAWED_BY = 0.3
"""The share of the budget after which every group learns."""
RISE = 0.1
RATIO = 32
DROPOUT = Dropout(inputs=0.15, hidden=0.1, outputs=0.2, embedding=0.02, weights=0.1)

Groups = list[list[nn.Parameter]]


def layer_groups(network: Network) -> Groups:
    """The parameters from the top down: the embeddings and the output layer, then runs of hidden layers."""
    layers = network.stack()[::-1]
    count = min(MAX_GROUPS, len(layers))
    seen: set[nn.Parameter] = set()
    groups = []
    for index in range(count):
        run = nn.ModuleList(layers[len(layers) * index // count : len(layers) * (index + 1) // count])
        groups.append([value for value in run.parameters() if value not in seen])
        seen.update(groups[-1])
    return [[value for value in network.parameters() if value not in seen], *groups]


def default_rate(network: Network) -> float:
    """The top group's peak learning rate."""
    return 4e-3 if isinstance(network, OwnNetwork) else 2e-4


def discriminative_optimizer(groups: Groups, rate: float, decay: float = DECAY) -> torch.optim.Optimizer:
    settings = [{"params": group, "lr": rate / decay**index} for index, group in enumerate(groups)]
    return torch.optim.AdamW(settings, betas=(0.8, 0.99), weight_decay=0.01, fused=True)


def slanted_triangle(progress: float) -> float:
    height = min(progress / RISE, (1 - progress) / (1 - RISE))
    return (1 + height * (RATIO - 1)) / RATIO


def unfreeze(groups: Groups, progress: float) -> None:
    """Let the top group learn at first, and one more at even intervals. A group never freezes again."""
    for index, group in enumerate(groups):
        for value in group:
            value.requires_grad_(progress * (len(groups) - 1) >= THAWED_BY * index)
