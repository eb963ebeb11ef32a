"""`lmdecode decode`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from lmdecode.cli.options import DECODING, EMISSIONS, RUN, FormatFlag, OutputFlag, ResumeFlag, with_flags


@with_flags(EMISSIONS, DECODING, RUN)
def decode_command(
    inputs: Annotated[
        list[Path],
        Argument(
            help="A collection, .npy, .npz, Kaldi .ark, or what --emissions saved; folders or manifests."
        ),
    ],
    output: OutputFlag = None,
    format: FormatFlag = None,
    resume: ResumeFlag = False,
    **options: Any,
) -> None:
    """Decode the saved emissions of any CTC model, or those of a collection."""
    from lmdecode.transcription.inputs import saved_inputs
    from lmdecode.transcription.options import DecodeOptions, checked
    from lmdecode.transcription.runs import run

    for _ in run(inputs, saved_inputs(inputs, checked(options, DecodeOptions)), output, format, resume):
        pass
