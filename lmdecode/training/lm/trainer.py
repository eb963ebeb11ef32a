"""Training one of our own neural language models from text."""

import logging
import math
from collections.abc import Iterable
from dataclasses import asdict, replace

import torch

from lmdecode.errors import InputError
from lmdecode.lm.neural.architecture import KINDS, PRESETS, choose
from lmdecode.lm.neural.networks import build_network
from lmdecode.lm.neural.own_model import OwnModel, encode_lines
from lmdecode.lm.neural.vocabulary import UNITS, learn_vocabulary
from lmdecode.recognizers.devices import choose_device
from lmdecode.storage.files import StrPath
from lmdecode.training.checkpoint import Run
from lmdecode.training.hardware import is_first_process
from lmdecode.training.lm.embeddings import read_vectors
from lmdecode.training.lm.task import AveragedNextToken, NextToken, split_text
from lmdecode.training.loop import OnProgress, check_budget, fit

logger = logging.getLogger(__name__)

DEFAULT_MINUTES = 20.0


def train_neural_lm(
    lines: Iterable[str],
    output: StrPath,
    *,
    kind: str,
    unit: str = "word",
    dev: Iterable[str] | None = None,
    vocabulary_size: int | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    embeddings: StrPath | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    device: str = "auto",
    devices: int = 1,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Run:
    """Train on `lines`, and leave the model with the best dev perplexity in the folder `output`.

    Without `dev`, some lines are held out. A folder that holds an unfinished run is resumed.
    """
    preset = preset or ("cpu" if choose_device(device) == "cpu" else "gpu")
    for name, value, allowed in (("kind", kind, KINDS), ("unit", unit, UNITS), ("preset", preset, PRESETS)):
        if value not in allowed:
            raise InputError(f"a neural model's {name} is one of {', '.join(allowed)}, not {value!r}")
    if preset == "published" and kind != "awd-lstm":
        raise InputError(f"the preset 'published' is AWD-LSTM's; for {kind}, use tiny, cpu or gpu")
    check_positive(vocabulary_size=vocabulary_size, batch_size=batch_size, learning_rate=learning_rate)
    minutes = DEFAULT_MINUTES if minutes is None and epochs is None else minutes
    check_budget(minutes, epochs)

    train_lines, dev_lines = split_text(lines, dev)
    vocabulary = learn_vocabulary(train_lines, unit, vocabulary_size)
    train, size = encode_lines(vocabulary, train_lines), len(vocabulary.vocabulary)
    architecture, regime = choose(kind, preset, characters=unit == "char", tokens=len(train))
    regime = replace(
        regime,
        batch_size=batch_size or regime.batch_size,
        learning_rate=learning_rate or regime.learning_rate,
    )
    if embeddings is not None:
        rows, vectors = read_vectors(embeddings, vocabulary.vocabulary)
        architecture = replace(architecture, embedding=vectors.shape[1])

    torch.manual_seed(seed)
    network = build_network(architecture, size)
    with torch.no_grad():
        # The network starts as the text's unigram model.
        network.bias.copy_((torch.bincount(train, minlength=size) + 1.0).log().log_softmax(0))
        if embeddings is not None:
            network.embedding[rows] = vectors * (
                network.embedding.std() / vectors.square().mean().sqrt().clamp_min(1e-9)
            )
    if is_first_process():
        parameters = sum(value.numel() for value in network.parameters())
        logger.info("%s", f"{len(train):,} tokens, {size:,} units, {parameters:,} parameters")

    task = (AveragedNextToken if kind == "awd-lstm" else NextToken)(
        OwnModel(network, vocabulary), train, encode_lines(vocabulary, dev_lines), regime, seed
    )
    task.identity["architecture"] = asdict(architecture)
    return fit(
        task,
        output,
        minutes=minutes,
        epochs=epochs,
        device=device,
        devices=devices,
        seed=seed,
        on_progress=on_progress,
    )


def check_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"the {name.replace('_', ' ')} must be a number above 0, not {value}")
