"""`lmdecode lm mix`, `prune` and `convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.errors import InputError

Arpa = Annotated[Path, Argument(help="An ARPA file, plain or compressed.")]
Output = Annotated[Path, Option("--output", "-o", help="NAME.bin, NAME.arpa, NAME.arpa.gz or NAME.arpa.xz.")]
Decimals = Annotated[
    int | None, Option(help="Round an ARPA file's numbers, to make it smaller.  [default: 7]")
]


def split_weights(arguments: list[str]) -> tuple[list[str], list[float] | None]:
    """The models and weights of arguments that all read LM=WEIGHT, or all just LM."""
    sources, weights = [], []
    for argument in arguments:
        source, _, weight = argument.rpartition("=")
        if not source or Path(argument).exists():
            sources.append(argument)
            continue
        try:
            weights.append(float(weight))
        except ValueError:
            raise InputError(f"{argument}: no such file, and {weight!r} is not a weight") from None
        sources.append(source)
    if 0 < len(weights) < len(sources):
        raise InputError("give a weight for every model, or for none")
    return sources, weights or None


def mix_command(
    models: Annotated[list[str], Argument(help="ARPA files.", metavar="ARPA[=WEIGHT]...")],
    output: Output,
    dev: Annotated[list[Path] | None, Option(help="Fit the weights on this text.")] = None,
    by_history: Annotated[
        bool, Option("--by-history", help="Let the last words choose among the models, as for two languages.")
    ] = False,
) -> None:
    """Interpolate n-gram models into one."""
    from lmdecode.lm.ngram.editing import mix_ngrams

    sources, weights = split_weights(models)
    mix_ngrams(sources, output, dev=dev, weights=weights, by_history=by_history)


def prune_command(
    model: Arpa,
    output: Output,
    size: Annotated[str | None, Option(help="The largest file to write, as in 10M.")] = None,
    ngrams: Annotated[str | None, Option(help="How many n-grams to keep, as in 500k.")] = None,
    decimals: Decimals = None,
) -> None:
    """Shrink an n-gram model, by dropping the n-grams that matter least."""
    from lmdecode.lm.ngram.editing import prune_ngram

    prune_ngram(model, output, size=size, ngrams=ngrams, decimals=decimals)


def convert_command(model: Arpa, output: Output, decimals: Decimals = None) -> None:
    """Turn an ARPA file into a KenLM binary, which opens at once."""
    from lmdecode.lm.ngram.editing import convert_ngram

    convert_ngram(model, output, decimals=decimals)
