"""`lmdecode decode`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from lmdecode.cli.options import with_option_groups
from lmdecode.transcription.options import DecodingOptions, EmissionsOptions, OutputOptions, RunOptions


@with_option_groups
def decode_command(
    inputs: Annotated[
        list[Path],
        Argument(help="Emissions: .npy, .npz, Kaldi .ark or what `transcribe` saved; folders or manifests."),
    ],
    emissions: EmissionsOptions,
    output: OutputOptions,
    decoding: DecodingOptions,
    run: RunOptions,
) -> None:
    """Decode the saved emissions of any CTC model."""
    from lmdecode.transcription.transcribing import decode

    decode(inputs, emissions, output, decoding, run)
