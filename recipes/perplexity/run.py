"""Test perplexity by order and smoothing: python -m recipes.perplexity.run DATA"""

import argparse
from pathlib import Path

from lmdecode.lm import evaluate, read_text, train_ngram

CORPORA = {"Penn Treebank": "ptb", "WikiText-2": "wikitext2"}
ORDERS = (1, 2, 3, 4, 5)
SMOOTHINGS = {
    "Uniform": {"smoothing": "uniform"},
    "Maximum likelihood": {"smoothing": "maximum-likelihood"},
    "Add 1": {"smoothing": "additive"},
    "Add 0.01": {"smoothing": "additive", "alpha": 0.01},
    "Linear interpolation": {"smoothing": "interpolation"},
    "Witten-Bell": {"smoothing": "witten-bell"},
    "Modified Kneser-Ney": {"smoothing": "kneser-ney"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/perplexity"))
    arguments = parser.parse_args()
    for title, corpus in CORPORA.items():
        train, dev, test = (
            arguments.data / f"text/{corpus}-{part}.txt.xz" for part in ("train", "valid", "test")
        )
        lines = list(read_text(test))
        print(f"\n| {title} |", " | ".join(f"Order {order}" for order in ORDERS), "|")
        print("|---" + "|--:" * len(ORDERS) + "|")
        for name, options in SMOOTHINGS.items():
            held_out = dev if options["smoothing"] == "interpolation" else None
            cells = [""] * len(ORDERS)
            for column, order in enumerate(ORDERS[:1] if name == "Uniform" else ORDERS):
                lm = train_ngram(train, arguments.work / "ngram.bin", order=order, dev=held_out, **options)
                cells[column] = f"{evaluate(lm, lines).perplexity:,.2f}".replace("inf", "∞")
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
