"""The shapes of our own networks, and the presets that choose one with a way to train it."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lmdecode.errors import InputError

KINDS = ("feedforward", "rnn", "gru", "lstm", "awd-lstm", "transformer")
PRESETS = ("tiny", "cpu", "gpu", "published")
HEAD_WIDTH = 32
MAX_LAYERS = 128
MAX_WIDTH = 65536
CPU_CANDIDATES = 2000


@dataclass(frozen=True)
class Architecture:
    kind: str
    embedding: int
    hidden: int
    layers: int
    tied: bool
    """Whether the output layer's weights are the embeddings."""
    window: int = 0
    """The tokens in view. A recurrent network has no limit, written 0."""

    @classmethod
    def parse(cls, fields: Any, origin: str) -> "Architecture":
        try:
            found = cls(**fields)
        except TypeError as error:
            raise InputError(f"{origin}: the architecture is missing or has wrong fields") from error
        step = HEAD_WIDTH if found.kind == "transformer" else 1
        limits = {
            "embedding": range(1, MAX_WIDTH + 1),
            "hidden": range(step, MAX_WIDTH + 1, step),
            "layers": range(1, MAX_LAYERS + 1),
            "window": range({"feedforward": 2, "transformer": 8}.get(str(found.kind), 0), MAX_WIDTH + 1),
        }
        for name, allowed in {"kind": KINDS, **limits}.items():
            if fields.get(name, 0) not in allowed or isinstance(fields.get(name), float):
                raise InputError(f"{origin}: the architecture's {name} cannot be {fields.get(name)!r}")
        return found


class Dropout(NamedTuple):
    inputs: float = 0.0
    hidden: float = 0.0
    outputs: float = 0.0
    embedding: float = 0.0
    """Of whole rows of the embedding matrix."""
    weights: float = 0.0
    """Of the hidden-to-hidden weights."""


@dataclass(frozen=True)
class Regime:
    dropout: Dropout
    batch_size: int
    length: int
    """The tokens of each sequence in a step."""
    learning_rate: float
    candidates: int = 0
    """The units that a step's softmax samples from a much larger vocabulary; 0 for all."""
    embedding_decay: float = 0.0


AWD_DROPOUT = Dropout(inputs=0.4, hidden=0.25, outputs=0.4, embedding=0.1, weights=0.5)

_SHAPES = {  # embedding, hidden and layers for words or subwords, then for characters
    "tiny": ((32, 32, 1), (16, 32, 1)),
    "cpu": ((192, 384, 1), (64, 384, 1)),
    "gpu": ((512, 1024, 2), (128, 1024, 3)),
}
_TRANSFORMERS = {"tiny": (32, 1, 32), "cpu": (192, 3, 64), "gpu": (512, 8, 256)}  # width, layers, window
_STEPS = {  # sequences, their length and the learning rate, in the same order
    "tiny": ((8, 32, 2e-2), (8, 32, 2e-2)),
    "cpu": ((32, 32, 6e-3), (128, 32, 1.6e-2)),
    "gpu": ((64, 64, 3e-3), (128, 128, 4e-3)),
}
_SGD_RATE = 30.0


def choose(kind: str, preset: str, *, characters: bool, tokens: int) -> tuple[Architecture, Regime]:
    """The network and its training for a text of `tokens` tokens."""
    if preset == "published":
        # Merity et al. 2018, for Penn Treebank.
        return Architecture(kind, 400, 1150, 3, tied=True), Regime(AWD_DROPOUT, 20, 70, _SGD_RATE)
    architecture = Architecture(kind, *_SHAPES[preset][characters], tied=not characters)
    sequences, length, learning_rate = _STEPS[preset][characters]
    # The less text there is, the more often a budget repeats it.
    plenty = {"tiny": 1, "cpu": 1e7, "gpu": 3e8}[preset]
    rate = min(max(0.25 * math.log10(plenty / tokens), 0.0), 0.5)
    regime = Regime(Dropout(rate, rate / 2, rate), sequences, length, learning_rate)
    if preset == "cpu" and not characters:
        regime = replace(regime, candidates=CPU_CANDIDATES, embedding_decay=0.1)
    if kind == "feedforward":
        architecture = replace(architecture, window=12 if characters else 5)
    elif kind == "transformer":
        width, layers, window = _TRANSFORMERS[preset]
        window *= 2 if characters else 1
        architecture = Architecture(kind, width, width, layers, not characters, window)
        regime = replace(regime, batch_size=sequences * length // window, length=window)
        regime = replace(regime, dropout=Dropout(rate / 2, rate / 2, rate), learning_rate=learning_rate / 2)
    elif kind == "awd-lstm":
        architecture = replace(architecture, layers=architecture.layers + 1, tied=True)
        dropout = Dropout(*(share * max(rate, 0.05) / 0.5 for share in AWD_DROPOUT))
        # With few units, each one's gradient is large.
        slower = 6 if characters or preset == "tiny" else 1
        regime = replace(regime, dropout=dropout, learning_rate=_SGD_RATE / slower)
    return architecture, regime
