"""`lmdecode explain`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lmdecode.cli.options import DECODING, EMISSIONS, MODEL, RUN, with_flags


@with_flags(MODEL, EMISSIONS, DECODING, RUN)
def explain_command(
    inputs: Annotated[list[Path], Argument(help="Anything that `transcribe` or `decode` takes.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the page, and print only the findings.", metavar="FILE.html"),
    ] = None,
    references: Annotated[
        Path | None, Option(help="The right texts by id, if the inputs do not carry them.", metavar="FILE")
    ] = None,
    statistics: Annotated[
        bool, Option("--statistics", help="Also print intervals, tests, and the causes of the errors.")
    ] = False,
    **options: Any,
) -> None:
    """Show what the language models changed and why, or make a page to proofread in."""
    from rich.console import Console

    from lmdecode.report.explaining import explain
    from lmdecode.report.terminal import print_report

    report = explain(inputs, output=output, references=references, **options)
    print_report(Console(), report.findings, report.summary, () if output else report.items, statistics)
