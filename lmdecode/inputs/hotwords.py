"""Lists of words and phrases to favour."""

import math
import re
import warnings
from collections.abc import Iterator

from lmdecode.errors import InputError
from lmdecode.inputs.manifest import NoHeaderError, table_rows
from lmdecode.storage.files import StrPath, read_lines

_COLUMNS = {
    "phrase": ("phrase", "hotword", "hotwords", "word", "term", "keyword", "text"),
    "weight": ("weight", "boost", "score"),
}
# A space alone does not set off a weight, since "apollo 13" is a phrase.
_WEIGHTED = re.compile(
    r'(.+?)\s*(?:\t|[;=]|[,:](?<!\d[,:])|[,:]\s)\s*"?([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?)"?'
)
_MAX_LINE = 1000  # characters

_Entry = tuple[int, str, str]
"""A line number, a phrase, and its weight as it is written."""


def read_hotwords(path: StrPath) -> dict[str, float | None]:
    """A phrase a line, with its weight if it has its own; or a table with the columns phrase and weight."""
    try:
        entries = list(_table_entries(path))
    except NoHeaderError:
        entries = list(_line_entries(path))
    hotwords: dict[str, float | None] = {}
    for number, phrase, written in entries:
        try:
            weight = float(written.replace(",", ".")) if written.strip() else None
            if "\t" in phrase or not phrase.strip() or not math.isfinite(weight or 0):
                raise ValueError
        except ValueError as error:
            raise InputError(
                f"{path}: line {number}: expected a phrase, or a phrase and a number as its weight"
            ) from error
        hotwords[" ".join(phrase.split())] = weight
    if not hotwords:
        warnings.warn(f"{path}: holds no hotwords", stacklevel=2)
    return hotwords


def _table_entries(path: StrPath) -> Iterator[_Entry]:
    for number, cells in table_rows(path, _COLUMNS, needed=2):
        phrase, weight = (next(cells[name] for name in names if name in cells) for names in _COLUMNS.values())
        yield number, phrase, weight


def _line_entries(path: StrPath) -> Iterator[_Entry]:
    for number, raw in enumerate(read_lines(path), 1):
        line = raw.strip().rstrip(",;\t ")
        if len(line) > _MAX_LINE:
            raise InputError(
                f"{path}: line {number} has over {_MAX_LINE} characters; write one phrase a line"
            )
        if line and not line.startswith("# "):
            match = _WEIGHTED.fullmatch(line)
            phrase, weight = match.groups() if match else (line, "")
            quoted = len(phrase) > 2 and phrase[0] == phrase[-1] == '"'
            yield number, phrase[1:-1] if quoted else phrase, weight
