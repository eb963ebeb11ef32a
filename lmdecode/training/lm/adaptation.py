"""Fitting a general language model to a domain, from a little of its text."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from lmdecode.errors import InputError
from lmdecode.lm.neural.architecture import CPU_CANDIDATES, Dropout, Regime
from lmdecode.lm.neural.loading import load_neural_lm, locate
from lmdecode.lm.neural.own_model import OwnModel
from lmdecode.lm.neural.vocabulary import Vocabulary, new_units
from lmdecode.lm.sampling import sample
from lmdecode.recognizers.devices import choose_device
from lmdecode.storage.files import StrPath
from lmdecode.training.checkpoint import check_folder
from lmdecode.training.lm import transfer
from lmdecode.training.lm.task import NextToken, perplexity, split_text
from lmdecode.training.lm.trainable import Trainable, open_trainable
from lmdecode.training.lm.trainer import check_positive
from lmdecode.training.loop import OnProgress, check_budget, fit

logger = logging.getLogger(__name__)

DEFAULT_MINUTES = 20.0
DEFAULT_EPOCHS = 8.0
DEFAULT_PRETRAINED_EPOCHS = 2.0


@dataclass(frozen=True)
class Adaptation:
    """Perplexities, on held-out text of the domain and on general text."""

    domain_before: float
    domain_after: float
    general_before: float
    general_after: float


class _FineTuning(NextToken):
    def __init__(self, model: Trainable, train: Tensor, dev: Tensor, regime: Regime, seed: int) -> None:
        super().__init__(model, train, dev, regime, seed)
        self._groups = transfer.layer_groups(self.network)

    def optimizer(self) -> torch.optim.Optimizer:
        return transfer.discriminative_optimizer(self._groups, self.regime.learning_rate)

    def _rate(self, progress: float) -> float:
        transfer.unfreeze(self._groups, progress)
        return transfer.slanted_triangle(progress)


def adapt_lm(
    lm: StrPath,
    lines: Iterable[str],
    output: StrPath,
    *,
    dev: Iterable[str] | None = None,
    general: Iterable[str] | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    device: str = "auto",
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Adaptation:
    """Fine-tune a neural LM on `lines`, and leave the model with the best dev perplexity in `output`.

    Without `dev`, some lines are held out. Without `general`, forgetting is measured on text that is
    sampled from the model before it changes.
    """
    check_positive(batch_size=batch_size, learning_rate=learning_rate)
    device, location = choose_device(device), locate(lm)
    if Path(output).resolve() == location.folder:
        raise InputError(f"{output}: is the model to adapt; give a new folder, so that the original stays")
    check_folder(Path(output))
    if minutes is None and epochs is None:
        minutes, epochs = DEFAULT_MINUTES, DEFAULT_EPOCHS if location.ours else DEFAULT_PRETRAINED_EPOCHS
    check_budget(minutes, epochs)
    train_lines, dev_lines = split_text(lines, dev)
    if general is None:
        original = load_neural_lm(location.source, device=device)
        general = sample(original, count=256 if location.ours else 16, max_length=64, seed=seed)
        del original
    elif not (general := [line for line in general if line.strip()]):
        raise InputError("the general text is empty; leave it out to have it sampled from the model")

    model = open_trainable(location.source)
    if isinstance(model, OwnModel) and model.vocabulary.unit != "token":
        _learn_units(model, train_lines)
    limit = 50_000 if location.ours else 4000
    texts = [model.stream(text)[:limit] for text in (dev_lines, general)]
    before = _measure(model, texts, device)

    sequences, length = (16, 64) if location.ours else (4, 128)
    # A character model has few weights for each token of a text, and overfits it late.
    characters = isinstance(model, OwnModel) and model.vocabulary.unit == "char"
    regime = Regime(
        Dropout(*(rate / 2 for rate in transfer.DROPOUT)) if characters else transfer.DROPOUT,
        batch_size or sequences,
        min(length, model.network.window or length),
        learning_rate or transfer.default_rate(model.network),
        candidates=CPU_CANDIDATES if device == "cpu" else 0,
    )
    task = _FineTuning(model, model.stream(train_lines), texts[0], regime, seed)
    task.identity["model"] = location.source
    fit(task, output, minutes=minutes, epochs=epochs, device=device, seed=seed, on_progress=on_progress)
    del task, model
    after = _measure(open_trainable(Path(output)), texts, device)
    if after[0] >= before[0]:
        logger.warning("the adapted model is no better on the domain; try more text or a lower learning rate")
    return Adaptation(before[0], after[0], before[1], after[1])


def _learn_units(model: OwnModel, lines: list[str]) -> None:
    old = model.vocabulary
    if added := new_units(old, lines):
        logger.info("new units from this text: %d", len(added))
        model.network.add_units(len(added), old.unknown)
        model.vocabulary = Vocabulary(old.unit, old.vocabulary + added)


def _measure(model: Trainable, texts: list[Tensor], device: str) -> list[float]:
    return [perplexity(model.network.to(device).eval(), text) for text in texts]
