"""The front ends: a signal becomes a (rows, columns) matrix for the convolutions."""

from functools import cache

import torch
from torch import Tensor, nn

from lmdecode.errors import MissingExtraError, needs_extra
from lmdecode.recognizers.bilstm.architecture import Architecture
from lmdecode.records import Signal

WINDOW_SECONDS = 0.025
DYNAMIC_RANGE = 1e-8
"""Energies this far below a recording's loudest are all alike, so digital silence is no outlier.

Weak fricatives lie some 60 dB below the loudest vowel, and must stay above it.
"""


def extract_features(signal: Signal, architecture: Architecture) -> Tensor:
    """A line image as it is; sound as log-mel energies, normalised over the recording."""
    values = torch.tensor(signal, dtype=torch.float32)
    if architecture.modality == "image":
        return values
    if not len(values):
        return values.new_zeros(architecture.rows, 0)
    energies = _mel_spectrogram(architecture.resolution, architecture.hop, architecture.rows)(values)
    logs = (energies + (DYNAMIC_RANGE * energies.max()).clamp_min(1e-20)).log()
    logs = logs - logs.mean(dim=1, keepdim=True)
    return logs / logs.square().mean().sqrt().clamp_min(0.1)


@cache
def _mel_spectrogram(rate: int, hop: int, bands: int) -> nn.Module:
    try:
        with needs_extra("models", "A speech recogniser"):
            from torchaudio.transforms import MelSpectrogram
    except (OSError, RuntimeError) as error:
        raise MissingExtraError(
            f"torchaudio does not load beside torch {torch.__version__} ({error}); "
            "install both from the same package index: pip install --force-reinstall torch torchaudio"
        ) from error
    window = round(rate * WINDOW_SECONDS)
    size = 1 << (window - 1).bit_length()
    return MelSpectrogram(rate, size, window, hop, f_min=20, n_mels=bands, pad_mode="constant")


def pad_batch(features: list[Tensor], multiple: int = 1) -> tuple[Tensor, Tensor]:
    """A (batch, rows, columns) tensor, zero-padded to a multiple of `multiple` columns, and the lengths."""
    lengths = [item.shape[1] for item in features]
    batch = torch.zeros(len(features), len(features[0]), -(-max(lengths) // multiple) * multiple)
    for row, item in zip(batch, features, strict=True):
        row[:, : item.shape[1]] = item
    return batch, torch.tensor(lengths)
