"""A short run of training on lines that are in memory."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from lmdecode.recognizers.bilstm.corpus import Sample
from lmdecode.recognizers.bilstm.model import Model
from lmdecode.recognizers.bilstm.task import RecognizerTask, Settings
from lmdecode.recognizers.bilstm.trainer import build_model
from lmdecode.recognizers.domain_lm import quiet
from lmdecode.training.loop import OnProgress, fit

BATCH_SIZE = 8


def fine_tune(
    base: Model,
    lines: Sequence[tuple[Any, str]],
    folder: Path,
    *,
    epochs: float,
    seconds: float,
    learning_rate: float,
    masking: float,
    seed: int,
    on_progress: OnProgress,
) -> Model:
    """`base` trained on images and their texts, with a label added for each new character.

    The first of `epochs` and `seconds` to run out ends the run. An unfinished one in `folder` is resumed.
    """
    reduction, device = base.architecture.reduction, str(base.network.output.weight.device)
    samples = [Sample(torch.from_numpy(image), text) for image, text in lines]
    if not (samples := [s for s in samples if -(-s.columns // reduction) >= s.min_frames]):
        return base
    with quiet("lmdecode.training"):
        model = build_model(base.architecture, base, samples)
        settings = Settings(BATCH_SIZE, learning_rate, True, seed, paired_from=math.inf, masking=masking)
        # The loop wants a dev set, but the last weights are kept: the caller judges them.
        task = RecognizerTask(model, samples, [], samples[:1], settings)
        task.keeps_last, task.identity = True, {"labels": model.labels}
        fit(
            task,
            folder,
            minutes=seconds / 60,
            epochs=epochs,
            device=device,
            seed=seed,
            on_progress=on_progress,
        )
    return Model.load(folder, device)
