"""A tree of token prefixes, each of which runs through the network at most once, and only when needed."""

import itertools
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from lmdecode.lm.neural import forking

Floats = npt.NDArray[np.float32]

ROWS_PER_PASS = 512
"""More tokens at once are no faster, and their activations fall out of the processor's cache."""


class Node:
    """One prefix. Nodes point only towards the root, so a branch is freed with the last state on it."""

    __slots__ = ("__weakref__", "depth", "hidden", "memory", "normalizer", "parent", "serial", "token")

    def __init__(self, parent: "Node | None", token: int, serial: int) -> None:
        self.parent = parent
        self.token = token
        self.serial = serial
        self.depth: int = parent.depth + 1 if parent else 0
        self.memory: Any = None  # what the network needs to continue from here
        self.hidden: Any = None  # the input of the output layer; None until the node has run
        self.normalizer: float | None = None  # ln of the sum of the next token's exponentiated logits

    def last_tokens(self, count: int) -> list[int]:
        tokens: list[int] = []
        node: Node | None = self
        while node and len(tokens) < count:
            tokens.append(node.token)
            node = node.parent
        return tokens[::-1]


class PrefixTree(ABC):
    """Next-token log-probabilities after prefixes. Callers hold `lock`.

    `window` is the most tokens that the network may see at once, or None if there is no limit.
    """

    def __init__(self, window: int | None) -> None:
        self.window = window
        self.lock = forking.guarded_lock()
        self._nodes: weakref.WeakValueDictionary[tuple[int, int], Node] = weakref.WeakValueDictionary()
        self._serials = itertools.count()

    def __len__(self) -> int:
        return len(self._nodes)

    def child(self, parent: Node | None, token: int) -> Node:
        key = (parent.serial if parent else -1, token)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(parent, token, next(self._serials))
        return node

    def descend(self, node: Node, tokens: Iterable[int]) -> Node:
        for token in tokens:
            node = self.child(node, token)
        return node

    def advance(self, node: Node, token: int, anchor: Node) -> Node:
        """The prefix after one more token. A full window starts again as `anchor` and the latest tokens."""
        if self.window and node.depth + 1 >= self.window:
            node = self.descend(anchor, node.last_tokens(self.window // 4))
        return self.child(node, token)

    @abstractmethod
    def logprobs(self, nodes: Sequence[Node], tokens: Sequence[int]) -> Floats:
        """The log-probability of each token after its node."""

    @abstractmethod
    def distributions(self, nodes: Sequence[Node], columns: Tensor | None = None) -> Tensor:
        """A row a node: the log-probabilities of all tokens, or of those in `columns`."""


class Head:
    """The output layer: logits are `cap * tanh(scale * (hidden @ weight.T + bias) / cap)`."""

    COLUMNS = 2048

    def __init__(
        self, weight: Tensor, bias: Tensor | None = None, *, scale: float = 1.0, cap: float | None = None
    ) -> None:
        self.weight = weight.detach()
        self.bias = None if bias is None else bias.detach().float()
        self.scale = scale
        self.cap = cap

    def _logits(self, products: Tensor, columns: Tensor | slice) -> Tensor:
        if self.bias is not None:
            products += self.bias[columns]
        if self.scale != 1.0:
            products *= self.scale
        return products.div_(self.cap).tanh_().mul_(self.cap) if self.cap else products

    def _blocks(self, hidden: Tensor) -> Iterable[Tensor]:
        hidden = hidden.to(self.weight.dtype)
        return ((hidden @ block.T).float() for block in self.weight.split(self.COLUMNS))

    def normalizers(self, hidden: Tensor) -> Tensor:
        """The logsumexp of each row's logits, block by block, so that whole rows never exist."""
        sums = []
        for index, products in enumerate(self._blocks(hidden)):
            logits = self._logits(products, slice(index * self.COLUMNS, (index + 1) * self.COLUMNS))
            # log_softmax is one fused pass, and several times faster than logsumexp.
            sums.append(logits[:, 0] - logits.log_softmax(1)[:, 0])
        return torch.stack(sums).logsumexp(0)

    def paired(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        return self._logits((hidden * self.weight[tokens]).sum(1), tokens)

    def rows(self, hidden: Tensor, columns: Tensor | slice) -> Tensor:
        return self._logits((hidden.to(self.weight.dtype) @ self.weight[columns].T).float(), columns)


class CachedTree(PrefixTree):
    """A node keeps its hidden vector and normalizer, so any next token costs one dot product."""

    def __init__(self, head: Head, window: int | None) -> None:
        super().__init__(window)
        self.head = head
        self.device = head.weight.device

    @abstractmethod
    def _run(self, nodes: list[Node]) -> None:
        """Set `memory` and `hidden` of nodes whose parents have run or come earlier in the list."""

    def _stacked(self, vectors: list[Floats]) -> Tensor:
        return torch.from_numpy(np.array(vectors)).to(self.device)

    def _hidden(self, nodes: Sequence[Node]) -> Tensor:
        return self._stacked([node.hidden for node in nodes])

    def _normalizers(self, nodes: Sequence[Node]) -> Tensor:
        wanted = [node for node in dict.fromkeys(nodes) if node.normalizer is None]
        waiting: dict[Node, None] = {}
        for leaf in wanted:
            branch = []
            node: Node | None = leaf
            while node and node.hidden is None and node not in waiting:
                branch.append(node)
                node = node.parent
            waiting.update(dict.fromkeys(reversed(branch)))
        if waiting:
            self._run(list(waiting))
        for part in in_passes(wanted):
            for node, value in zip(part, self.head.normalizers(self._hidden(part)).tolist(), strict=True):
                node.normalizer = value
        return torch.tensor([node.normalizer for node in nodes], dtype=torch.float32, device=self.device)

    @torch.inference_mode()
    def logprobs(self, nodes: Sequence[Node], tokens: Sequence[int]) -> Floats:
        normalizers = self._normalizers(nodes)
        logits = self.head.paired(self._hidden(nodes), torch.tensor(tokens, device=self.device))
        # A normalizer computed in low precision can fall just below the logit of a certain token.
        return (logits - normalizers).clamp_max_(0).cpu().numpy()

    @torch.inference_mode()
    def distributions(self, nodes: Sequence[Node], columns: Tensor | None = None) -> Tensor:
        normalizers = self._normalizers(nodes)
        if columns is None:
            return self.head.rows(self._hidden(nodes), slice(None)).log_softmax(1).cpu()
        return (self.head.rows(self._hidden(nodes), columns.to(self.device)) - normalizers[:, None]).cpu()


def in_passes(nodes: list[Node]) -> list[list[Node]]:
    """`nodes` in order, in equal parts of at most ROWS_PER_PASS."""
    parts = -(-len(nodes) // ROWS_PER_PASS)
    return [nodes[len(nodes) * part // parts : len(nodes) * (part + 1) // parts] for part in range(parts)]
