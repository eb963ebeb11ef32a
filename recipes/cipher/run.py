"""Break Caesar and substitution ciphers with character n-grams: python -m recipes.cipher.run DATA"""

import argparse
import string
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from lmdecode import NgramLM
from lmdecode.lm import normalizer_for, read_text, train_ngram
from recipes.cipher.breaking import (
    LETTERS,
    SPACE,
    Codes,
    SubstitutionBreaker,
    break_caesar,
    decode,
    encode,
    shift_key,
)

ORDERS = (1, 2, 3, 5)
SEEDS = 20
CAESAR_LENGTHS = (3, 5, 10, 20, 50)
SUBSTITUTION_LENGTHS = (20, 50, 100, 200, 300)

MakeKey = Callable[[np.random.Generator], Codes]


def passage(words: list[str], letters: int, random: np.random.Generator) -> Codes:
    start = random.integers(len(words) - letters)
    codes = encode(" ".join(words[start : start + letters]))
    return codes[: np.flatnonzero(codes != SPACE)[letters - 1] + 1]


def accuracy(breaker: Callable[[str], str], make_key: MakeKey, words: list[str], letters: int) -> float:
    """The mean share of letters recovered."""
    shares = []
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        plain = passage(words, letters, random)
        found = encode(breaker(decode(make_key(random)[plain])))
        shares.append((found == plain)[plain != SPACE].mean())
    return float(np.mean(shares))


def print_table(
    breakers: list[Callable[[str], str]], make_key: MakeKey, words: list[str], lengths: tuple[int, ...]
) -> None:
    print("| Letters |", " | ".join(f"Order {order}" for order in ORDERS), "|")
    print("|--:" * (len(ORDERS) + 1) + "|")
    for letters in lengths:
        cells = (f"{accuracy(breaker, make_key, words, letters):.1%}" for breaker in breakers)
        print(f"| {letters} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/cipher"))
    arguments = parser.parse_args()
    normalizer = normalizer_for(list(string.ascii_lowercase), "char")

    # A message runs across sentences, so the training lines do too.
    sentences = list(read_text(arguments.data / "text/en-books.txt.xz", normalizer=normalizer))[::5]
    text = arguments.work / "train.txt"
    text.parent.mkdir(parents=True, exist_ok=True)
    text.write_text("\n".join(" ".join(sentences[at : at + 5]) for at in range(0, len(sentences), 5)))
    models = [NgramLM(train_ngram(text, text.with_name(f"{n}.bin"), unit="char", order=n)) for n in ORDERS]
    transcripts = read_text(arguments.data / "emissions/wav2vec2/test-clean.tsv", normalizer=normalizer)
    words = " ".join(transcripts).split()

    print("Caesar\n")
    breakers = [partial(break_caesar, lm=lm) for lm in models]
    print_table(breakers, lambda random: shift_key(random.integers(1, LETTERS)), words, CAESAR_LENGTHS)
    print("\nSubstitution\n")
    breakers = [SubstitutionBreaker(lm) for lm in models]
    print_table(
        breakers, lambda random: np.append(random.permutation(LETTERS), SPACE), words, SUBSTITUTION_LENGTHS
    )


if __name__ == "__main__":
    main()
