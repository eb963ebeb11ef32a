"""Attention over a tree of prefixes: new tokens are packed in one row, and each sees only its ancestors."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from lmdecode import _core  # type: ignore[attr-defined]
from lmdecode.lm.neural.tree import CachedTree, Floats, Head, Node, in_passes

TILE = 8
"""Queries that attend together to the union of their ancestors. Neighbours in the tree share most of them."""


class Pool:
    """The keys and values of every live node, a row each. It lives as long as one of its rows is in use."""

    def __init__(self) -> None:
        self.tables: list[Tensor] = []
        self.free: list[int] = []
        self.size = 0

    def take(self) -> int:
        if self.free:
            return self.free.pop()
        self.size += 1
        return self.size - 1

    def store(self, index: int, rows: Tensor, vectors: Tensor) -> Tensor:
        """Write `vectors` into the table `index`, which is made or grown as needed, and return the table."""
        if index == len(self.tables):
            self.tables.append(vectors[:0])
        table = self.tables[index]
        if len(table) < self.size:
            self.tables[index] = vectors.new_empty((2 * self.size, *vectors.shape[1:]))
            self.tables[index][: len(table)] = table
        return self.tables[index].index_copy_(0, rows, vectors)


class Lease:
    """A node's row of the pool. `path` holds the rows of its ancestors, then its own."""

    __slots__ = ("path", "pool")

    def __init__(self, pool: Pool, before: tuple[int, ...]) -> None:
        self.pool = pool
        self.path = (*before, pool.take())

    def __del__(self) -> None:
        self.pool.free.append(self.path[-1])


class TreeAttention:
    """The attention of one forward pass over the last tokens of `paths`. Each layer calls it once."""

    def __init__(self, pool: Pool, paths: Sequence[tuple[int, ...]], device: torch.device) -> None:
        self._pool = pool
        self._tables = itertools.count()
        self._rows = torch.tensor([path[-1] for path in paths], device=device)
        self._paths = paths

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None = None) -> Tensor:
        """All are (tokens, heads, width); `key` and `value` may have fewer heads than `query`."""
        keys = self._pool.store(next(self._tables), self._rows, key)
        values = self._pool.store(next(self._tables), self._rows, value)
        width = query.shape[2]
        if (
            not query.is_cpu
            or query.dtype != torch.float32
            or width % _core.HEAD_STEP
            or value.shape != key.shape
        ):
            return self._tiles(query, keys, values, scale)
        result = torch.empty(query.shape, dtype=torch.float32)
        arrays = query.contiguous().numpy(), keys.numpy(), values.numpy()
        _core.attend(
            *arrays, *self._flat_paths, scale or width**-0.5, result.numpy(), torch.get_num_threads()
        )
        return result

    @cached_property
    def _flat_paths(self) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        rows = np.fromiter(itertools.chain.from_iterable(self._paths), np.int64)
        return rows, np.cumsum([len(path) for path in self._paths], dtype=np.int64)

    @cached_property
    def _tiles(self) -> "_TiledAttention":
        return _TiledAttention(self._paths, self._rows.device)


class _TiledAttention:
    """The same in tensor operations, for any device and precision."""

    def __init__(self, paths: Sequence[tuple[int, ...]], device: torch.device) -> None:
        self._biases: dict[tuple[int, int], Tensor] = {}

        tiles = []
        for first in range(0, len(paths), TILE):
            queries = [min(first + offset, len(paths) - 1) for offset in range(TILE)]
            seen = np.fromiter(itertools.chain.from_iterable(paths[query] for query in queries), np.int64)
            keys, columns = np.unique(seen, return_inverse=True)
            viewers = np.repeat(np.arange(TILE), [len(paths[query]) for query in queries])
            tiles.append((queries, keys, viewers, columns))
        tiles.sort(key=lambda tile: len(tile[1]))

        # Tiles with about as many keys are padded to one width and computed together.
        self._groups: list[tuple[Tensor, Tensor]] = []
        for width, members in itertools.groupby(tiles, lambda tile: _padded(len(tile[1]))):
            group = list(members)
            rows = np.empty((len(group), width), np.int64)
            bias = np.full((len(group), 1, TILE, width), -np.inf, np.float32)
            for index, (_, keys, viewers, columns) in enumerate(group):
                rows[index] = keys[0]
                rows[index, : len(keys)] = keys
                bias[index, 0, viewers, columns] = 0
            self._groups.append(
                (torch.from_numpy(rows).flatten().to(device), torch.from_numpy(bias).to(device))
            )
        order = np.concatenate([tile[0] for tile in tiles])
        self._order = torch.from_numpy(order).to(device)
        self._back = torch.from_numpy(np.unique(order, return_index=True)[1]).to(device)

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
        heads, shared = keys.shape[1], query.shape[1] // keys.shape[1]
        # Query heads that share a key head become extra queries of that head.
        tiled = query.index_select(0, self._order).view(-1, TILE, heads, shared, query.shape[2])
        tiled = tiled.transpose(1, 2).flatten(2, 3).split([len(bias) for _, bias in self._groups])
        results = []
        for index, ((rows, bias), queries) in enumerate(zip(self._groups, tiled, strict=True)):
            if (index, shared) not in self._biases:
                self._biases[index, shared] = bias.repeat_interleave(shared, 2).to(query.dtype)
            shape = (len(bias), bias.shape[3], heads, -1)
            result = scaled_dot_product_attention(
                queries,
                keys.index_select(0, rows).view(shape).transpose(1, 2),
                values.index_select(0, rows).view(shape).transpose(1, 2),
                self._biases[index, shared],
                scale=scale,
            )
            results.append(result.unflatten(2, (TILE, shared)).transpose(1, 2))
        return torch.cat(results).flatten(0, 1).index_select(0, self._back).flatten(1, 2)


def _padded(keys: int) -> int:
    step = 16 if keys <= 64 else 32 if keys <= 128 else 128
    return -(-keys // step) * step


class AttentionTree(CachedTree):
    """For a transformer whose `body(tokens, positions, attention)` gives a hidden vector a token."""

    def __init__(
        self, body: Callable[[Tensor, Tensor, TreeAttention], Tensor], head: Head, window: int
    ) -> None:
        super().__init__(head, window)
        self._body = body
        self._pool: Callable[[], Pool | None] = lambda: None
        self._root: tuple[list[Tensor], Floats] | None = None

    @torch.inference_mode()
    def freeze_root(self, token: int) -> None:
        """Run the token that begins every text now, and use that result from here on."""
        root = Node(None, token, -1)
        self._run([root])
        self._root = [table[list(root.memory.path)] for table in root.memory.pool.tables], root.hidden

    def _run(self, nodes: list[Node]) -> None:
        pool = self._pool() or Pool()
        self._pool = weakref.ref(pool)
        for node in nodes:
            node.memory = Lease(pool, node.parent.memory.path if node.parent else ())
            if self._root and not node.parent:
                for index, vectors in enumerate(self._root[0]):
                    pool.store(index, torch.tensor(node.memory.path, device=self.device), vectors)
                node.hidden = self._root[1]
        nodes = [node for node in nodes if node.hidden is None]
        # Sorted paths are in depth-first order: parents come first, and relatives are neighbours.
        for part in in_passes(sorted(nodes, key=lambda node: node.memory.path)):
            tokens, positions = torch.tensor(
                [(node.token, node.depth) for node in part], device=self.device
            ).T
            attention = TreeAttention(pool, [node.memory.path for node in part], self.device)
            hidden = self._body(tokens, positions, attention).float().cpu().numpy()
            for node, vector in zip(part, hidden, strict=True):
                node.hidden = vector.copy()
