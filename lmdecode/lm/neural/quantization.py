"""Linear layers in 8-bit integers, for processors with VNNI instructions.

Transformers have a few input channels that are far larger than the rest, and rounding to their scale would
erase the others. So part of each channel's size is first moved into the weights (SmoothQuant, Xiao et al.
2023), and a Hadamard rotation spreads what is left. Every token has its own scale, so no token's rounding
depends on the others in its batch.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn

from lmdecode.lm.neural.tree import Head

BLOCK = 64
SMOOTHING = 0.5


class Int8Matrix:
    """Computes `inputs @ weight.T`, given a `sample` of typical inputs."""

    def __init__(self, weight: Tensor, sample: Tensor) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], BLOCK))
        inputs, weights = _channel_sizes(sample), _channel_sizes(weight[:: 1 + len(weight) // 1024])
        self._smoothing = weights ** (1 - SMOOTHING) / inputs**SMOOTHING
        parts = [self._round(part / self._smoothing) for part in weight.split(256)]
        self._weight = torch.cat([integers for integers, _ in parts])
        self._scales = torch.cat([scales for _, scales in parts])[:, 0]

    def _round(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        rows = (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)
        scales = rows.abs().amax(1, keepdim=True).clamp_min_(1e-20).div_(127)
        return rows.mul_(scales.reciprocal()).round_().to(torch.int8), scales

    def quantize(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self._round(inputs * self._smoothing)

    def multiply(self, quantized: tuple[Tensor, Tensor], outputs: slice) -> Tensor:
        integers, scales = quantized
        sums = torch._int_mm(integers, self._weight[outputs].T)
        return sums.float().mul_(scales).mul_(self._scales[outputs])


def _channel_sizes(rows: Tensor) -> Tensor:
    sizes = rows.square().mean(0).sqrt()
    return sizes.clamp_min(0.1 * float(sizes.median()) + 1e-12)


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


class _SharedInput:
    """Layers that read the same tensor, such as query, key and value, round it once."""

    def __init__(self, matrix: Int8Matrix) -> None:
        self.matrix = matrix
        self.last: tuple[Tensor, tuple[Tensor, Tensor]] | None = None


class Int8Linear(nn.Module):
    def __init__(self, shared: _SharedInput, outputs: slice, bias: Tensor | None, last_reader: bool) -> None:
        super().__init__()
        self._shared, self._outputs, self._bias, self._last_reader = shared, outputs, bias, last_reader

    def forward(self, inputs: Tensor) -> Tensor:
        shared = self._shared
        last = shared.last
        if last is None or last[0] is not inputs:
            last = inputs, shared.matrix.quantize(inputs.reshape(-1, inputs.shape[-1]))
        shared.last = None if self._last_reader else last
        outputs = shared.matrix.multiply(last[1], self._outputs)
        if self._bias is not None:
            outputs += self._bias
        return outputs.view(*inputs.shape[:-1], -1)


class Int8Head(Head):
    """Only the normalizer, a sum over the vocabulary, is in integers. The scored token's logit is exact."""

    def __init__(self, head: Head, sample: Tensor) -> None:
        super().__init__(head.weight, head.bias, scale=head.scale, cap=head.cap)
        # Hidden vectors share a large mean, whose logits are added exactly.
        self._mean = sample.mean(0)
        self._mean_products = self.weight @ self._mean
        self._matrix = Int8Matrix(self.weight, sample - self._mean)

    def _blocks(self, hidden: Tensor) -> Iterable[Tensor]:
        quantized = self._matrix.quantize(hidden - self._mean)
        for first in range(0, len(self.weight), self.COLUMNS):
            columns = slice(first, first + self.COLUMNS)
            yield self._matrix.multiply(quantized, columns).add_(self._mean_products[columns])


@torch.no_grad()
def quantize(body: nn.Module, head: Head, run_sample: Callable[[], Tensor]) -> Head:
    """Replace the linear layers of `body`, and return the head to use with it.

    `run_sample` runs one ordinary text through `body` and returns its hidden vectors.
    """
    readers: dict[int, tuple[Tensor, list[str]]] = {}
    seen: set[str] = set()

    def record(name: str, _: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        if name not in seen:
            seen.add(name)
            readers.setdefault(id(arguments[0]), (arguments[0], []))[1].append(name)

    hooks = [
        module.register_forward_pre_hook(partial(record, name))
        for name, module in body.named_modules()
        if (type(module) is nn.Linear or type(module).__name__ == "Conv1D") and min(module.weight.shape) >= 32  # type: ignore[arg-type]
    ]
    hidden = run_sample()
    for hook in hooks:
        hook.remove()

    for inputs, names in readers.values():
        layers = [body.get_submodule(name) for name in names]
        weights = [layer.weight if isinstance(layer, nn.Linear) else layer.weight.T for layer in layers]
        rows = inputs.reshape(-1, inputs.shape[-1])
        # The first token is where attention rests, and its activations are unlike any other's.
        shared = _SharedInput(Int8Matrix(torch.cat(weights), rows[1:] if len(rows) > 1 else rows))  # type: ignore[arg-type]
        first = 0
        for name, layer, weight in zip(names, layers, weights, strict=True):
            outputs = slice(first, first := first + len(weight))  # type: ignore[arg-type]
            body.set_submodule(name, Int8Linear(shared, outputs, layer.bias, name == names[-1]))  # type: ignore[arg-type]
    return Int8Head(head, hidden[1:])
