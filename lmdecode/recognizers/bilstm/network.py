"""Convolutions, bidirectional recurrent layers and a CTC output, over line images or log-mel features."""

import torch
from torch import Tensor, nn

from lmdecode.recognizers.bilstm.architecture import Architecture, Convolution


def _clear_padding(features: Tensor, lengths: Tensor) -> Tensor:
    """Zero the columns past each item's end, as a convolution would find them if the item were alone."""
    inside = torch.arange(features.shape[-1], device=features.device) < lengths[:, None]
    return features * inside[:, None, None, :]


class ConvolutionBlock(nn.Module):
    def __init__(self, inputs: int, layer: Convolution) -> None:
        super().__init__()
        stride = (layer.row_stride, layer.column_stride)
        self.convolution = nn.Conv2d(
            inputs, layer.channels, layer.kernel, stride, layer.kernel // 2, bias=False
        )
        self.norm = nn.BatchNorm2d(layer.channels)
        self.residual = inputs == layer.channels and stride == (1, 1)

    def forward(self, features: Tensor) -> Tensor:
        output = self.norm(self.convolution(features)).relu_()
        return features + output if self.residual else output


class RecurrentBlock(nn.Module):
    """A residual bidirectional layer.

    The backward direction reads each item reversed within its own length, so padding always comes last.
    That gives the result of packed sequences, which oneDNN's fused CPU kernels do not take.
    """

    def __init__(self, cell: str, hidden: int) -> None:
        super().__init__()
        kind = nn.LSTM if cell == "lstm" else nn.GRU
        self.norm = nn.LayerNorm(2 * hidden)
        self.forwards = kind(2 * hidden, hidden)
        self.backwards = kind(2 * hidden, hidden)

    def forward(self, frames: Tensor, reversal: Tensor) -> Tensor:
        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, reversal).view(values.shape)

        frames = self.norm(frames)
        return torch.cat([self.forwards(frames)[0], reverse(self.backwards(reverse(frames))[0])], dim=2)


class Network(nn.Module):
    def __init__(self, architecture: Architecture, labels: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.dropout = 0.0
        self.convolutions = nn.ModuleList()
        channels, rows = 1, architecture.rows
        for layer in architecture.convolutions:
            self.convolutions.append(ConvolutionBlock(channels, layer))
            channels, rows = layer.channels, -(-rows // layer.row_stride)
        width = 2 * architecture.hidden
        self.projection = nn.Linear(channels * rows, width)
        self.projection_norm = nn.LayerNorm(width)
        self.recurrent = nn.ModuleList(
            RecurrentBlock(architecture.cell, architecture.hidden) for _ in range(architecture.layers)
        )
        self.output_norm = nn.LayerNorm(width)
        self.upsampling = (
            nn.Linear(width, width * architecture.upsampling) if architecture.upsampling > 1 else None
        )
        self.output = nn.Linear(width, labels)
        # The convolutional features start small, so that the recurrent layers count from the first step.
        nn.init.constant_(self.projection_norm.weight, 0.3)
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Zero-padded (batch, rows, columns) to (frames, batch, labels) log-probabilities, and lengths."""
        counts = -(-lengths // self.architecture.reduction)
        features = features[..., None].permute(0, 3, 1, 2)
        for block, layer in zip(self.convolutions, self.architecture.convolutions, strict=True):
            features, lengths = block(features), -(-lengths // layer.column_stride)
            # Training batches are of nearly one length, and their padding passes for paper or silence.
            if not self.training:
                features = _clear_padding(features, lengths)
        frames = self.projection_norm(self.projection(features.permute(3, 0, 2, 1).flatten(2)))

        count, batch, _ = frames.shape
        time = torch.arange(count, device=frames.device)[:, None]
        mirrored = torch.where(time < lengths, lengths - 1 - time, time)
        reversal = (mirrored * batch + torch.arange(batch, device=frames.device)).flatten()
        frames = self._drop(frames)
        for block in self.recurrent:
            frames = frames + self._drop(block(frames, reversal))
        frames = self.output_norm(frames)
        if self.upsampling is not None:
            frames = nn.functional.gelu(self.upsampling(frames))
            frames = frames.unflatten(2, (self.architecture.upsampling, -1)).transpose(1, 2).flatten(0, 1)
        return self.output(frames).float().log_softmax(2), counts

    def _drop(self, frames: Tensor) -> Tensor:
        """Dropout with one mask for all of an item's frames, which needs far fewer random numbers."""
        if not self.training or not self.dropout:
            return frames
        return frames * nn.functional.dropout(frames.new_ones(frames.shape[1:]), self.dropout)
