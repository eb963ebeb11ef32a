"""Devices, precision and processes, through Lightning Fabric."""

import ctypes
import logging
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import torch

from lmdecode.errors import InputError

if TYPE_CHECKING:
    from lightning.fabric import Fabric

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def is_first_process() -> bool:
    """False in the further processes of a distributed run, which repeat the first one's command."""
    return all(
        os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    )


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


def launch(device: str, devices: int, nodes: int) -> "Fabric":
    """Start Fabric. With several devices, it runs this program's command line again for each further one."""
    # Lightning takes seconds to import, and transcribing needs only `choose_device`.
    from lightning.fabric import Fabric

    accelerator, _, index = choose_device(device).partition(":")
    if devices < 1 or nodes < 1:
        raise InputError(f"devices and nodes must be at least 1, not {devices} and {nodes}")
    first = int(index or 0)
    if accelerator == "cuda" and first + devices > torch.cuda.device_count():
        raise InputError(
            f"{devices} devices from {device} on, but there are {torch.cuda.device_count()} GPUs"
        )
    for name in ("lightning", "lightning.fabric", "lightning.pytorch"):
        logging.getLogger(name).setLevel(logging.WARNING)
    fabric = Fabric(
        accelerator=accelerator,
        devices=list(range(first, first + devices)) if accelerator == "cuda" else devices,
        num_nodes=nodes,
        strategy="ddp" if devices * nodes > 1 else "auto",
        precision="bf16-mixed" if has_bfloat16(accelerator) else "32-true",
    )
    fabric.launch()
    return fabric


@contextmanager
def fast_cpu() -> Iterator[None]:
    """Flush denormal numbers, and have glibc reuse freed activations instead of mapping fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 1 << 28)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
