"""Granite's attention, without the work that transformers does on padding."""

from copy import copy
from typing import Any

import torch
from torch import Tensor, nn


class _UnpaddedAttention(nn.Module):
    """Attention is within blocks of 128 frames, which is 10 s in most layers, and transformers pads the last.

    For a short utterance that is a large part of all the work. This runs the last block at its true length.
    """

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.attention = attention

    def forward(
        self,
        hidden_states: Tensor,
        position_embeddings: Tensor,
        attention_mask: Tensor | None = None,
        **_: Any,
    ) -> tuple[Tensor, None]:
        frames = hidden_states.shape[1]
        whole = frames - frames % self.attention.context_size
        outputs = []
        for part in (slice(0, whole), slice(whole, frames)):
            if part.stop > part.start:
                attention = copy(self.attention)  # it shares the weights, and other threads keep their size
                size = attention.context_size = min(attention.context_size, part.stop - part.start)
                mask = None if attention_mask is None else attention_mask[:, part]
                outputs.append(attention(hidden_states[:, part], position_embeddings[:size, :size], mask)[0])
        return torch.cat(outputs, 1), None


def skip_padding(network: nn.Module) -> None:
    """Other networks are left as they are."""
    for name, module in list(network.named_modules()):
        if type(module).__name__ == "GraniteSpeech5EncoderAttention":
            network.set_submodule(name, _UnpaddedAttention(module))
