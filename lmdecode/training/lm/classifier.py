"""Sorting texts with a language model that is fine-tuned on a few labelled ones: ULMFiT's last step."""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from lmdecode.errors import InputError
from lmdecode.recognizers.devices import choose_device
from lmdecode.storage.files import StrPath
from lmdecode.storage.model_folder import CONFIG, load_network, read_config, write_model
from lmdecode.training.checkpoint import Run
from lmdecode.training.lm import transfer
from lmdecode.training.lm.task import hold_out
from lmdecode.training.lm.trainable import Trainable, open_trainable
from lmdecode.training.lm.trainer import check_positive
from lmdecode.training.loop import OnProgress, fit
from lmdecode.training.task import Task

FORMAT = "lmdecode-classifier"
VERSION = 1
BATCH = 16
MAX_TOKENS = 1024
HEAD_RATE = 0.096
"""Divided by the width, since a step moves each ReLU's input by as much as it has weights."""
FEW = 50
"""With fewer dev examples, the lowest error is mostly luck, and often falls on a barely trained model."""

Example = tuple[str, str]
"""A text and its label."""


def _head(width: int, classes: int) -> nn.Module:
    layers = (
        nn.LayerNorm(3 * width),
        nn.Dropout(0.2),
        nn.Linear(3 * width, 64),
        nn.ReLU(),
        nn.Linear(64, classes),
    )
    return nn.Sequential(*layers)


class Classifier(nn.Module):
    """Two linear layers over the language model's last, mean and greatest hidden state."""

    def __init__(self, model: Trainable, labels: list[str], head: nn.Module) -> None:
        super().__init__()
        self.model, self.network, self.labels, self.head = model, model.network, labels, head

    @classmethod
    def load(cls, folder: StrPath, *, device: str = "cpu") -> "Classifier":
        labels = read_config(Path(folder), FORMAT, VERSION).get("labels")
        if not isinstance(labels, list):
            raise InputError(f"{Path(folder) / CONFIG}: has no list of labels; copy the classifier again")
        model = open_trainable(Path(folder) / "lm")
        head = load_network(Path(folder), lambda: _head(model.network.width, len(labels)))
        return cls(model, labels, head).to(choose_device(device)).eval()

    def forward(self, texts: Sequence[str], lm_weight: float = 0.0) -> tuple[Tensor, Tensor | float]:
        """The logits of the classes, and the weighted loss of predicting the texts themselves."""
        pooled, loss = self._pool(texts, lm_weight)
        return self.head(pooled), loss

    def _pool(self, texts: Sequence[str], lm_weight: float = 0.0) -> tuple[Tensor, Tensor | float]:
        limit, device = self.network.window or MAX_TOKENS, next(self.head.parameters()).device
        rows = [torch.tensor(self.model.encode(text)[:limit]) for text in texts]
        tokens = pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        hidden, logits, _, _ = self.network(tokens.clamp_min(0), predict=lm_weight > 0)
        hidden, real = hidden.float(), (tokens >= 0)[:, :, None]
        last = hidden[torch.arange(len(rows)), real.sum((1, 2)) - 1]
        pooled = [last, (hidden * real).sum(1) / real.sum(1), hidden.masked_fill(~real, -torch.inf).amax(1)]
        loss: Tensor | float = 0.0
        if logits is not None and tokens.shape[1] > 1:
            loss = lm_weight * cross_entropy(
                logits[:, :-1].flatten(0, 1), tokens[:, 1:].flatten(), ignore_index=-1
            )
        return torch.cat(pooled, 1), loss

    @torch.no_grad()
    def _centre(self, texts: Sequence[str]) -> None:
        """Start the head on what tells `texts` apart. The part that they share would switch its ReLUs off."""
        norm = next(self.head.children())
        pooled = [self._pool(texts[first : first + BATCH])[0] for first in range(0, len(texts), BATCH)]
        norm.bias -= norm(torch.cat(pooled)).mean(0)

    @torch.no_grad()
    def classify(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        """Each text's likeliest label, with its probability."""
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        results = {}
        for first in range(0, len(texts), BATCH):
            batch = order[first : first + BATCH]
            best = self([texts[index] for index in batch])[0].softmax(1).max(1)
            for index, label, probability in zip(batch, best.indices, best.values.tolist(), strict=True):
                results[index] = self.labels[label], probability
        return [results[index] for index in range(len(texts))]


class _Classification(Task):
    metric = "dev error %"

    def __init__(
        self, classifier: Classifier, train: list[Example], dev: list[Example], settings: dict[str, Any]
    ) -> None:
        super().__init__()
        self.classifier, self._train, self._dev, self._settings = classifier, train, dev, settings
        self.keeps_last = len(dev) < FEW
        self._groups = transfer.layer_groups(classifier.network)
        # Here the embeddings are only the input, so they thaw last.
        self._groups = [list(classifier.head.parameters()), *self._groups[1:], self._groups[0]]
        self.identity = settings | {"examples": hashlib.sha256(repr((train, dev)).encode()).hexdigest()}

    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Any]:
        generator = random.Random(f"{self._settings['seed']} {epoch}")
        examples = generator.sample(self._train, len(self._train))
        # Texts of like length share a batch. The noise gives each epoch other batches.
        examples.sort(key=lambda example: len(example[0]) * generator.uniform(1, 1.3))
        batches = [examples[first : first + BATCH] for first in range(0, len(examples), BATCH)]
        return generator.sample(batches, len(batches))

    def forward(self, batch: list[Example]) -> Tensor:
        logits, lm_loss = self.classifier([text for text, _ in batch], self._settings["LM weight"])
        classes = [self.classifier.labels.index(label) for _, label in batch]
        return cross_entropy(logits, torch.tensor(classes, device=logits.device)) + lm_loss

    def optimizer(self) -> torch.optim.Optimizer:
        decay = transfer.DECAY if self._settings["gradual"] else 1.0
        optimizer = transfer.discriminative_optimizer(self._groups, self._settings["learning rate"], decay)
        optimizer.param_groups[0]["lr"] = HEAD_RATE / self.classifier.network.width
        return optimizer

    def schedule(self, progress: float) -> float:
        transfer.unfreeze(self._groups, progress if self._settings["gradual"] else 1.0)
        return transfer.slanted_triangle(progress)

    def evaluate(self) -> float:
        found = self.classifier.classify([text for text, _ in self._dev])
        return 100 * sum(a != b for (a, _), (_, b) in zip(found, self._dev, strict=True)) / len(found)

    def save(self, folder: Path) -> None:
        self.classifier.model.save(folder / "lm")
        write_model(
            folder, FORMAT, VERSION, {"labels": self.classifier.labels}, self.classifier.head.state_dict()
        )


def train_classifier(
    lm: StrPath,
    examples: Sequence[Example],
    output: StrPath,
    *,
    dev: Sequence[Example] | None = None,
    lm_weight: float = 0.0,
    gradual: bool = True,
    minutes: float | None = None,
    epochs: float | None = None,
    learning_rate: float | None = None,
    device: str = "auto",
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Run:
    """Leave the classifier with the lowest dev error in `output`. Without `dev`, some examples are held out.

    With fewer than 50 dev examples, the last classifier is kept instead.

    `lm_weight` adds the language model's own loss. Without `gradual`, all layers learn at one rate from the
    start, which suits a model that is hardly trained.
    """
    check_positive(learning_rate=learning_rate, LM_weight=lm_weight or None)
    labels = sorted({label for _, label in examples})
    if len(labels) < 2:
        raise InputError(f"a classifier needs examples of at least two labels, and these have {len(labels)}")
    train = random.Random(seed).sample(list(examples), len(examples))
    train, held = (train, list(dev)) if dev else hold_out(train, run=1, most=1000)
    if unknown := {label for _, label in held} - set(labels):
        raise InputError(f"the dev label {min(unknown)!r} is on no training example; is it spelled the same?")
    if minutes is None and epochs is None:
        minutes, epochs = 20.0, max(5.0, min(30.0, 5000 / len(train)))
    model = open_trainable(lm)
    model.network.dropout = transfer.DROPOUT
    torch.manual_seed(seed)
    settings = {
        "model": str(lm),
        "LM weight": lm_weight,
        "gradual": gradual,
        "learning rate": learning_rate or transfer.default_rate(model.network),
        "seed": seed,
    }
    classifier = Classifier(model, labels, _head(model.network.width, len(labels)))
    classifier.eval()._centre([text for text, _ in train[: 8 * BATCH]])
    task = _Classification(classifier.train(), train, held, settings)
    return fit(
        task, output, minutes=minutes, epochs=epochs, device=device, seed=seed, on_progress=on_progress
    )
