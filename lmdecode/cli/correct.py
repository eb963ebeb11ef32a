"""`lmdecode correct`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def correct_command(
    corrections: Annotated[Path, Argument(help="The corrections.jsonl that a report of `explain` saved.")],
    files: Annotated[
        list[Path] | None,
        Argument(help="ALTO, PAGE, SRT or WebVTT files, or folders.  [default: the XML that was explained]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A file or folder for corrected copies.  [default: in place, keeping NAME.orig]",
        ),
    ] = None,
) -> None:
    """Write a proofreader's corrections into pages or subtitles."""
    from lmdecode.collection.corrections.correcting import correct

    for path in correct(corrections, files or (), output=output):
        print(path)
