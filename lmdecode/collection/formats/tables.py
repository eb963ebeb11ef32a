"""Results as plain lines, and as rows of an id and a text."""

from lmdecode.collection.results import Result
from lmdecode.datasets.manifest import as_cell


def one_line(text: str) -> str:
    """`text` as a cell of a table without quoting."""
    return " ".join(text.replace("\t", " ").splitlines())


def plain(result: Result) -> str:
    return "".join(
        f"{result.speaker(segment)}{one_line(segment.transcript.text)}\n" for segment in result.shown
    )


def rows(result: Result) -> str:
    return "".join(f"{as_cell(segment.id)}\t{as_cell(segment.transcript.text)}\n" for segment in result.shown)
