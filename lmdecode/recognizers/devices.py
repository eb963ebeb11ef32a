"""The device that a torch network runs on, and what it can compute in."""

from functools import cache

import torch

from lmdecode.errors import InputError
from lmdecode.lm.neural.quantization import instructions


@cache
def has_bfloat16(accelerator: str) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if accelerator == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    # Some virtual machines list the instructions and do not let oneDNN use them.
    return (
        accelerator == "cpu"
        and any(getattr(torch.cpu, check, bool)() for check in checks)
        and torch.backends.mkldnn.is_available()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def choose_precision(precision: str, device: str) -> str:
    """Resolve "auto" to the fastest that the device has, and check that another is there."""
    accelerator = device.partition(":")[0]
    has_int8 = accelerator == "cpu" and instructions() is not None
    if precision == "int8" and not has_int8:
        raise InputError("int8 needs an x86-64 CPU with AVX2; use the precision auto or float32")
    if precision != "auto":
        return precision
    if has_bfloat16(accelerator):
        return "bfloat16"
    return "int8" if has_int8 else "float32"


def choose_device(device: str) -> str:
    """Resolve "auto", and check that the device is there."""
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    kind, colon, index = device.partition(":")
    if kind not in ("cpu", "cuda", "mps") or (colon and not (kind == "cuda" and index.isdecimal())):
        raise InputError(f"unknown device {device!r}; use auto, cpu, cuda, cuda:N or mps")
    if (kind == "cuda" and int(index or 0) >= torch.cuda.device_count()) or (
        kind == "mps" and not torch.backends.mps.is_available()
    ):
        raise InputError(f"PyTorch finds no device {device!r} on this machine; use cpu")
    return device
