"""Training a recogniser, from the data's files to the model folder."""

import hashlib
import logging
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.recognizers.bilstm.architecture import PRESETS, Architecture
from lmdecode.recognizers.defaults import model_source
from lmdecode.records import Modality
from lmdecode.storage.files import StrPath, write_text
from lmdecode.text.direction import is_right_to_left, to_frame_order

with needs_extra("models", "Training a recogniser"):
    import torch

    from lmdecode.recognizers.bilstm.model import Model
    from lmdecode.recognizers.bilstm.network import Network
    from lmdecode.recognizers.devices import choose_device
    from lmdecode.training.checkpoint import SUBFOLDER, Run, check_folder
    from lmdecode.training.hardware import is_first_process
    from lmdecode.training.loop import OnProgress, check_budget, fit
    from lmdecode.training.recognizer import corpus
    from lmdecode.training.recognizer.own_decoder import add_decoder
    from lmdecode.training.recognizer.task import PAIRED_FROM, RecognizerTask, Settings

logger = logging.getLogger(__name__)

DEFAULT_MINUTES = 60.0
LEARNING_RATE = 3e-3
FINE_TUNING_RATE = 1e-3
BATCH_SIZES: dict[Modality, int] = {"image": 16, "audio": 12}
GPU_BATCH_FACTOR = 2
MIN_BATCHES = 8
"""The default batch shrinks until an epoch of a small data set has this many."""

Sources = StrPath | Sequence[StrPath]


def train_recognizer(
    train: Sources,
    dev: Sources,
    output: StrPath,
    *,
    extra: Sources = (),
    start_from: StrPath | None = None,
    preset: str | None = None,
    cell: str | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    augment: bool = True,
    consistency: bool = True,
    lm: bool = True,
    device: str = "auto",
    devices: int = 1,
    nodes: int = 1,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Run:
    """Train on line images or recordings, and leave the model with the lowest dev CER in `output`.

    With `lm`, the model gets an n-gram of the training text and a decoder that is tuned on `dev`.
    The arguments are those of `lmdecode train`. Calling it again with the same data resumes the run.
    """
    folder = Path(output)
    minutes = DEFAULT_MINUTES if minutes is None and epochs is None else minutes
    check_budget(minutes, epochs)
    for name, value in (("batch size", batch_size), ("learning rate", learning_rate)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"the {name} must be a number above 0, not {value}")
    if not 0 <= seed < 1 << 63:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed}")
    check_folder(folder)
    device = choose_device(device)

    parts = {"training": _listed(train), "extra": _listed(extra), "dev": _listed(dev)}
    modality = corpus.find_modality([entry for entries in parts.values() for entry in entries])
    texts = [entry.text for entry in parts["training"] if entry.text]
    direction = "rtl" if modality == "image" and is_right_to_left("".join(texts)) else "ltr"
    if direction == "rtl":
        parts = {
            name: [replace(e, text=to_frame_order(e.text)) for e in part] for name, part in parts.items()
        }
    base = None if start_from is None else Model.load(model_source(start_from))
    architecture = _choose_architecture(modality, base, preset, cell, device)
    samples = _read(parts, architecture, folder, on_progress)

    torch.manual_seed(seed)
    model = build_model(architecture, base, samples["training"] + samples["extra"])
    model.direction = direction
    usual = BATCH_SIZES[modality] * (1 if device == "cpu" else GPU_BATCH_FACTOR)
    settings = Settings(
        batch_size or max(2, min(usual, len(samples["training"]) // MIN_BATCHES)),
        learning_rate or (FINE_TUNING_RATE if base else LEARNING_RATE),
        augment,
        seed,
        paired_from=(0 if base else PAIRED_FROM) if consistency else math.inf,
    )
    task = RecognizerTask(model, samples["training"], samples["extra"], samples["dev"], settings)
    task.identity = _identity(model, samples, start_from)
    if is_first_process():
        _describe(model, samples)
    run = fit(
        task, folder, minutes=minutes, epochs=epochs, device=device, devices=devices, nodes=nodes,
        seed=seed, on_progress=on_progress,
    )  # fmt: skip
    if lm and is_first_process():
        if on_progress:
            on_progress(1.0, "tuning the decoder")
        add_decoder(folder, texts, samples["dev"], device)
    return run


def _listed(sources: Sources) -> list[corpus.Entry]:
    return corpus.list_entries([sources] if isinstance(sources, str | os.PathLike) else sources)


def _choose_architecture(
    modality: Modality, base: Model | None, preset: str | None, cell: str | None, device: str
) -> Architecture:
    if base:
        if preset or cell:
            raise InputError("a fine-tuned model keeps its shape; with --from, leave out --preset and --cell")
        if base.modality != modality:
            raise InputError(
                f"the model to start from reads {base.modality} files, but the data is {modality} files"
            )
        return base.architecture
    preset = preset or ("gpu" if device.startswith("cuda") else "cpu")
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; use one of {', '.join(PRESETS)}")
    if cell not in (None, "lstm", "gru"):
        raise InputError(f"unknown cell {cell!r}; use lstm or gru")
    return replace(PRESETS[preset][modality], cell="gru" if cell == "gru" else "lstm")


def _read(
    parts: dict[str, list[corpus.Entry]],
    architecture: Architecture,
    folder: Path,
    on_progress: OnProgress | None,
) -> dict[str, list[corpus.Sample]]:
    total, done = sum(map(len, parts.values())), count()

    def on_read() -> None:
        if on_progress:
            on_progress(next(done) / total, "reading the data")

    samples, rows = {}, []
    for part, entries in parts.items():
        samples[part], skipped = corpus.load_samples(
            entries, architecture, for_training=part != "dev", on_read=on_read
        )
        if not samples[part] and part != "extra":
            causes = "; ".join(
                f"{len(names)} {reason}, such as {names[0]}" for reason, names in skipped.items()
            )
            raise InputError(f"no {part} sample is usable: {causes or 'none is listed'}")
        if is_first_process():
            corpus.warn_skipped(part, skipped, len(entries))
        rows += [f"{part}\t{reason}\t{name}\n" for reason, names in skipped.items() for name in names]
    if is_first_process():
        listing = folder / SUBFOLDER / "skipped.tsv"
        if rows:
            write_text(listing, "part\treason\tsample\n" + "".join(rows))
            logger.info("every sample left out is listed in %s", listing)
        else:
            listing.unlink(missing_ok=True)
    return samples


def build_model(architecture: Architecture, base: Model | None, samples: list[corpus.Sample]) -> Model:
    """A new network, or the base model's with an output added for each character that it lacks."""
    known = base.labels if base else [""]
    added = sorted(corpus.count_characters(samples).keys() - set(known))
    network = Network(architecture, len(known) + len(added))
    if base:
        weights = base.network.state_dict()
        for name in ("output.weight", "output.bias"):
            # A new label starts as the average of the old ones, which is never the most likely.
            average = weights[name].mean(dim=0, keepdim=True)
            weights[name] = torch.cat([weights[name], *[average] * len(added)])
        network.load_state_dict(weights)
        if added and is_first_process():
            logger.info("added %d labels to the alphabet: %s", len(added), " ".join(map(repr, added)))
    return Model(network, known + added)


def _identity(
    model: Model, samples: dict[str, list[corpus.Sample]], start_from: StrPath | None
) -> dict[str, Any]:
    identity = {
        "architecture": asdict(model.architecture),
        "labels": model.labels,
        "starting model": None if start_from is None else Path(start_from).name,
    }
    for part, items in samples.items():
        listing = "\n".join(sample.text for sample in items)
        identity[f"{part} data"] = hashlib.sha256(listing.encode()).hexdigest()
    return identity


def _describe(model: Model, samples: dict[str, list[corpus.Sample]]) -> None:
    logger.info(
        "%s: %s samples; %d labels, %.2f million parameters",
        "line images" if model.modality == "image" else "speech",
        ", ".join(f"{len(items):,} {part}" for part, items in samples.items() if items),
        len(model.labels),
        sum(parameter.numel() for parameter in model.network.parameters()) / 1e6,
    )
    if unseen := sorted(corpus.count_characters(samples["dev"]).keys() - set(model.labels)):
        warnings.warn(
            f"the dev texts have {len(unseen)} characters that no training text has, "
            "so they count as errors: " + " ".join(map(repr, unseen[:30])),
            stacklevel=3,
        )
