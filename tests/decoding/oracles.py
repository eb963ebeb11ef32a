"""Two slow, plain ways to find what the search should."""

import itertools
import math
import statistics
import string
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
    """The price of a spelling: halfway between a Witten-Bell trigram of the letters and a flat rate."""
    counts = defaultdict(Counter)
    for word in vocabulary:
        for at, letter in enumerate(word + " "):
            for length in range(3):
                counts[("  " + word)[at + 2 - length : at + 2]][letter] += 1

    def probability(history, letter):
        lower = probability(history[1:], letter) if history else 1 / (len(counts[""]) + 1)
        types = max(len(counts[history]), 1)
        return (counts[history][letter] + types * lower) / (counts[history].total() + types)

    def logprobs(word):
        return [math.log(probability(("  " + word)[at : at + 2], c)) for at, c in enumerate(word + " ")]

    mean = -statistics.fmean(value for word in vocabulary for value in logprobs(word))
    usual = int(2 * statistics.fmean(len(word) + 1 for word in vocabulary))
    return lambda word: (
        sum(value - max(mean - 1.2, 0) for value in logprobs(word)) / 2 - 1.5 * max(len(word) - usual, 0)
    )


def digit_limit(before):
    """The least log-probability of a digit after some text of letters, digits and spaces."""
    if run := len(before) - len(before.rstrip(string.digits)):
        return [-1.4, -2.2, -0.7, -3.2, -1.5][min(run, 5) - 1]
    if before[-1:].isalpha():
        return -7.5
    return -2.5 if before.rstrip()[-1:].isdigit() else -5


def lm_score(lm, text, spelling=None, context="", ends=True):
    """With `spelling`, a word LM prices unknown words as the core does. Each is letters or digits."""
    state, total, read, entry = lm.start(context), 0.0, context + " ", -9
    for unit in split_units(lm, text):
        (logprob,), (state,) = lm.score([state], [unit])
        if spelling and unit.isdigit():
            limit = sum(digit_limit(read + unit[:at]) for at in range(len(unit))) - 1.5
            logprob = max(logprob, limit) if unit in lm else limit
        elif spelling and unit not in lm:
            logprob = max(logprob, entry) + spelling(unit)
        elif lm.unit == "char" and unit.isdigit():
            logprob = max(logprob, digit_limit(read))
        entry = -5 if spelling and unit not in lm and not unit.isdigit() else -9
        read += unit + " " * (lm.unit == "word")
        total += logprob
    return total + (lm.finish([state])[0] if ends else 0)


def splittings(text):
    """Every way to cut a text into words. A space always cuts."""
    for cuts in itertools.product(["", " "], repeat=len(text)):
        if cuts[:1] != (" ",):
            yield tuple("".join(map(str.__add__, cuts, text)).split())
