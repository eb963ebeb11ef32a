"""A speech network's matrix products in 8-bit integers, with the kernels that the language models use."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lmdecode.lm.neural.quantization import Int8Matrix

TOLERANCE = 0.03
"""A layer stays in float32 if rounding changes its outputs by more than this share of their spread."""
_NARROWEST = 128
"""With fewer inputs or outputs, rounding takes about as long as it saves."""
_QUIETEST = 1.5
"""Four seconds of one voice leave many channels idle, so only the loud ones are scaled by what they show."""
_CHECKED_OUTPUTS = 64
_CALIBRATION_ROWS = 256
_BLOCK_ROWS = 512
"""Rows that are rounded and multiplied at a time, so that they stay in the processor's cache."""

Layer = nn.Linear | nn.Conv1d


def _is_product(layer: nn.Module) -> bool:
    """Whether a layer is one large matrix product: a linear layer, or a plain convolution over time."""
    if type(layer) is nn.Conv1d:
        if (layer.groups, layer.dilation, layer.padding) != (1, (1,), (0,)):
            return False
    elif type(layer) is not nn.Linear:
        return False
    return min(layer.weight.shape[:2]) >= _NARROWEST


class _Shape:
    """Turns a layer's inputs into the rows of its product, and the product into its outputs."""

    def __init__(self, layer: Layer) -> None:
        self._window = (layer.kernel_size[0], layer.stride[0]) if isinstance(layer, nn.Conv1d) else None

    def matrix(self, weight: Tensor) -> Tensor:
        return weight if self._window is None else weight.transpose(1, 2).flatten(1)

    def rows(self, inputs: Tensor) -> Tensor:
        if self._window is None:
            return inputs.reshape(-1, inputs.shape[-1])
        frames = inputs.transpose(1, 2).contiguous()
        # With time as the outer axis, the frames under the kernel lie side by side, so this copies nothing.
        return frames.unfold(1, *self._window).transpose(2, 3).flatten(2).flatten(0, 1)

    def outputs(self, product: Tensor, inputs: Tensor) -> Tensor:
        if self._window is None:
            return product.view(*inputs.shape[:-1], -1)
        return product.view(len(inputs), -1, product.shape[1]).transpose(1, 2)


class Int8Layer(nn.Module):
    """Stands in for a layer. `sample` holds typical rows."""

    def __init__(self, layer: Layer, sample: Tensor) -> None:
        super().__init__()
        self._shape = _Shape(layer)
        weight = self._shape.matrix(layer.weight).float()
        bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.float()
        # Half of the rows calibrate and the others check, since a layer may suit only what it has seen.
        known, fresh = sample.tensor_split(2) if len(sample) > 1 else (sample, sample)
        # Normalised inputs share a large mean, whose product is added exactly. A convolution's inputs
        # fade with the sound, and in quiet frames a mean would drown them.
        self._mean = known.mean(0) if isinstance(layer, nn.Linear) else torch.zeros(known.shape[1])
        self._matrix = Int8Matrix(weight, bias + weight @ self._mean, known - self._mean, _QUIETEST)
        self.weight = torch.empty(0)  # some networks look up their data type here

        checked = slice(_CHECKED_OUTPUTS)
        exact = torch.addmm(bias[checked], fresh, weight[checked].T)
        rounded = self._matrix.multiply(self._matrix.quantize(fresh - self._mean), checked)
        self.error = float((rounded - exact).norm() / (exact - exact.mean(0)).norm())

    def forward(self, inputs: Tensor) -> Tensor:
        blocks = self._shape.rows(inputs).split(_BLOCK_ROWS)
        products = [self._matrix.multiply(self._matrix.quantize(block - self._mean)) for block in blocks]
        return self._shape.outputs(torch.cat(products) if len(products) > 1 else products[0], inputs)


class _Undecided(nn.Module):
    """Takes a layer's place during the sample, and makes its replacement from the first inputs.

    The weights are hidden from `Module.float`, so the whole network is never in memory in float32.
    """

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self._held: list[Any] = [layer]
        self._decided = False

    @property
    def weight(self) -> Tensor:
        return self._held[0].weight.float()

    @property
    def bias(self) -> Tensor | None:
        return None if self._held[0].bias is None else self._held[0].bias.float()

    def chosen(self) -> nn.Module:
        return self._held[0].float()

    def forward(self, inputs: Tensor) -> Tensor:
        if not self._decided:
            self._decided = True
            rows = _Shape(self._held[0]).rows(inputs)
            rounded = Int8Layer(self._held[0], rows[:: 1 + len(rows) // _CALIBRATION_ROWS])
            if rounded.error <= TOLERANCE:
                self._held[0] = rounded
        return self.chosen()(inputs)


@torch.no_grad()
def quantize(network: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace the layers that bear it, and leave the rest of the network in float32.

    `run_sample` runs a few seconds of speech through the network.
    """
    undecided = {name: _Undecided(layer) for name, layer in network.named_modules() if _is_product(layer)}
    for name, layer in undecided.items():
        network.set_submodule(name, layer)
    network.float()
    run_sample()
    for name, layer in undecided.items():
        network.set_submodule(name, layer.chosen())
