"""Progress bars, which go to stderr so that stdout holds only results, and lists for notices."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bar() -> "Progress":
    """A progress display that stays silent unless stderr is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    return Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )


def some(ids: list[str], shown: int = 5) -> str:
    """A count of ids, and the first few."""
    count = f"{len(ids)} id{'s' * (len(ids) != 1)}"
    return f"{count} ({', '.join(ids[:shown])}{', ...' * (len(ids) > shown)})"
