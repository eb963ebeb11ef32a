"""`lmdecode synth`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.progress import progress_bar


def synth_command(
    text: Annotated[list[Path], Argument(help="UTF-8 text files, plain or compressed.")],
    font: Annotated[list[Path], Option(help="A .ttf or .otf file, or a folder of them. Repeat for more.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the images and their manifest.")],
    lines: Annotated[int, Option(help="How many lines to draw.")] = 10_000,
    seed: Annotated[int, Option(help="The same seed draws the same lines.")] = 0,
) -> None:
    """Draw lines of text in handwriting fonts, for `lmdecode train --extra`."""
    from lmdecode.training.recognizer.synthesis import synthesize

    with progress_bar() as bar:
        row = bar.add_task("reading the text", total=1)
        manifest = synthesize(
            text,
            font,
            output,
            lines=lines,
            seed=seed,
            on_progress=lambda done, status: bar.update(row, completed=done, description=status),
        )
    logging.getLogger(__name__).info("drew %d lines; train with --extra %s", lines, manifest)
