"""Explanations as aligned, coloured text."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from lmdecode.report.analysis import Explanation, Margins
from lmdecode.report.differences import Cell
from lmdecode.report.summary import ADVICE, Summary

DOUBTFUL = 0.7
_STYLES = {"": "", "wrong": "red", "fixed": "green", "changed": "cyan", "broken": "red"}
_NOTHING = "·"
_INDENT = 13
_LISTED = 8
# A terminal would obey these.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub("\ufffd", text), style)


def print_item(console: Console, item: Explanation, stages: Sequence[str]) -> None:
    lines = [_text(item.utterance.id, "bold"), *_alignment(console, item, stages)]
    for change in item.changes:
        line = Text(f"  {change.verdict}".ljust(_INDENT), _STYLES[change.verdict])
        moved = _text(f"{change.before or _NOTHING} → {change.after or _NOTHING}")
        lines.append(Text.assemble(line, moved, _margins(change.margins)))
    doubts = [
        f"{word.text} {word.confidence:.2f}"
        + "".join(f" (or {a.text or _NOTHING})" for a in word.alternatives[:1])
        for word in item.result.words
        if word.confidence is not None and word.confidence < DOUBTFUL
    ]
    if doubts:
        lines.append(Text.assemble(("  doubtful".ljust(_INDENT), "yellow"), _text(", ".join(doubts))))
    console.print(Text("\n").join([*lines, Text()]), soft_wrap=True)


def _margins(margins: Margins | None) -> Text:
    parts = ", ".join(f"{name} {margin:+.1f}" for name, margin in (margins or {}).items())
    return _text(parts and f"  ({parts})", "dim")


def _alignment(console: Console, item: Explanation, stages: Sequence[str]) -> Iterator[Text]:
    """The rows, wrapped together so that their columns stay in line."""

    def shown(cell: Cell) -> Text:
        # Without colour, a star marks what is wrong.
        star = "*" if cell.mark == "wrong" and (console.no_color or not console.color_system) else ""
        return _text(star + (cell.text or _NOTHING), _STYLES[cell.mark])

    def block(columns: list[list[Text]]) -> Iterator[Text]:
        for row, name in enumerate([*stages, "reference"][: len(item.rows)]):
            label = Text(f"  {name}".ljust(_INDENT), "dim")
            line = Text.assemble(label, Text(" ").join(column[row] for column in columns))
            line.rstrip()
            yield line

    columns: list[list[Text]] = []
    used = _INDENT
    for cells in zip(*item.rows, strict=True):
        column = list(map(shown, cells))
        width = max(cell_len(text.plain) for text in column)
        for text in column:
            text.align("left", width)
        if columns and used + width > console.width:
            yield from block(columns)
            yield Text()
            columns, used = [], _INDENT
        columns.append(column)
        used += width + 1
    yield from block(columns)


def print_summary(console: Console, summary: Summary) -> None:
    lines = []
    for metric, rates in summary.rates.items():
        for rate in rates:
            low, high = rate.interval
            figures = f"{metric.upper()} {rate.value:7.2%}  ({low:.2%} to {high:.2%})  {rate.significance}"
            lines.append(f"{rate.stage:<8}{figures}".rstrip())
    if summary.scored:
        lines.append(f"word errors fixed: {summary.fixed:,}; made: {summary.broken:,}")
    else:
        lines.append(
            f"changes to the greedy text: {summary.changes:,}; --references FILE tells which are right"
        )
    lines += [f"{ADVICE[cause][0]}: {n:,}. {ADVICE[cause][1]}" for cause, n in summary.causes.items() if n]
    if summary.confusions:
        pairs = (f"{a or _NOTHING} as {b or _NOTHING} ({n})" for a, b, n in summary.confusions[:_LISTED])
        lines.append("Misread most often: " + ", ".join(pairs))
    if summary.additions:
        title = "Unknown to the LM" if summary.has_vocabulary else "Never read right"
        lines.append(f"{title}: " + ", ".join(word for word, _, _ in summary.additions[:_LISTED]))
    console.print(Text("\n").join(map(_text, lines)), soft_wrap=True)
