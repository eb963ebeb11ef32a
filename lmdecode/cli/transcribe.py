"""`lmdecode transcribe`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from lmdecode.cli.options import with_option_groups
from lmdecode.errors import InputError
from lmdecode.transcription.options import DecodingOptions, ModelOptions, OutputOptions, RunOptions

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
        list[Path],
        Argument(help="Recordings, images, PDF, ALTO or PAGE; folders or manifests of those; - for stdin."),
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
    sample_rate: Annotated[
        int | None, Option(help="Standard input holds bare 16-bit mono samples at this rate.", metavar="HZ")
    ] = None,
) -> None:
    """Transcribe speech, handwriting or print."""
    if Path("-") in inputs:
        from lmdecode.transcription.listening import listen

        if len(inputs) > 1 or emissions or ray or output.resume:
            raise InputError(
                "standard input is read alone: with no other input, --emissions, --ray or --resume"
            )
        return listen(sys.stdin.buffer, sample_rate, model, output, decoding, run)
    if sample_rate is not None:
        raise InputError("--sample-rate is for bare samples on standard input (-); a file states its own")
    from lmdecode.transcription.transcribing import transcribe

    transcribe(inputs, model, output, decoding, run, emissions, ray)


transcribe_command.cls = _OptionalAddress  # type: ignore[attr-defined]
