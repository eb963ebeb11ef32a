"""`lmdecode score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from lmdecode.text.scoring import Scores


def score_command(
    references: Annotated[
        Path, Argument(help="The right texts: a manifest, lines, pages, a folder or a collection.")
    ],
    hypotheses: Annotated[
        Path | None,
        Argument(
            help="The results to score, in any of those forms, or CTM.  [default: the collection's own]"
        ),
    ] = None,
    ignore_case: Annotated[bool, Option("--ignore-case", help="Compare without letter case.")] = False,
    ignore_punctuation: Annotated[
        bool, Option("--ignore-punctuation", help="Compare without punctuation.")
    ] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object, with rates as fractions.")
    ] = False,
    normalize: Annotated[
        str | None,
        Option(
            help="Compare as leaderboards do: without case, punctuation, or how numbers are written.",
            metavar="english",
        ),
    ] = None,
) -> None:
    """Count word and character errors."""
    from lmdecode.transcription.scoring import score_files

    scores = score_files(
        references,
        hypotheses,
        ignore_case=ignore_case,
        ignore_punctuation=ignore_punctuation,
        normalize=normalize,
    )
    print(json.dumps(_record(scores), ensure_ascii=False) if as_json else _table(scores))


def _record(scores: "Scores") -> dict[str, Any]:
    record: dict[str, Any] = {metric: score.edits.rate for metric, score in scores.by_metric.items()}
    for name, score in zip(("words", "characters"), scores.by_metric.values(), strict=True):
        record[name] = {**asdict(score.edits), "interval": score.interval}
    return record | {"utterances": scores.utterances, "missing": scores.missing, "extra": scores.extra}


def _table(scores: "Scores") -> str:
    rows = [f"{'rate':>12}{'95% interval':>18}{'substituted':>13}{'deleted':>9}{'inserted':>10}{'of':>11}"]
    for metric, score in scores.by_metric.items():
        edits, interval = score.edits, "{:.2%} to {:.2%}".format(*score.interval)
        rows.append(
            f"{metric.upper()}{edits.rate:9.2%} {interval:>17}"
            f"{edits.substitutions:13}{edits.deletions:9}{edits.insertions:10}{edits.length:11}"
        )
    return "\n".join([*rows, f"{scores.utterances} utterances"])
