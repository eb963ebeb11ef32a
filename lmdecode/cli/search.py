"""`lmdecode search`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lmdecode.cli.options import DECODING, EMISSIONS, RUN, with_flags
from lmdecode.errors import InputError
from lmdecode.storage.files import read_lines, write_text

if TYPE_CHECKING:
    from lmdecode.collection.search.searching import Answer

_PAGE_SUFFIXES = (".html", ".htm")
_FORMATS = ("text", "jsonl")

logger = logging.getLogger(__name__)


@with_flags(EMISSIONS, {name: DECODING[name] for name in ("blank", "direction")}, {"threads": RUN["threads"]})
def search_command(
    source: Annotated[
        Path, Argument(help="A collection, a folder of them, or anything that `decode` takes.")
    ],
    query: Annotated[
        list[str] | None, Argument(help="Words, quoted phrases, or the start of a word followed by *.")
    ] = None,
    queries: Annotated[Path | None, Option(help="A file of queries, one a line.", metavar="FILE")] = None,
    top: Annotated[int, Option(help="The most hits for each query.", metavar="N", min=1)] = 100,
    min_probability: Annotated[
        float, Option(help="Leave out the hits that are less likely.", metavar="P")
    ] = 0.3,
    format: Annotated[str | None, Option(help="text or jsonl.  [default: by the output's suffix]")] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A page with each hit cut out or playable, or a text or JSONL file.",
            metavar="hits.html",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Find words in a collection, even where they were misread."""
    from rich.console import Console

    from lmdecode.collection.search.hits import json_line
    from lmdecode.report.hits.terminal import answer_text
    from lmdecode.transcription.searching import source_answers

    suffix = output.suffix.lower() if output else ""
    format = (format or ("jsonl" if suffix == ".jsonl" else "text")).lower()
    if format not in _FORMATS:
        raise InputError(
            f"--format {format}: hits are written as text or jsonl; for a page, pass -o hits.html"
        )
    if output and (output.is_dir() or suffix not in (*_PAGE_SUFFIXES, ".jsonl", ".txt")):
        raise InputError(f"{output}: hits go into one file; give a name that ends in .html, .jsonl or .txt")
    listed = [line.strip() for line in read_lines(queries) if line.strip()] if queries else []
    asked = [*(query or []), *listed]
    if queries and not asked:
        raise InputError(f"{queries}: is empty; give a word or a phrase on each line")

    def shown(answer: "Answer") -> Any:
        text = answer_text(answer, named=source.is_dir())
        return "".join(map(json_line, answer.hits)) if format == "jsonl" else text

    kept = []
    console = Console(soft_wrap=True)
    for answer in source_answers(source, asked, top=top, min_probability=min_probability, **options):
        _advise(answer)
        if output:
            kept.append(answer)
        if not output or suffix in _PAGE_SUFFIXES:
            sys.stdout.write(shown(answer)) if format == "jsonl" else console.print(shown(answer), end="")
    if output and suffix in _PAGE_SUFFIXES:
        from lmdecode.report.hits.page import render_hits

        write_text(output, render_hits(source.name, kept, named=source.is_dir()))
        logger.info("wrote %s; open it in a browser to see or hear the hits", output)
    elif output:
        write_text(output, "".join(str(shown(answer)) for answer in kept))


def _advise(answer: "Answer") -> None:
    if answer.has_more:
        logger.info("%r has more than %d hits; raise --top to see the others", answer.query, len(answer.hits))
    elif not answer.hits and answer.next_probability >= 0.01:
        least = int(100 * answer.next_probability) / 100
        logger.info("%r has no likely hit; --min-probability %g shows its best match", answer.query, least)
