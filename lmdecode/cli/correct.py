"""`lmdecode correct`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.errors import InputError


def correct_command(
    corrections: Annotated[Path, Argument(help="The corrections.jsonl that a report of `explain` saved.")],
    files: Annotated[
        list[Path] | None,
        Argument(
            help="A collection; ALTO, PAGE, SRT or WebVTT files; or folders.  "
            "[default: the collection or the XML that was explained]"
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A file or folder for corrected copies.  [default: in place, keeping NAME.orig]",
        ),
    ] = None,
    accept_all: Annotated[
        bool,
        Option("--accept", help="Give only ALTO or PAGE files, and mark all their text as checked by you."),
    ] = False,
) -> None:
    """Write a proofreader's corrections into a collection, pages or subtitles."""
    from lmdecode.collection.corrections.correcting import accept, correct

    if accept_all and output:
        raise InputError("--accept changes the files in place; leave out --output")
    written = (
        accept([corrections, *(files or ())])
        if accept_all
        else correct(corrections, files or (), output=output)
    )
    for path in written:
        print(path)
