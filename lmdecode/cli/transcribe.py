"""`lmdecode transcribe`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from lmdecode.cli.options import DECODING, MODEL, RUN, FormatFlag, OutputFlag, ResumeFlag, with_flags
from lmdecode.errors import InputError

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


@with_flags(MODEL, DECODING, RUN)
def transcribe_command(
    inputs: Annotated[
        list[Path],
        Argument(help="Recordings, images, PDF, ALTO or PAGE; folders or manifests of those; - for stdin."),
    ],
    output: OutputFlag = None,
    format: FormatFlag = None,
    resume: ResumeFlag = False,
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
    **options: Any,
) -> None:
    """Transcribe speech, handwriting or print."""
    from lmdecode.transcription.options import TranscribeOptions, checked

    given = checked(options, TranscribeOptions)
    if Path("-") in inputs:
        from lmdecode.cli.listening import listen

        if len(inputs) > 1 or emissions or ray or resume:
            raise InputError(
                "standard input is read alone: with no other input, --emissions, --ray or --resume"
            )
        return listen(sys.stdin.buffer, sample_rate, output, format, given)
    if sample_rate is not None:
        raise InputError("--sample-rate is for bare samples on standard input (-); a file states its own")
    from lmdecode.decoding.engine import available_threads
    from lmdecode.transcription.inputs import media_inputs
    from lmdecode.transcription.runs import run

    found = media_inputs(inputs, given, output)
    if found.modality == "image" and "lm" not in given and given.get("segmenter") != "kraken":
        # These networks are too small to gain from every core, and the others decode meanwhile.
        os.environ.setdefault("OMP_NUM_THREADS", str(max(available_threads() // 2, 1)))
    for _ in run(inputs, found, output, format, resume, emissions, ray):
        pass


transcribe_command.cls = _OptionalAddress  # type: ignore[attr-defined]
