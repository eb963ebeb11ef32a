"""Manifests: tables that list inputs, their ids and their texts, as TSV, CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

from lmdecode.datasets.named_lines import with_place
from lmdecode.datasets.shared_paths import found_files
from lmdecode.errors import InputError
from lmdecode.records import Item
from lmdecode.storage.files import StrPath, plain_suffix, read_lines

CORRECTIONS_FORMAT = "lmdecode-corrections"
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
MANIFEST_SUFFIXES = {".tsv", ".csv", ".txt", *_JSON_SUFFIXES}

# Our name of each column, then what NeMo, Common Voice and Hugging Face data sets call it.
_COLUMNS = {
    "path": ("path", "audio_filepath", "file_name", "filename", "file"),
    "id": ("id", "utterance_id", "utt_id"),
    "text": ("text", "sentence", "transcript", "transcription"),
}
_HEADER_WITHIN = 20  # lines
# What a spreadsheet makes of a text with quotation marks. Nobody writes a text like that.
_SPREADSHEET_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)+"')
_QUOTED = re.compile(r'"[^"]*"')
_OPENS_QUOTE, _CLOSES_QUOTE = re.compile(r'\t"(?:[^"\t]|"")*+$'), re.compile(r'(?:[^"]|"")*+"')
# A spreadsheet takes these for a formula or an opening quote, unless an apostrophe comes first. A text that
# has apostrophes there already gets one more, so that taking one off always gives the text back.
_NOT_PLAIN_TEXT = re.compile(r"""'*\s*[-=+@"]""")

Columns = Mapping[str, tuple[str, ...]]
Row = tuple[int, dict[str, Any]]
"""A line number and the cells by column name."""


class NoHeaderError(InputError):
    """The file has no row that names a manifest's columns."""


def read_manifest(path: StrPath) -> list[Item]:
    """The rows of a manifest. Paths are relative to it; a missing id is the path without its suffix."""
    suffix = plain_suffix(path)
    # In a file of plain lines, a lone word such as "text" or "file" is no header.
    needed = 1 if suffix in (".tsv", ".csv") else 2
    rows = _json_rows(path) if suffix in _JSON_SUFFIXES else table_rows(path, _COLUMNS, needed=needed)
    items = [_item(Path(path), index, *row) for index, row in enumerate(rows, 1)]
    if suffix not in _JSON_SUFFIXES:
        items = from_cells(items, tsv=suffix == ".tsv")
    # A proofreader's file of corrections also holds lines that are still in work.
    return [item for item in items if item.extra.get("accepted") is not False]


def as_cell(text: str) -> str:
    """`text` as a cell of a TSV, which a spreadsheet keeps as text: "=1+1" gives "'=1+1"."""
    line = " ".join(text.replace("\t", " ").splitlines())
    return "'" + line if _NOT_PLAIN_TEXT.match(line) else line


def from_cells(items: list[Item], *, tsv: bool) -> list[Item]:
    """The rows of a table without what `as_cell`, or a spreadsheet that saved a `tsv`, put on their cells."""

    def bare(cell: str) -> str:
        return cell.removeprefix("'") if _NOT_PLAIN_TEXT.match(cell) else cell

    return [
        replace(item, id=bare(item.id), text=item.text and bare(item.text))
        for item in (_unquoted(items) if tsv else items)
    ]


def _unquoted(items: list[Item]) -> list[Item]:
    """Without the quotation marks that a spreadsheet puts around each cell of a TSV that holds a comma."""
    texts = [item.text or "" for item in items]
    if not all(("," in text) == bool(_QUOTED.fullmatch(text)) for text in texts if '"' not in text[1:-1]):
        return items
    return [
        replace(item, text=text[1:-1]) if _QUOTED.fullmatch(text) else item
        for item, text in zip(items, texts, strict=True)
    ]


def by_id(items: Iterable[Item], source: StrPath) -> dict[str, Item]:
    """The items by id, which must not repeat."""
    found: dict[str, Item] = {}
    for item in items:
        if found.setdefault(item.id, item) is not item:
            raise InputError(f"{source}: the id {item.id!r} occurs twice; give every row its own id")
    return found


def _item(manifest: Path, index: int, line: int, cells: dict[str, Any]) -> Item:
    def take(column: str) -> str | None:
        name = next((name for name in _COLUMNS[column] if name in cells), None)
        value = None if name is None else cells.pop(name)
        if isinstance(value, list | dict | bool):
            raise InputError(f"{manifest}: line {line}: {name!r} must be a string, not {value!r:.40}")
        return None if value is None else str(value).strip()

    key, written, text = take("id"), take("path"), take("text")
    if key is None and written is None and text is None:
        raise InputError(f"{manifest}: line {line} has none of the keys id, path and text")
    if not written:
        return Item(key or str(index), None, text, cells, numbered=not key)
    default, path = listed_file(manifest, written)
    if cells.get("format") == CORRECTIONS_FORMAT:  # a browser saves those wherever it likes
        path = next(iter(found_files(written, manifest)), path)
    return with_place(Item(key or default, path, text, cells), f"{manifest}: line {line}")


def listed_file(listing: Path, written: str) -> tuple[str, Path]:
    """The id and the place of a path that a file lists."""
    written = written.replace("\\", "/")
    key = written.removesuffix(PurePosixPath(written).suffix).removeprefix("./")
    return key, Path(written).expanduser() if written.startswith("~/") else listing.parent / written


def _column_name(cell: str) -> str:
    return "_".join(cell.strip().lower().replace("-", " ").split())


def _json_rows(path: StrPath) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{path}: line {number} is not a JSON object; JSON Lines has one whole object a line"
            )
        yield number, {_column_name(key): value for key, value in record.items()}


def _find_header(
    path: StrPath, lines: list[str], columns: Columns, needed: int
) -> tuple[int, str, list[str]]:
    """The index, separator and column names of the row that names the most columns that we know."""
    best, most = None, 0
    for index, line in enumerate(lines):
        for separator in "\t,;|":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            known = sum(any(name in names for name in spellings) for spellings in columns.values())
            if known > most:
                best, most = (index, separator, names), known
    if best is None or (most < needed and (best[2] != ["path"] or "path" not in columns)):
        raise NoHeaderError(
            f"{path}: no header row; the first row must name the columns ({', '.join(columns)}), "
            "separated by tabs or commas"
        )
    index, separator, names = best
    if repeated := [name for name in columns if names.count(name) > 1]:
        raise InputError(f"{path}: line {index + 1} has two columns named {repeated[0]!r}; keep one")
    if len(names) == 1 and plain_suffix(path) == ".csv":
        separator = ","
    return index, separator, names


def table_rows(path: StrPath, columns: Columns, *, needed: int) -> Iterator[Row]:
    """The rows of a table whose header names at least `needed` of `columns`."""
    lines = read_lines(path)
    head = list(islice(lines, _HEADER_WITHIN))
    index, separator, names = _find_header(path, head, columns, needed)
    # A table copied from a Markdown page ends in a fence.
    body = (line if line.strip() != "```" else "" for line in chain(head[index + 1 :], lines))
    # A TSV has no quoting, since a text may begin with a quotation mark; a quoted header says otherwise.
    quoted = separator != "\t" or head[index].lstrip().startswith('"')
    rows = _quoted_cells(path, body, separator, index + 2) if quoted else _tab_cells(body, index + 2)
    for number, cells in rows:
        if not any(cell.strip() for cell in cells) or [_column_name(cell) for cell in cells] == names:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            fix = "put quotation marks around a text that holds" if quoted else "a text cannot hold"
            raise InputError(
                f"{path}: line {number} has {len(cells)} cells but the header has {len(names)}; "
                f"{fix} {separator!r}"
            )
        if len(cells) == 1 and len([name for name in names if name]) > 2:
            raise InputError(
                f"{path}: line {number} has 1 cell but the header has {len(names)}; "
                f"separate its cells with {separator!r}, or remove the line"
            )
        padded = cells + [""] * (len(names) - len(cells))
        yield number, {name: cell for name, cell in zip(names, padded, strict=False) if name}


def _tab_cells(lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
    def plain(cell: str) -> str:
        return cell[1:-1].replace('""', '"') if _SPREADSHEET_QUOTED.fullmatch(cell) else cell

    return ((number, list(map(plain, line.split("\t")))) for number, line in _unbroken(lines, first))


def _unbroken(lines: Iterable[str], first: int) -> Iterator[tuple[int, str]]:
    """The numbered rows of a TSV. A last cell that a spreadsheet quoted for its line breaks is rejoined."""
    held: list[tuple[int, str]] = []
    for number, line in enumerate(lines, first):
        if held and "\t" in line:
            yield from held
            held = []
        if held or _OPENS_QUOTE.search(line):
            held.append((number, line))
        else:
            yield number, line
        if len(held) > 1 and _CLOSES_QUOTE.fullmatch(line):
            cells, _, quoted = " ".join(part for _, part in held).rpartition("\t")
            yield held[0][0], cells + "\t" + quoted[1:-1].replace('""', '"')
            held = []
    yield from held


def _quoted_cells(
    path: StrPath, lines: Iterable[str], separator: str, first: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}: line {number}: {error}; in a CSV, a text with a quotation mark is quoted and the mark "
            "doubled; or save it as TSV, which has no quoting"
        ) from error
