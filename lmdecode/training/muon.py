"""Muon (Jordan et al. 2024) for hidden matrices, with AdamW for the other parameters.

`torch.optim.Muon` takes no convolution kernels, and always uses bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from lmdecode.recognizers.devices import has_bfloat16

ITERATIONS = 5


def orthogonalize(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration in `dtype`."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T, dtype).T
    result = (matrix / matrix.norm().clamp_min(1e-12)).to(dtype, memory_format=torch.contiguous_format)
    if dtype == torch.float32 and matrix.shape[1] >= 2 * matrix.shape[0]:
        return (_whitening(result @ result.T) @ result).to(matrix.dtype)
    for _ in range(ITERATIONS):
        result = _factor(result @ result.T) @ result
    return result.to(matrix.dtype)


def _whitening(gram: Tensor) -> Tensor:
    """The product of all the iterations' factors, from the Gram matrix alone.

    For a wide matrix that saves up to half the work. Rounding errors grow too fast for bfloat16.
    """
    product = factor = _factor(gram)
    for _ in range(ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = _factor(gram)
        product = factor @ product
    return product


def _factor(gram: Tensor) -> Tensor:
    factor = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
    factor.diagonal().add_(3.4445)
    return factor


class Muon(torch.optim.Optimizer):
    """Updates are scaled to AdamW's usual size, so one learning rate serves both kinds of parameter."""

    def __init__(
        self,
        matrices: Iterable[Tensor],
        others: Iterable[Tensor],
        *,
        lr: float,
        weight_decay: float,
        other_decay: float = 0.0,
    ) -> None:
        """`other_decay` is the weight decay of the matrices among `others`. Vectors never decay."""
        groups = [
            {"params": list(matrices), "orthogonal": True, "weight_decay": weight_decay},
            {"params": list(others), "orthogonal": False, "weight_decay": other_decay},
        ]
        super().__init__(groups, {"lr": lr, "momentum": 0.9, "variance_decay": 0.99})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._move(parameter, parameter.grad, self.state[parameter], group)
        return loss

    @staticmethod
    def _move(parameter: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
        momentum, rate = group["momentum"], group["lr"]
        decay = group["weight_decay"] if parameter.ndim > 1 else 0.0
        if not state:
            state.update(steps=0, mean=torch.zeros_like(parameter))
            if not group["orthogonal"]:
                state["variance"] = torch.zeros_like(parameter)
        if group["orthogonal"]:
            matrix = gradient.lerp(state["mean"].lerp_(gradient, 1 - momentum), momentum).flatten(1)
            dtype = torch.bfloat16 if has_bfloat16(matrix.device.type) else torch.float32
            update = orthogonalize(matrix, dtype).reshape(gradient.shape)
            parameter.mul_(1 - rate * decay).sub_(update, alpha=rate * 0.2 * max(matrix.shape) ** 0.5)
        else:
            # The fused kernel passes over a word model's embeddings once.
            steps = torch.tensor(float(state["steps"]), device=parameter.device)
            adamw(
                [parameter], [gradient], [state["mean"]], [state["variance"]], [], [steps],
                fused=True, amsgrad=False, maximize=False, lr=rate, weight_decay=decay,
                beta1=momentum, beta2=group["variance_decay"], eps=1e-8,
            )  # fmt: skip
        state["steps"] += 1
