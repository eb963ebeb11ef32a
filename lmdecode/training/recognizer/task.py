"""CTC training, as the training loop sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from lmdecode.recognizers.batching import batch_by_length
from lmdecode.recognizers.bilstm.features import pad_batch
from lmdecode.recognizers.bilstm.model import PAD_FRAMES, Model
from lmdecode.training.muon import Muon
from lmdecode.training.recognizer.augmentation import STRETCH, augment_lines, augment_speech, mask_lines
from lmdecode.training.recognizer.corpus import Sample
from lmdecode.training.task import Task

Batch = tuple[Tensor, Tensor, Tensor, Tensor]
"""Padded features, their lengths, the targets end to end, and their lengths."""

EXTRA_SHARE = 1 / 3
"""Extra samples drawn for an epoch, as a share of the training samples."""
DROPOUT = 0.15
STRENGTH = ([0.0, 0.1, 0.85, 1.0], [0.3, 1.0, 1.0, 0.4])
"""Shares of the budget, and the strength of distortions, dropout and extra data at each.

CTC finds its first alignments sooner in mild samples, and the last epochs resemble what the model will read.
Fading any earlier lets the network learn its training lines by heart.
"""
WEIGHT_DECAY = 0.1
PAIRED_FROM = 30
"""A new network underfits for about this many epochs, and gains more from further ones than from pairs."""
CONSISTENCY = 0.2
EVALUATION_CHUNK = 512


@dataclass(frozen=True)
class Settings:
    batch_size: int
    """Samples of average length in a batch."""
    learning_rate: float
    augment: bool
    seed: int
    paired_from: float = PAIRED_FROM
    """The epoch from which each sample comes in two views."""
    masking: float = 0.0
    """Stretches of a line that are blanked out, for each line height of its width."""


def disagreement(emissions: Tensor, frames: Tensor) -> Tensor:
    """Each view's divergence from the other, which is held fixed, summed over frames (Yao et al. 2025)."""
    other = emissions.detach().roll(len(frames) // 2, dims=1)
    inside = torch.arange(len(emissions), device=frames.device)[:, None] < frames
    return ((other.exp() * (other - emissions)).sum(2) * inside).sum()


class RecognizerTask(Task):
    metric = "dev CER %"

    def __init__(
        self, model: Model, train: list[Sample], extra: list[Sample], dev: list[Sample], settings: Settings
    ) -> None:
        super().__init__()
        self.model, self.network, self.settings = model, model.network, settings
        self.samples, self.extra, self.dev = train, extra, dev
        self.columns = {label: column for column, label in enumerate(model.labels)}
        self.paired = False

    @property
    def strength(self) -> float:
        return float(np.interp(self.epoch_start, *STRENGTH))

    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Batch]:
        random = np.random.default_rng([self.settings.seed, epoch])
        self.network.dropout = self.strength * DROPOUT
        self.paired = self.settings.augment and epoch >= self.settings.paired_from
        drawn = random.permutation(len(self.extra))[: round(self.strength * EXTRA_SHARE * len(self.samples))]
        samples = self.samples + [self.extra[index] for index in drawn]
        widths = np.array([sample.columns for sample in samples])
        capacity = round(self.settings.batch_size * widths.mean())
        if self.settings.augment:
            low, high = np.log(STRETCH[self.model.modality])
            stretch = np.exp(random.uniform(low, high, len(samples)))
            # Squeezing stops while CTC still has some room.
            needed = np.array([sample.min_frames for sample in samples]) * self.model.architecture.reduction
            widths = np.maximum(widths * stretch, np.minimum(widths, 1.25 * needed)).round().astype(int)
        groups = list(batch_by_length(widths.tolist(), capacity))
        # Every process needs as many batches as the others, so the first few may come twice.
        order = np.resize(random.permutation(len(groups)), -(-len(groups) // processes) * processes)
        plan = [[(samples[index], int(widths[index])) for index in groups[group]] for group in order]
        return _Epoch(self, plan[rank::processes], [self.settings.seed, epoch, rank])

    def collate(self, items: list[tuple[Sample, int]], random: np.random.Generator) -> Batch:
        items = 2 * items if self.paired else items
        multiple = PAD_FRAMES * self.model.architecture.reduction
        features, lengths = pad_batch([sample.features for sample, _ in items], multiple)
        if self.settings.augment:
            widths = torch.tensor([width for _, width in items])
            augment = augment_lines if self.model.modality == "image" else augment_speech
            columns = -(-int(widths.max()) // multiple) * multiple
            features = augment(features, lengths, widths, columns, self.strength, random, paired=self.paired)
            lengths = widths
            if self.settings.masking:
                mask_lines(features, widths, self.settings.masking, random)
        targets = torch.tensor([self.columns[character] for sample, _ in items for character in sample.text])
        return features, lengths, targets, torch.tensor([len(sample.text) for sample, _ in items])

    def forward(self, batch: Batch) -> Tensor:
        features, lengths, targets, target_lengths = batch
        emissions, frames = self.network(features, lengths)
        loss = torch.nn.functional.ctc_loss(
            emissions, targets, frames, target_lengths, reduction="sum", zero_infinity=True
        )
        if self.paired:
            loss = loss + CONSISTENCY * disagreement(emissions, frames)
        return loss / len(targets)

    def optimizer(self) -> torch.optim.Optimizer:
        outer = (self.network.convolutions[0], self.network.output)
        edges = {id(parameter) for module in outer for parameter in module.parameters()}
        hidden = {id(parameter) for parameter in self.parameters() if parameter.ndim > 1} - edges
        return Muon(
            [parameter for parameter in self.parameters() if id(parameter) in hidden],
            [parameter for parameter in self.parameters() if id(parameter) not in hidden],
            lr=self.settings.learning_rate,
            weight_decay=WEIGHT_DECAY,
        )

    def evaluate(self) -> float:
        errors = 0
        for start in range(0, len(self.dev), EVALUATION_CHUNK):
            samples = self.dev[start : start + EVALUATION_CHUNK]
            for sample, emissions in zip(samples, self.model.run([s.features for s in samples]), strict=True):
                path = emissions.argmax(axis=1)
                text = "".join(self.model.labels[column] for column in path[np.diff(path, prepend=-1) != 0])
                errors += Levenshtein.distance(" ".join(text.split()), sample.text)
        return 100 * errors / sum(len(sample.text) for sample in self.dev)

    def save(self, folder: Path) -> None:
        self.model.save(folder)


class _Epoch(Sequence[Batch]):
    """Batches that are built when asked for, each from a seed of its own, so a resumed run sees the same."""

    def __init__(self, task: RecognizerTask, plan: list[list[tuple[Sample, int]]], seed: list[int]) -> None:
        self.task, self.plan, self.seed = task, plan, seed

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, index: Any) -> Any:
        return self.task.collate(self.plan[index], np.random.default_rng([*self.seed, index, 1]))
