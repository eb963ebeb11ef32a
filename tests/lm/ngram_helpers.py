"""A plain reading of ARPA files, as the oracle for the native one, and text to train on."""

import random

import numpy as np

from lmdecode.storage.files import read_lines


def parse_arpa(path):
    """The log10 probability and back-off of each n-gram."""
    entries = {}
    for line in read_lines(path):
        if "\t" in line:
            logprob, words, *backoff = line.split("\t")
            entries[tuple(words.split(" "))] = (float(logprob), float(backoff[0]) if backoff else 0.0)
    return entries


def back_off(entries, ngram):
    """The log10 probability of the last word after the others."""
    if ngram in entries:
        return entries[ngram][0]
    return entries.get(ngram[:-1], (0, 0))[1] + back_off(entries, ngram[1:])


def arpa_text(entries):
    orders = [[ngram for ngram in entries if len(ngram) == n] for n in range(1, max(map(len, entries)) + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(ngrams)}" for n, ngrams in enumerate(orders, 1))]
    for n, ngrams in enumerate(orders, 1):
        lines += ["", f"\\{n}-grams:"]
        for ngram in ngrams:
            logprob, backoff = entries[ngram]
            lines.append(f"{logprob}\t{' '.join(ngram)}" + (f"\t{backoff}" if backoff else ""))
    return "\n".join([*lines, "", "\\end\\", ""])


def made_up_lines(count, *, seed=0, words=300):
    """Sentences from a Markov chain over Zipf-distributed words, so that longer contexts help."""
    draw = random.Random(seed)
    lines = []
    for _ in range(count):
        ids = [0]
        for _ in range(draw.randint(2, 12)):
            rank = int(words ** draw.random()) - 1
            ids.append((rank + 7 * ids[-1]) % words if draw.random() < 0.6 else rank)
        lines.append(" ".join(f"w{word}" for word in ids[1:]))
    return lines


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def distribution(lm, context):
    """The probability of each unit of the vocabulary after `context`."""
    return dict(zip(lm.vocabulary, np.exp(lm.next_logprobs([lm.start(context)])[0]), strict=True))
