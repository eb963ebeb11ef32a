"""`lmdecode explain`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.cli.console import progress_bar
from lmdecode.cli.options import (
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    RunOptions,
    with_option_groups,
)
from lmdecode.errors import InputError

logger = logging.getLogger(__name__)


@with_option_groups
def explain_command(
    inputs: Annotated[list[Path], Argument(help="Anything that `transcribe` or `decode` takes.")],
    model: ModelOptions,
    emissions: EmissionsOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write a page, and print only the summary.", metavar="FILE.html"),
    ] = None,
    references: Annotated[
        Path | None, Option(help="The right texts by id, if the inputs do not carry them.", metavar="FILE")
    ] = None,
) -> None:
    """Show what the language models changed, why, and which words to proofread."""
    from rich.console import Console

    from lmdecode.pipeline.sources import Media, labelled_documents, open_source
    from lmdecode.report.analysis import Explainer, Explanation
    from lmdecode.report.media import loaders
    from lmdecode.report.page import render_page
    from lmdecode.report.summary import summarize
    from lmdecode.report.terminal import print_item, print_summary
    from lmdecode.storage.files import write_text

    if decoding.greedy:
        raise InputError("explain compares the greedy text with the search's; leave out --greedy")
    if output and (output.is_dir() or output.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{output}: the report is one HTML file; give a name such as report.html")
    source = open_source(inputs, model, emissions, run, decoding)
    explainer = Explainer(source.transcriber(decoding))
    documents = labelled_documents(source, references, required=False)
    items: list[Explanation] = []
    with progress_bar() as bar:
        row = bar.add_task("explaining", total=len(documents))
        for first in range(0, len(documents), run.batch_size):
            items += explainer(batch := documents[first : first + run.batch_size])
            bar.advance(row, len(batch))
    summary = summarize(explainer, items)

    console = Console()
    if output:
        title = inputs[0].resolve().name + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")
        media = loaders(source.items, documents) if isinstance(source, Media) else {}
        write_text(output, render_page(title, explainer, items, summary, media))
        logger.info("wrote %s", output)
    else:
        for item in items:
            print_item(console, item, summary.stages)
    print_summary(console, summary)
