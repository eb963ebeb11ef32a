"""Devices, precision and processes, through Lightning Fabric."""

import ctypes
import logging
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import torch

from lmdecode.errors import InputError
from lmdecode.recognizers.devices import choose_device, has_bfloat16

if TYPE_CHECKING:
    from lightning.fabric import Fabric

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def is_first_process() -> bool:
    """False in the further processes of a distributed run, which repeat the first one's command."""
    return all(
        os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    )


def launch(device: str, devices: int, nodes: int) -> "Fabric":
    """Start Fabric. With several devices, it runs this program's command line again for each further one."""
    # Lightning takes seconds to import.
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
