"""`lmdecode train`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.progress import progress_bar


def train_command(
    train: Annotated[
        list[Path], Argument(help="Manifests with path and text, ALTO or PAGE files, or folders of those.")
    ],
    dev: Annotated[list[Path], Option(help="Held-out data that picks the best model. Repeat for more.")],
    output: Annotated[Path, Option("--output", "-o", help="The model folder. A run in it is resumed.")],
    extra: Annotated[
        list[Path] | None,
        Option(help="Synthetic or foreign data, kept to a quarter of each epoch. Repeat for more."),
    ] = None,
    start_from: Annotated[
        str | None,
        Option("--from", help="A folder, hub name or bundled model to fine-tune.", metavar="MODEL"),
    ] = None,
    minutes: Annotated[
        float | None, Option(help="The time budget, which the learning rate follows.  [default: 60]")
    ] = None,
    epochs: Annotated[float | None, Option(help="A budget in passes over the data.")] = None,
    preset: Annotated[
        str | None, Option(help="The network's size: tiny, cpu or gpu.  [default: by the device]")
    ] = None,
    cell: Annotated[str | None, Option(help="The recurrent cell: lstm or gru.  [default: lstm]")] = None,
    batch_size: Annotated[int | None, Option(help="Samples of average length a step and device.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    augment: Annotated[bool, Option(help="Distort the training samples at random.")] = True,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    devices: Annotated[int, Option(help="GPUs, or CPU processes, on each machine.")] = 1,
    nodes: Annotated[int, Option(help="Machines.")] = 1,
    seed: Annotated[int, Option(help="Seeds the weights, the order and the distortions.")] = 0,
    consistency: Annotated[
        bool, Option(help="Show each sample in two views: with --from, or after 30 epochs.")
    ] = True,
    lm: Annotated[bool, Option(help="End with an n-gram of the training text and a tuned decoder.")] = True,
) -> None:
    """Train a recogniser of handwriting or speech."""
    from lmdecode.training.hardware import is_first_process
    from lmdecode.training.recognizer.trainer import train_recognizer

    bar = progress_bar()
    bar.disable = bar.disable or not is_first_process()
    with bar:
        row = bar.add_task("starting", total=1)
        run = train_recognizer(
            train,
            dev,
            output,
            extra=extra or (),
            start_from=start_from,
            preset=preset,
            cell=cell,
            minutes=minutes,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            augment=augment,
            consistency=consistency,
            lm=lm,
            device=device,
            devices=devices,
            nodes=nodes,
            seed=seed,
            on_progress=lambda done, status: bar.update(row, completed=done, description=status),
        )
    if is_first_process():
        logging.getLogger(__name__).info("the best model, at %.2f%% dev CER, is in %s", run.best, output)
