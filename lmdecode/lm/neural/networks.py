"""Our own networks: feedforward, recurrent and transformer."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmdecode.lm.neural.architecture import HEAD_WIDTH, Architecture, Dropout

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Takes queries, keys and values shaped (..., tokens, heads, width)."""


class Output(NamedTuple):
    hidden: Tensor
    """(batch, time, width)."""
    logits: Tensor | None
    state: Tensor | None = None
    """A row a sequence, from which the next call goes on. A transformer has none."""
    penalty: Tensor | float = 0.0
    """What training adds to the loss."""


class Network(nn.Module):
    """A causal network as training sees it, ours or not."""

    width: int
    window: int | None = None
    """The longest sequence that `forward` takes, for a network that has no state to go on from."""
    dropout = Dropout()

    def forward(self, tokens: Tensor, state: Tensor | None = None, *, predict: bool = True) -> Output:
        """`tokens` is (batch, time). There are logits only with `predict`."""
        raise NotImplementedError

    def stack(self) -> list[nn.Module]:
        """The layers between the embeddings and the output layer, lowest first."""
        raise NotImplementedError


class OwnNetwork(Network):
    """What all our kinds share: the embeddings, and an output layer that may be tied to them."""

    def __init__(self, architecture: Architecture, size: int, top: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.width = architecture.embedding if architecture.tied else top
        self.embedding = nn.Parameter(torch.empty(size, architecture.embedding))
        nn.init.uniform_(self.embedding, *((-0.1, 0.1) if architecture.tied else (-1, 1)))
        self.projection = nn.Identity() if top == self.width else nn.Linear(top, self.width)
        self.output = (
            None if architecture.tied else nn.Parameter(torch.zeros(size, top).uniform_(-0.02, 0.02))
        )
        self.bias = nn.Parameter(torch.zeros(size))

    @property
    def output_weight(self) -> Tensor:
        return self.embedding if self.output is None else self.output

    def add_units(self, count: int, unknown: int) -> None:
        """Append `count` rows that are read like `unknown`, and share its probability equally with it."""
        for name in ("embedding", "output", "bias"):
            if (old := getattr(self, name)) is not None:
                rows = old.detach().clone()
                if name == "bias":
                    rows[unknown] -= torch.tensor(count + 1.0).log()
                setattr(self, name, nn.Parameter(torch.cat([rows, rows[[unknown] * count]])))

    def _embed(self, tokens: Tensor) -> Tensor:
        vectors = functional.embedding(tokens, self.embedding)
        if self.training and self.dropout.embedding:
            kept = functional.dropout(torch.ones_like(self.bias), self.dropout.embedding)
            vectors = vectors * kept[tokens, None]
        return self._drop(vectors, self.dropout.inputs)

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        """Variational dropout (Gal and Ghahramani 2016): one mask for all the steps of a sequence."""
        if not self.training or not rate:
            return values
        return values * functional.dropout(torch.ones_like(values[:, :1]), rate)

    def _output(self, top: Tensor, state: Tensor | None, predict: bool) -> Output:
        hidden = self.projection(self._drop(top, self.dropout.outputs))
        return Output(
            hidden, functional.linear(hidden, self.output_weight, self.bias) if predict else None, state
        )


class Feedforward(OwnNetwork):
    """Bengio et al. 2003. Its state is the embeddings of the last tokens."""

    def __init__(self, architecture: Architecture, size: int) -> None:
        super().__init__(architecture, size, architecture.hidden)
        widths = [architecture.window * architecture.embedding] + [architecture.hidden] * architecture.layers
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def stack(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, tokens: Tensor, state: Tensor | None = None, *, predict: bool = True) -> Output:
        vectors, window = self._embed(tokens), self.architecture.window
        shape = (len(tokens), window - 1, vectors.shape[2])
        vectors = torch.cat([vectors.new_zeros(shape) if state is None else state.view(shape), vectors], 1)
        values = torch.cat([vectors[:, first : first + tokens.shape[1]] for first in range(window)], 2)
        for index, layer in enumerate(self.layers):
            values = layer(self._drop(values, self.dropout.hidden) if index else values).tanh()
        return self._output(values, vectors[:, 1 - window :].flatten(1), predict)


class Recurrent(OwnNetwork):
    """Elman's network (Mikolov et al. 2010), a GRU, an LSTM, or AWD-LSTM (Merity et al. 2018)."""

    ACTIVATION_PENALTY = 2.0
    CHANGE_PENALTY = 1.0

    def __init__(self, architecture: Architecture, size: int) -> None:
        widths = [architecture.embedding] + [architecture.hidden] * architecture.layers
        if architecture.kind == "awd-lstm":
            widths[-1] = architecture.embedding
        super().__init__(architecture, size, widths[-1])
        layer: Any
        self._cell: Any
        layer, self._cell, self._parts = {
            "rnn": (nn.RNN, torch.rnn_tanh_cell, 1),
            "gru": (nn.GRU, torch.gru_cell, 1),
        }.get(architecture.kind, (nn.LSTM, torch.lstm_cell, 2))
        self.layers = nn.ModuleList(layer(*pair, batch_first=True) for pair in pairwise(widths))
        self._sizes = [width for width in widths[1:] for _ in range(self._parts)]

    def stack(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, tokens: Tensor, state: Tensor | None = None, *, predict: bool = True) -> Output:
        values = self._embed(tokens)
        if state is None:
            state = values.new_zeros(len(tokens), sum(self._sizes))
        before, after = [part.contiguous() for part in state.split(self._sizes, 1)], []
        for index, layer in enumerate(self.layers):
            values = self._drop(values, self.dropout.hidden) if index else values
            values, parts = self._run(layer, values, before[index * self._parts : (index + 1) * self._parts])
            after += [part.float() for part in parts]
        output = self._output(values, torch.cat(after, 1), predict)
        if self.training and self.architecture.kind == "awd-lstm" and tokens.shape[1] > 1:
            penalty = self.ACTIVATION_PENALTY * output.hidden.float().square().mean()
            return output._replace(
                penalty=penalty + self.CHANGE_PENALTY * values.float().diff(dim=1).square().mean()
            )
        return output

    def _run(self, layer: Any, values: Tensor, parts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        paired = len(parts) == 2
        if values.shape[1] == 1 and not self.training:
            # The fused layer repacks its weights on every call, which costs more than one step.
            state = self._cell(values[:, 0], parts if paired else parts[0], *layer.all_weights[0])
            parts = list(state) if paired else [state]
            return parts[0][:, None], parts
        arguments = values, (parts[0][None], parts[1][None]) if paired else parts[0][None]
        if self.training and self.dropout.weights:
            dropped = {"weight_hh_l0": functional.dropout(layer.weight_hh_l0, self.dropout.weights)}
            values, state = torch.func.functional_call(layer, dropped, arguments)
        else:
            values, state = layer(*arguments)
        return values, [part[0] for part in (state if paired else [state])]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width, bias=False)
        self.attention_out = nn.Linear(width, width, bias=False)
        self.expansion_norm = nn.LayerNorm(width)
        self.expansion_in = nn.Linear(width, 4 * width)
        self.expansion_out = nn.Linear(4 * width, width)

    def forward(self, values: Tensor, angles: Tensor, attention: Attention, dropout: float) -> Tensor:
        heads = self.attention_in(self.attention_norm(values)).unflatten(-1, (3, -1, HEAD_WIDTH))
        query, key, value = heads.unbind(-3)
        attended = attention(_rotate(query, angles), _rotate(key, angles), value).flatten(-2)
        values = values + functional.dropout(self.attention_out(attended), dropout, self.training)
        expanded = functional.gelu(self.expansion_in(self.expansion_norm(values)))
        return values + functional.dropout(self.expansion_out(expanded), dropout, self.training)


def _rotate(heads: Tensor, angles: Tensor) -> Tensor:
    """Rotary position embedding (Su et al. 2021)."""
    (first, second), cos, sin = heads.chunk(2, -1), angles.cos().to(heads.dtype), angles.sin().to(heads.dtype)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)


def _causal_attention(*inputs: Tensor) -> Tensor:
    query, key, value = (tensor.transpose(1, 2) for tensor in inputs)
    return functional.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2)


class Transformer(OwnNetwork):
    """Decoder-only, with normalisation before each sublayer."""

    def __init__(self, architecture: Architecture, size: int) -> None:
        width = architecture.hidden
        super().__init__(architecture, size, width)
        self.window = architecture.window
        self.widening = (
            nn.Identity() if architecture.embedding == width else nn.Linear(architecture.embedding, width)
        )
        self.layers = nn.ModuleList(Block(width) for _ in range(architecture.layers))
        self.norm = nn.LayerNorm(width)

    def stack(self) -> list[nn.Module]:
        return list(self.layers)

    def _body(self, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
        half = HEAD_WIDTH // 2
        angles = positions[:, None, None] * 1000.0 ** -(torch.arange(half, device=positions.device) / half)
        values = self.widening(self._embed(tokens))
        for layer in self.layers:
            values = layer(values, angles, attention, self.dropout.hidden)
        return self.norm(values)

    def packed(self, tokens: Tensor, positions: Tensor, attention: Attention) -> Tensor:
        """The hidden vectors of a row of unrelated tokens, for which `attention` has the cached past."""
        return self.projection(self._body(tokens, positions, attention))

    def forward(self, tokens: Tensor, state: Tensor | None = None, *, predict: bool = True) -> Output:
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        return self._output(self._body(tokens, positions, _causal_attention), None, predict)


def build_network(architecture: Architecture, size: int) -> OwnNetwork:
    kind = {"feedforward": Feedforward, "transformer": Transformer}.get(architecture.kind, Recurrent)
    return kind(architecture, size)
