"""A network with its labels: the folder it is stored in, and its emissions."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from lmdecode.errors import InputError
from lmdecode.recognizers.batching import batch_by_length
from lmdecode.recognizers.bilstm import FORMAT
from lmdecode.recognizers.bilstm.architecture import Architecture
from lmdecode.recognizers.bilstm.features import extract_features, pad_batch
from lmdecode.recognizers.bilstm.network import Network
from lmdecode.records import Signal
from lmdecode.storage.files import StrPath
from lmdecode.storage.model_folder import CONFIG, find_model, load_network, read_config, write_model
from lmdecode.text.direction import is_right_to_left

VERSION = 1
BATCH_FRAMES = {"cpu": 1024}
"""Frames in a batch, padding included.

On a CPU, larger batches are no faster, and their freed activations leave large holes in the heap.
"""
GPU_BATCH_FRAMES = 16384
PAD_FRAMES = 8
"""Batches are padded to a multiple of this, because oneDNN compiles and keeps kernels for each shape."""


class Model:
    blank = 0
    precision = "float32"

    def __init__(self, network: Network, labels: list[str], direction: str = "ltr") -> None:
        self.network = network
        self.labels = labels
        self.direction = direction
        """It is "rtl" if the frames run against the order in which the script is read."""
        self.architecture = network.architecture
        self.modality = self.architecture.modality
        self.resolution = self.architecture.resolution
        self.stride = self.architecture.hop * self.architecture.reduction

    @classmethod
    def load(cls, source: StrPath, device: str = "cpu") -> "Model":
        folder = find_model(source)
        config = read_config(folder, FORMAT, VERSION)
        architecture = Architecture.from_json(config.get("architecture"), folder / CONFIG)
        labels = config.get("labels")
        if not (isinstance(labels, list) and labels[:1] == [""] and all(isinstance(x, str) for x in labels)):
            raise InputError(f'{folder / CONFIG}: "labels" must be a list of strings that starts with ""')
        direction = config.get("direction") or _direction_of(labels, architecture)
        if direction not in ("ltr", "rtl"):
            raise InputError(f'{folder / CONFIG}: "direction" must be "ltr" or "rtl", not {direction!r}')
        network = load_network(folder, lambda: Network(architecture, len(labels)))
        network.convolutions.to(memory_format=torch.channels_last)
        try:
            return cls(network.to(device), labels, direction)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"PyTorch cannot use the device {device!r} here; use cpu") from error

    def save(self, folder: StrPath, *, half: bool = False) -> None:
        config = {
            "architecture": asdict(self.architecture),
            "labels": self.labels,
            "direction": self.direction,
        }
        write_model(folder, FORMAT, VERSION, config, self.network.state_dict(), half=half)

    def emissions(self, signals: Sequence[Signal]) -> list[npt.NDArray[np.float32]]:
        return self.run([extract_features(signal, self.architecture) for signal in signals])

    @torch.no_grad()
    def run(self, features: Sequence[Tensor]) -> list[npt.NDArray[np.float32]]:
        """Emissions from features, computed in batches of like length."""
        device = self.network.output.weight.device
        reduction = self.architecture.reduction
        results = [np.zeros((0, len(self.labels)), np.float32) for _ in features]
        columns = BATCH_FRAMES.get(device.type, GPU_BATCH_FRAMES) * reduction
        for indices in batch_by_length([item.shape[1] for item in features], columns):
            batch, lengths = pad_batch([features[index] for index in indices], PAD_FRAMES * reduction)
            with torch.autocast(device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
                output, frames = self.network(batch.to(device), lengths.to(device))
            matrices = output.cpu().numpy()
            for row, (index, count) in enumerate(zip(indices, frames.tolist(), strict=True)):
                results[index] = matrices[:count, row].copy()
        return results


def _direction_of(labels: list[str], architecture: Architecture) -> str:
    """For a folder that does not state it."""
    return "rtl" if architecture.modality == "image" and is_right_to_left("".join(labels)) else "ltr"
