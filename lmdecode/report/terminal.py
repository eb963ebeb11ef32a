"""Explanations as aligned, coloured text."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from lmdecode.report.analysis import Explanation, Margins
from lmdecode.report.findings import Findings
from lmdecode.report.summary import ADVICE, MEANINGS, STATISTICS_NOTE, Summary
from lmdecode.text.differences import Cell

DOUBTFUL = 0.7
_STYLES = {"": "", "wrong": "red", "fixed": "green", "changed": "cyan", "broken": "red"}
_NOTHING = "·"
_INDENT = 13
_LISTED = 8
_SCREENFUL = 3  # items
# A terminal would obey these.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub("\ufffd", text), style)


def print_report(
    console: Console, findings: Findings, summary: Summary, items: Sequence[Explanation], statistics: bool
) -> None:
    _print_findings(console, findings)
    if statistics:
        console.print()
        print_summary(console, summary)
    elif summary.scored:
        console.print(_text("--statistics adds intervals, tests, and the causes of the errors.", "dim"))
    if items:
        _print_legend(console, summary)
    for item in items:
        print_item(console, item, summary.stages)
    # By now the top has scrolled away.
    if len(items) > _SCREENFUL:
        console.print(_text(f"{findings.headline} To proofread in a browser, add -o report.html."))


def _print_findings(console: Console, findings: Findings) -> None:
    lines = [_text(findings.headline, "bold"), _text(findings.background), Text()]
    width = max(cell_len(step.name) for step in findings.steps) + 2
    for step in findings.steps:
        name = _text(f"  {step.name}" + " " * (width - cell_len(step.name)))
        lines.append(Text.assemble(name, _text(step.figure, "bold"), _text(f" {step.detail}".rstrip())))
        lines.append(_text(f"    {step.kind}", "dim"))
    lines += [Text(), _text(findings.caveat)] * bool(findings.caveat)
    if findings.examples:
        lines += [Text(), _text(f"{findings.examples_title}:")]
    for example in findings.examples:
        left, right = _text(f"  {example.left}".rstrip(" ") or " "), _text(f" {example.right}".rstrip())
        change = (" [", _text(example.before, "red"), " → ", _text(example.after, "green"), "]")
        lines.append(Text.assemble(left, *change, right, _text(f"  (by {example.by})", "dim")))
    console.print(Text("\n").join([*lines, Text(), _text(findings.outlook)]))


def _print_legend(console: Console, summary: Summary) -> None:
    """What `print_item` shows."""
    meanings = {
        "greedy": "the recogniser alone",
        "n-gram": "with the n-gram LMs",
        "fused": "with all the LMs",
        "search": "after comparing whole readings",
    }
    rows = "; ".join(f"{stage} is {meanings[stage]}" for stage in summary.stages if stage in meanings)
    legend = (
        f"Line by line: {rows}{'; reference is the right text' * bool(summary.scored)}. "
        "The numbers after a change are votes for (+) and against (-) it. "
        "A doubtful word has its chance of being right."
    )
    console.print(Text("\n").join([Text(), _text(legend, "dim"), Text()]))


def print_item(console: Console, item: Explanation, stages: Sequence[str]) -> None:
    lines = [_text(item.utterance.id, "bold"), *_alignment(console, item, stages)]
    for name, text in item.utterance.readings.items():
        lines.append(
            Text.assemble(("  alone".ljust(_INDENT), "dim"), _text(text), _text(f"  ({name})", "dim"))
        )
    for change in item.changes:
        line = Text(f"  {change.verdict}".ljust(_INDENT), _STYLES[change.verdict])
        moved = _text(f"{change.before or _NOTHING} → {change.after or _NOTHING}")
        lines.append(Text.assemble(line, moved, _margins(change.margins)))
    doubts = [
        f"{word.text} {word.confidence:.0%}"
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
    """The statistics."""
    lines = []
    for metric, rates in summary.rates.items():
        lines.append(MEANINGS[metric])
        for rate in rates:
            low, high = rate.interval
            figures = f"{metric.upper()} {rate.value:7.2%}  ({low:.2%} to {high:.2%})  {rate.significance}"
            lines.append(f"{rate.stage:<8}{figures}".rstrip())
    if summary.scored:
        lines += [STATISTICS_NOTE, f"word errors fixed: {summary.fixed:,}; made: {summary.broken:,}"]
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
