"""Test perplexity of each kind of neural model: python -m recipes.perplexity.neural DATA"""

import argparse
import logging
from itertools import islice
from pathlib import Path

from lmdecode.lm import evaluate, fit_weights, read_text, train_neural_lm, train_ngram
from lmdecode.lm.neural.architecture import KINDS, PRESETS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", choices=["ptb", "wikitext2"], default="ptb")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--preset", choices=PRESETS, default="cpu")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, default=20, help="for each kind")
    budget.add_argument("--epochs", type=float)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--lines", type=int, help="measure on this many lines only, for a trial")
    parser.add_argument("--work", type=Path, default=Path("work/perplexity"))
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    paths = [arguments.data / f"text/{arguments.corpus}-{part}.txt.xz" for part in ("train", "valid", "test")]
    train = list(read_text(paths[0]))
    dev, test = (list(islice(read_text(path), arguments.lines)) for path in paths[1:])
    ngram = train_ngram(paths[0], arguments.work / f"{arguments.corpus}-5.bin", order=5)
    print("| Kind | Minutes | Epochs | Alone | With the 5-gram |\n|---|--:|--:|--:|--:|")
    for kind in arguments.kinds:
        folder = arguments.work / f"{arguments.corpus}-{kind}-{arguments.preset}"
        run = train_neural_lm(
            train,
            folder,
            kind=kind,
            dev=dev,
            preset=arguments.preset,
            vocabulary_size=100_000,  # every word, as the benchmark requires
            minutes=None if arguments.epochs else arguments.minutes,
            epochs=arguments.epochs,
            batch_size=arguments.batch_size,
        )
        weights = fit_weights([folder, ngram], dev, continuous=True)
        alone = evaluate(folder, test, continuous=True).perplexity
        mixed = evaluate(dict(zip([folder, ngram], weights, strict=True)), test, continuous=True).perplexity
        print(
            f"| {kind} | {run.seconds / 60:.1f} | {run.epochs:.2f} | {alone:.1f} | {mixed:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
