"""Linear layers in 8-bit integers, for processors with AVX2 or VNNI instructions.

Transformers have a few input channels that are far larger than the rest, and rounding to their scale would
erase the others. So part of each channel's size is first moved into the weights (SmoothQuant, Xiao et al.
2023), and a Hadamard rotation spreads what is left. Every token has its own scale, so no token's rounding
depends on the others in its batch.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

from lmdecode import _core  # type: ignore[attr-defined]
from lmdecode.lm.neural.tree import Floats, Head

SMOOTHING = 0.5


class Scaled(NamedTuple):
    integers: npt.NDArray[np.int8]
    scales: Floats  # one a row


def instructions() -> Literal["vnni", "avx2"] | None:
    """What multiplies 8-bit matrices here. `ATEN_CPU_CAPABILITY` limits it, as it does PyTorch."""
    capability = torch.backends.cpu.get_cpu_capability()
    if not _core.HAS_INT8_PRODUCTS or capability not in ("AVX2", "AVX512"):
        return None
    return "vnni" if capability == "AVX512" and torch.cpu._is_vnni_supported() else "avx2"


def _round(
    rows: Tensor, smoothing: Floats, limit: int, offset: int, stride: int, in_runs: bool = False
) -> Scaled:
    integers, scales = np.empty((len(rows), stride), np.int8), np.empty(len(rows), np.float32)
    values, threads = rows.contiguous().numpy(), torch.get_num_threads()
    _core.round_rows(values, smoothing, limit, offset, in_runs, integers, scales, threads)
    return Scaled(integers, scales)


class Int8Matrix:
    """`multiply(quantize(inputs))` is `inputs @ weight.T + bias`. `sample` holds typical inputs.

    A channel that is quiet in the sample may be loud later, so none counts as below `floor` times the median.
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor, floor: float = 0.1) -> None:
        inputs = _channel_sizes(sample, floor)
        weights = _channel_sizes(weight[:: 1 + len(weight) // 128], 0.1)
        self._smoothing = (weights ** (1 - SMOOTHING) / inputs**SMOOTHING).numpy()
        vnni = instructions() == "vnni"
        integers, scales = _round(weight, 1 / self._smoothing, 127, 0, weight.shape[1], in_runs=not vnni)
        self._packed = _core.PackedMatrix(integers, scales, bias.numpy(), vnni=vnni)
        self._outputs = len(weight)

    def quantize(self, inputs: Tensor) -> Scaled:
        limit = self._packed.limit
        return _round(inputs, self._smoothing, limit, limit + 1, self._packed.stride)

    def multiply(self, inputs: Scaled, outputs: slice = slice(None)) -> Tensor:
        first, last, _ = outputs.indices(self._outputs)
        spare = first % _core.PANEL
        result = torch.empty(len(inputs.scales), last - first + spare, dtype=torch.float32)
        self._packed.multiply(*inputs, first - spare, result.numpy(), torch.get_num_threads())
        return self.restore(result, spare, outputs) if spare else result

    def restore(self, sums: Tensor, first: int, outputs: slice) -> Tensor:
        """The `outputs` alone, from a product in which they begin at the column `first`."""
        return sums[:, first : first + len(range(self._outputs)[outputs])].contiguous()


def _channel_sizes(rows: Tensor, floor: float) -> Tensor:
    sizes = rows.square().mean(0).sqrt()
    return sizes.clamp_min(floor * float(sizes.median()) + 1e-12)


class _SharedInput:
    """Layers that read the same tensor, such as query, key and value, round it once."""

    def __init__(self, matrix: Int8Matrix) -> None:
        self.matrix = matrix
        self.last: tuple[Tensor, Scaled] | None = None


class Int8Linear(nn.Module):
    def __init__(self, shared: _SharedInput, outputs: slice, last_reader: bool) -> None:
        super().__init__()
        self._shared, self._outputs, self._last_reader = shared, outputs, last_reader

    def forward(self, inputs: Tensor) -> Tensor:
        matrix, last = self._shared.matrix, self._shared.last
        if last is None or last[0] is not inputs:
            last = inputs, matrix.quantize(inputs.reshape(-1, inputs.shape[-1]))
        self._shared.last = None if self._last_reader else last
        return matrix.multiply(last[1], self._outputs).view(*inputs.shape[:-1], -1)


class Int8Head(Head):
    """Only the normalizer, a sum over the vocabulary, is in integers. The scored token's logit is exact."""

    COLUMNS = 512

    def __init__(self, head: Head, sample: Tensor) -> None:
        super().__init__(head.weight, head.bias, scale=head.scale, cap=head.cap)
        # Hidden vectors share a large mean, whose logits are added exactly.
        self._mean = sample.mean(0)
        self._matrix = Int8Matrix(self.weight, self.weight @ self._mean, sample - self._mean)

    def _blocks(self, hidden: Tensor) -> Iterable[Tensor]:
        quantized = self._matrix.quantize(hidden - self._mean)
        for first in range(0, len(self.weight), self.COLUMNS):
            columns = slice(first, first + self.COLUMNS)
            yield self._matrix.multiply(quantized, columns)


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
        layers: list[Any] = [body.get_submodule(name) for name in names]
        weights = [layer.weight if isinstance(layer, nn.Linear) else layer.weight.T for layer in layers]
        biases = [torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias for layer in layers]
        rows = inputs.reshape(-1, inputs.shape[-1])
        # The first token is where attention rests, and its activations are unlike any other's.
        sample = rows[1:] if len(rows) > 1 else rows
        shared, first = _SharedInput(Int8Matrix(torch.cat(weights), torch.cat(biases), sample)), 0
        for name, weight in zip(names, weights, strict=True):
            outputs = slice(first, first := first + len(weight))
            body.set_submodule(name, Int8Linear(shared, outputs, name == names[-1]))
    return Int8Head(head, hidden[1:])
