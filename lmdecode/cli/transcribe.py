"""`lmdecode transcribe`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from lmdecode.cli.options import DecodingOptions, ModelOptions, OutputOptions, RunOptions, with_option_groups

_ADDRESS = re.compile(r"auto|local|ray://.+|(\[[\w:]+\]|[\w.-]+):\d+")


class _OptionalAddress(TyperCommand):
    """Lets `--ray` go without its value, which typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        default = os.environ.get("RAY_ADDRESS") or "local"
        filled = [
            f"--ray={default}" if word == "--ray" and not _ADDRESS.fullmatch(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, filled)


@with_option_groups
def transcribe_command(
    inputs: Annotated[
        list[Path], Argument(help="Audio, line images, ALTO or PAGE files; folders or manifests of those.")
    ],
    model: ModelOptions,
    output: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    emissions: Annotated[
        Path | None, Option(help="Also save the emissions here, for `decode` and `tune`.", metavar="DIR")
    ] = None,
    ray: Annotated[
        str | None,
        Option(
            help="Run on Ray: on this machine, or on the cluster at auto or HOST:PORT.", metavar="[ADDRESS]"
        ),
    ] = None,
) -> None:
    """Transcribe speech or handwriting."""
    from lmdecode.pipeline.transcribing import transcribe

    transcribe(inputs, model, output, decoding, run, emissions, ray)


transcribe_command.cls = _OptionalAddress  # type: ignore[attr-defined]
