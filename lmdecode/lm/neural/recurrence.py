"""A tree of prefixes for networks that sum up the past in a state of fixed size."""

import torch

from lmdecode.lm.neural.networks import OwnNetwork
from lmdecode.lm.neural.tree import CachedTree, Head, Node, in_passes

HORIZON = 256
"""A node forgets its parent this often, so that a long text does not keep all of its past alive."""


class RecurrentTree(CachedTree):
    def __init__(self, network: OwnNetwork) -> None:
        super().__init__(Head(network.output_weight, network.bias), None)
        self._network = network

    def _run(self, nodes: list[Node]) -> None:
        # Each wave holds the nodes whose parents are ready, whatever their depths.
        waves: list[list[Node]] = []
        wave_of: dict[Node | None, int] = {}
        for node in nodes:
            wave = wave_of[node] = wave_of.get(node.parent, -1) + 1
            if not node.parent:
                self._step([node], None)
                wave_of[node] = -1
            elif wave == len(waves):
                waves.append([node])
            else:
                waves[wave].append(node)
        for members in waves:
            for part in in_passes(members):
                self._step(part, self._stacked([node.parent.memory for node in part if node.parent]))

    def _step(self, nodes: list[Node], state: torch.Tensor | None) -> None:
        tokens = torch.tensor([node.token for node in nodes], device=self.device)
        output = self._network(tokens[:, None], state, predict=False)
        rows = zip(nodes, output.hidden[:, 0].cpu().numpy(), output.state.cpu().numpy(), strict=True)
        for node, hidden, memory in rows:
            # Copies, because a view would keep the whole batch alive.
            node.hidden, node.memory = hidden.copy(), memory.copy()
            if node.depth % HORIZON == 0:
                node.parent = None
