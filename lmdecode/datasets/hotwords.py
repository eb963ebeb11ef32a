"""Lists of words and phrases to favour."""

import math
import re
import warnings

from lmdecode.datasets.manifest import NoHeaderError, table_rows
from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, plain_suffix, read_lines, refuse_pipe

_COLUMNS = {
    "phrase": ("phrase", "hotword", "hotwords", "word", "term", "keyword", "text"),
    "weight": ("weight", "boost", "score"),
}
_ONE_COLUMN = {"phrase": ("phrase", "phrases", "hotword", "hotwords", "keyword", "keywords")}
# A space alone does not set off a weight, since "apollo 13" is a phrase.
_WEIGHTED = re.compile(
    r'(.+?)\s*(?:\t|[;=]|[,:](?<!\d[,:])|[,:]\s)\s*"?([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?)"?'
)
# After a comma or colon, these are years, postcodes and the like.
_NO_WEIGHT = re.compile(r'[^\t]*(?:[,:]\s+[0-9]{4,}|[^"][,:](?:1[89]|20)[0-9]{2})')
_AFTER_A_COMMA = re.compile(r"(.+),([0-9]{1,2}(?:\.[0-9]+)?)")
_COMMENT = re.compile(r"#(?:#*\s.*)?|```\w*|~~~\w*")
_TOTALS = ("total", "totals", "sum", "grand total", "subtotal")
_MAX_LINE = 1000  # characters

_Entry = tuple[int, str, str]
"""A line number, a phrase, and its weight as it is written."""


def read_hotwords(path: StrPath) -> dict[str, float | None]:
    """A phrase a line, with its weight if it has its own; or a table with the columns phrase and weight."""
    refuse_pipe(path)
    try:
        entries = _table_entries(path)
    except NoHeaderError:
        entries = _untitled(path, _line_entries(path))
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
    if len(hotwords) > 2 and _is_total(hotwords):
        warnings.warn(f"{path}: its last row, {hotwords.popitem()[0]!r}, is taken for a sum", stacklevel=2)
    if not hotwords:
        warnings.warn(f"{path}: holds no hotwords", stacklevel=2)
    return hotwords


def _is_total(hotwords: dict[str, float | None]) -> bool:
    """Whether the last entry is a spreadsheet's sum of the weights above it."""
    *weights, last = hotwords.values()
    total = sum(filter(None, weights))
    named = next(reversed(hotwords)).lower().rstrip(":") in _TOTALS
    return (
        named and bool(total) and (math.isclose(last, total, abs_tol=0.01) if last else None not in weights)
    )


def _table_entries(path: StrPath) -> list[_Entry]:
    try:
        rows = list(table_rows(path, _COLUMNS, needed=2))
    except NoHeaderError:
        if plain_suffix(path) not in (".csv", ".tsv"):
            raise
        rows = list(table_rows(path, _ONE_COLUMN, needed=1))
    entries = []
    for number, cells in rows:
        phrase, weight = (
            next((cells[name] for name in names if name in cells), "")
            for names in (_COLUMNS["phrase"] + _ONE_COLUMN["phrase"], _COLUMNS["weight"])
        )
        # Markdown has a row of dashes under a table's header.
        ruled = re.fullmatch(r"\s*:?-{2,}:?\s*", weight)
        if (phrase + weight).strip() and not ruled and not _COMMENT.fullmatch(phrase.strip()):
            entries.append((number, phrase, weight))
    return entries


def _line_entries(path: StrPath) -> list[_Entry]:
    lines = {}
    for number, raw in enumerate(read_lines(path), 1):
        line = raw.strip().rstrip(",;\t ")
        if len(line) > _MAX_LINE:
            raise InputError(
                f"{path}: line {number} has over {_MAX_LINE} characters; write one phrase a line"
            )
        if line and not _COMMENT.fullmatch(line):
            lines[number] = line
    # "apollo 13,2" has a weight only if the other lines show that a comma sets one off.
    commas = sum(
        bool(_WEIGHTED.fullmatch(line) and _AFTER_A_COMMA.fullmatch(line)) for line in lines.values()
    )
    entries = []
    for number, line in lines.items():
        match = _WEIGHTED.fullmatch(line) or (2 * commas >= len(lines) and _AFTER_A_COMMA.fullmatch(line))
        if match and _NO_WEIGHT.fullmatch(line) and not match[1].endswith('"'):
            match = None
            warnings.warn(
                f"{path}: line {number}: {line!r} is read as one phrase; to give so large a weight, put a "
                "tab before it",
                stacklevel=3,
            )
        phrase, weight = match.groups() if match else (line, "")
        quoted = len(phrase) > 2 and phrase[0] == phrase[-1] == '"'
        entries.append((number, phrase[1:-1] if quoted else phrase, weight))
    return entries


def _untitled(path: StrPath, entries: list[_Entry]) -> list[_Entry]:
    """Without a first line that stands apart from the others, and is the only one with no weight."""
    if len(entries) > 2 and entries[1][0] > entries[0][0] + 1:
        title, *rest = entries
        if not title[2] and all(weight for _, _, weight in rest):
            warnings.warn(f"{path}: its first line, {title[1]!r}, is taken for a title", stacklevel=3)
            return rest
    return entries
