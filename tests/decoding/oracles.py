"""Two slow, plain ways to find what the search should."""

import itertools
import math
from collections import Counter, defaultdict

from lmdecode.lm.contract import split_units


def enumerate_texts(logprobs, write):
    """ln P(text) for every text, by listing every path. Column 0 is the blank."""
    totals = defaultdict(float)
    rows = logprobs.astype(float).tolist()
    for path in itertools.product(range(logprobs.shape[1]), repeat=len(rows)):
        labels = [label for label, _ in itertools.groupby(path) if label]
        totals[" ".join(write(labels).split())] += math.exp(sum(map(list.__getitem__, rows, path)))
    return {text: math.log(total) for text, total in totals.items() if total}


def prefix_search(logprobs, labels):
    """The same by the textbook recursion over label sequences, which reaches longer inputs."""
    beam = {(): (1.0, 0.0)}
    for row in logprobs.astype(float).tolist():
        following = defaultdict(lambda: [0.0, 0.0])
        for prefix, (blank, held) in beam.items():
            for label, logprob in enumerate(row):
                if not (p := math.exp(logprob)):
                    continue
                if label == 0:
                    following[prefix][0] += (blank + held) * p
                elif prefix[-1:] == (label,):
                    following[prefix][1] += held * p
                    following[(*prefix, label)][1] += blank * p
                else:
                    following[(*prefix, label)][1] += (blank + held) * p
        beam = following
    totals = defaultdict(float)
    for prefix, masses in beam.items():
        totals[" ".join("".join(labels[label] for label in prefix).split())] += sum(masses)
    return {text: math.log(total) for text, total in totals.items() if total}


def spelling_model(vocabulary):
    """ln P(spelling) under a Witten-Bell trigram of a small vocabulary's letters."""
    counts = defaultdict(Counter)
    for word in vocabulary:
        for at, letter in enumerate(word + " "):
            for length in range(3):
                counts[("  " + word)[at + 2 - length : at + 2]][letter] += 1

    def probability(history, letter):
        lower = probability(history[1:], letter) if history else 1 / (len(counts[""]) + 1)
        types = max(len(counts[history]), 1)
        return (counts[history][letter] + types * lower) / (counts[history].total() + types)

    return lambda word: sum(
        math.log(probability(("  " + word)[at : at + 2], letter)) for at, letter in enumerate(word + " ")
    )


def lm_score(lm, text, spelling=None, context="", ends=True):
    state, total = lm.start(context), 0.0
    for unit in split_units(lm, text):
        (logprob,), (state,) = lm.score([state], [unit])
        total += logprob + (spelling(unit) if spelling and unit not in lm else 0)
    return total + (lm.finish([state])[0] if ends else 0)
