"""`lmdecode search`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lmdecode.cli.options import DECODING, EMISSIONS, RUN, with_flags
from lmdecode.errors import InputError
from lmdecode.storage.files import read_lines, reading, write_text

if TYPE_CHECKING:
    from lmdecode.collection.search.searching import Answer

# What a file of hits has within its first bytes, by its suffix.
_MARKS = {".html": b"<title>Search of ", ".htm": b"<title>Search of ", ".jsonl": b'{"query": '}
_MARK_BYTES = 1000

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
    ] = 0.5,
    format: Annotated[str, Option(help="How hits are printed: text or jsonl.")] = "text",
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Also write a page with each hit cut out or playable, or a .jsonl file.",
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

    if format.lower() not in ("text", "jsonl"):
        raise InputError(
            f"--format {format}: hits are printed as text or jsonl; for a page, pass -o hits.html"
        )
    if output:
        _check_output(output)
    asked = [*(query or []), *(filter(None, map(str.strip, read_lines(queries))) if queries else [])]
    if queries and not asked:
        raise InputError(f"{queries}: is empty; give a word or a phrase on each line")

    kept = []
    console = Console(soft_wrap=True)
    for answer in source_answers(source, asked, top=top, min_probability=min_probability, **options):
        if format.lower() == "jsonl":
            sys.stdout.writelines(map(json_line, answer.hits))
        else:
            console.print(answer_text(answer, named=source.is_dir()), end="")
        _advise(answer)
        if output:
            kept.append(answer)
    if output and output.suffix.lower() == ".jsonl":
        write_text(output, "".join(json_line(hit) for answer in kept for hit in answer.hits))
    elif output:
        from lmdecode.report.hits.page import render_hits

        write_text(output, render_hits(source.resolve().name, kept, named=source.is_dir()))
        logger.info("wrote %s; open it in a browser to see or hear the hits", output)


def _check_output(output: Path) -> None:
    """Only the hits of an earlier search are replaced."""
    if output.is_dir() or (mark := _MARKS.get(output.suffix.lower())) is None:
        raise InputError(f"{output}: hits go into one file; give a name that ends in .html or .jsonl")
    if output.is_file():
        with reading(output), output.open("rb") as file:
            if (start := file.read(_MARK_BYTES)) and mark not in start:
                raise InputError(
                    f"{output}: holds something other than hits; give another name, or remove it"
                )


def _advise(answer: "Answer") -> None:
    if answer.has_more:
        logger.info("%r has more than %d hits; raise --top to see the others", answer.query, len(answer.hits))
    elif not answer.hits and answer.next_probability >= 0.01:
        least = int(100 * answer.next_probability) / 100
        logger.info("%r has no likely hit; --min-probability %g shows its best match", answer.query, least)
