"""A short run of training on lines that are in memory."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lmdecode.recognizers.bilstm.model import Model
from lmdecode.text.scripts import join_words
from lmdecode.training.domain_lm import quiet
from lmdecode.training.loop import OnProgress, fit
from lmdecode.training.recognizer.corpus import Sample
from lmdecode.training.recognizer.task import Batch, RecognizerTask, Settings
from lmdecode.training.recognizer.trainer import build_model

BATCH_SIZE = 8
SPLICED_CHARACTERS = 30
"""Stretches are laid end to end until they make a line this long."""

Written = tuple[Any, str]
"""An image at the network's height, and its text in the order of the frames."""


class _Splicing(RecognizerTask):
    """Each epoch joins the stretches into other lines, so that no word is learnt from its neighbours."""

    keeps_last = True

    def __init__(
        self, model: Model, lines: list[Sample], stretches: list[Sample], settings: Settings
    ) -> None:
        # The loop wants a dev set, but the last weights are kept: the caller judges them.
        super().__init__(model, lines, [], (lines + stretches)[:1], settings)
        self.identity = {"labels": model.labels}
        self._lines, self._stretches = lines, stretches

    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Batch]:
        groups: list[list[Sample]] = []
        for index in np.random.default_rng([self.settings.seed, epoch, 2]).permutation(len(self._stretches)):
            if not groups or sum(len(part.text) for part in groups[-1]) >= SPLICED_CHARACTERS:
                groups.append([])
            groups[-1].append(self._stretches[index])
        join = join_words if " " in self.columns else "".join
        self.samples = self._lines + [
            Sample(torch.cat([part.stored for part in group], 1), join(part.text for part in group))
            for group in groups
        ]
        return super().batches(epoch, rank, processes)


def fine_tune(
    base: Model,
    lines: Sequence[Written],
    stretches: Sequence[Written],
    folder: Path,
    *,
    epochs: float,
    seconds: float,
    learning_rate: float,
    masking: float,
    pull: float,
    seed: int,
    on_progress: OnProgress,
) -> Model:
    """`base` trained on lines and stretches of lines, with a label added for each new character.

    The first of `epochs` and `seconds` to run out ends the run. An unfinished one in `folder` is resumed.
    The weights then go back towards those of `base` by the share `pull`, as in Wortsman et al. 2022.
    """
    reduction, device = base.architecture.reduction, str(base.network.output.weight.device)

    def usable(written: Sequence[Written]) -> list[Sample]:
        samples = (Sample(torch.from_numpy(image), text) for image, text in written)
        return [sample for sample in samples if -(-sample.columns // reduction) >= sample.min_frames]

    whole, parts = usable(lines), usable(stretches)
    if not (whole or parts):
        return base
    with quiet("lmdecode.training.loop"):
        model = build_model(base.architecture, base, whole + parts)
        settings = Settings(BATCH_SIZE, learning_rate, True, seed, paired_from=math.inf, masking=masking)
        task = _Splicing(model, whole, parts, settings)
        fit(
            task,
            folder,
            minutes=seconds / 60,
            epochs=epochs,
            device=device,
            seed=seed,
            on_progress=on_progress,
        )
    trained = Model.load(folder, device)
    before = base.network.state_dict()
    for name, weights in trained.network.state_dict().items():
        if weights.is_floating_point():  # new labels have the last rows
            weights[: len(before[name])].lerp_(before[name], pull)
    return trained
