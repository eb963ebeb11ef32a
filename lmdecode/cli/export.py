"""`lmdecode export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from lmdecode.cli.options import FormatFlag, OutputFlag


def export_command(
    sources: Annotated[
        list[Path], Argument(help="A collection; or ALTO or PAGE files, or folders of those.")
    ],
    output: OutputFlag = None,
    format: FormatFlag = None,
) -> None:
    """Write a collection in any format, with its corrections. No recogniser runs."""
    from lmdecode.collection.exporting import export

    export(sources, output, format)
