"""Small inputs and models for the decoder's tests."""

import math
import random
import warnings

import numpy as np

from lmdecode.lm.ngram.training import train_ngram

LABELS = ["", " ", "a", "b", "c"]
EXACT = {"beam_size": 100_000, "beam_threshold": math.inf, "label_threshold": math.inf}


def frames(script, labels=LABELS):
    """Log-probabilities from "a; b.9/_.1": `;` parts frames, `_` is the blank and `␣` the space."""
    rows = []
    for frame in filter(str.strip, script.split(";")):
        row = np.zeros(len(labels))
        for entry in frame.strip().split("/"):
            label, _, digits = (
                entry.rpartition(".") if entry[-1].isdigit() and "." in entry else (entry, "", "")
            )
            row[labels.index({"_": "", "␣": " "}.get(label, label))] = float(f".{digits}") if digits else 1
        rows.append(row)
    with np.errstate(divide="ignore"):
        return np.log(np.array(rows, np.float32).reshape(-1, len(labels)))


def spelled(text, labels=LABELS):
    """Frames that spell a text for certain."""
    return frames(";".join(f"{'␣' if char == ' ' else char};_" for char in text), labels)


def noise(seed, length, width=5, scale=2.0):
    logits = np.random.default_rng(seed).normal(0, scale, (length, width))
    return (logits - np.logaddexp.reduce(logits, 1, keepdims=True)).astype(np.float32)


def write_arpa(path, *orders):
    """Each order maps its n-grams to log10 probabilities."""
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(orders, 1))]
    for n, grams in enumerate(orders, 1):
        backoff = "\t0" * (n < len(orders))
        lines += ["", f"\\{n}-grams:", *(f"{value}\t{gram}{backoff}" for gram, value in grams.items())]
    path.write_text("\n".join([*lines, "", "\\end\\", ""]), encoding="utf-8")
    return path


def unigrams(path, words, unknown=-2):
    return write_arpa(path, {"<unk>": unknown, "<s>": -99, "</s>": -1, **words})


def train(folder, name, lines, **options):
    (folder / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    with warnings.catch_warnings(action="ignore"):  # so little text leaves the discounts undefined
        return train_ngram(folder / f"{name}.txt", folder / name, **options)


def sentences(count=60):
    chooser = random.Random(0)
    words = ["a", "b", "ab", "ba", "abb", "ca", "cab"]
    return [" ".join(chooser.choices(words, range(7, 0, -1), k=chooser.randint(1, 4))) for _ in range(count)]


class Wrapped:
    """An LM that the decoder can reach only through the contract."""

    def __init__(self, lm):
        self.unit, self.start, self.score, self.finish = lm.unit, lm.start, lm.score, lm.finish


class TableLM:
    """A word LM that remembers everything: `table` has the log-probability of a history's last word."""

    unit = "word"

    def __init__(self, table, otherwise=-1.0):
        self.table, self.otherwise = table, otherwise

    def start(self, context):
        return context.strip()

    def score(self, states, units):
        following = [f"{state} {unit}".strip() for state, unit in zip(states, units, strict=True)]
        return [self.table.get(text, self.otherwise) for text in following], following

    def finish(self, states):
        return [0.0] * len(states)


class Extending(TableLM):
    """The same, called as a neural LM is."""

    def extend(self, states, texts):
        totals, following = [], []
        for state, text in zip(states, texts, strict=True):
            totals.append(0.0)
            for word in text.split():
                (logprob,), (state,) = self.score([state], [word])
                totals[-1] += logprob
            following.append(state)
        return totals, following
