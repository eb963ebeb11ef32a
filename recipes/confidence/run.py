"""How well word confidences tell wrong words from right ones with no dev set, and what they cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.stats import rankdata

from lmdecode import Decoder, Span, comparable
from recipes.common.timing import best_seconds
from recipes.panel.panel import Panel, by_document
from recipes.panel.samples import Sample

BINS = 10
COLUMNS = "Words | Wrong | Expected | ECE | AUC | In the worst tenth | Among alternatives"
# The coefficients were chosen on the inputs of the first group.
GROUPS = {
    "fitted": {
        "wav2vec2, dev-other": ["en4", "news3", "calls-chars"],
        "wav2vec2, calls": ["english"],
        "small BiLSTM, Copiste": ["fr6", "novels3"],
        "PP-OCR, Copiste": ["fr6"],
        "PP-OCR, Sand": ["novels3"],
        "PP-OCR, German": ["auto"],
    },
    "held out": {
        "wav2vec2, test-clean": ["english"],
        "wav2vec2, test-other": ["english"],
        "Granite, calls": ["auto"],
        "PP-OCR, English letters": ["auto"],
        "PP-OCR, Boudreau-Tessier": ["auto"],
        "PP-OCR, Czech": ["auto"],
        "PP-OCR, Danish": ["auto"],
        "handwriting, Verne": ["auto"],
        "handwriting, Trudelle": ["auto"],
        "handwriting, Zola": ["auto", "french+lstm"],
    },
}


class Judged(NamedTuple):
    confidences: np.ndarray
    right: np.ndarray
    mendable: np.ndarray
    """For each wrong word, whether an alternative holds the right one."""


def judge(decoder: Decoder, part: Sample) -> Judged:
    key = partial(comparable, ignore_case=part.speech, ignore_punctuation=part.speech)
    confidences, right, mendable = [], [], []
    for result, text in zip(by_document(decoder, part, confidence=True), part.references, strict=True):
        ours, reference = [key(word.text) for word in result.words], key(text).split()
        blocks = Levenshtein.opcodes(ours, reference)
        verdicts = [block.tag == "equal" for block in blocks for _ in range(block.src_start, block.src_end)]
        confidences += [word.confidence for word in result.words]
        right += verdicts
        mendable += [
            mends(result.words[at], at, ours, reference, key) for at, ok in enumerate(verdicts) if not ok
        ]
    return Judged(np.array(confidences), np.array(right), np.array(mendable))


def mends(word: Span, at: int, ours: list[str], reference: list[str], key: Callable[[str], str]) -> bool:
    """Whether some alternative removes an error, and has only words of the reference."""
    errors = Levenshtein.distance(ours, reference)
    for other in word.alternatives:
        words = key(other.text).split()
        taken = [*ours[: at - other.before], *words, *ours[at + 1 + other.after :]]
        if words and set(words) <= set(reference) and Levenshtein.distance(taken, reference) < errors:
            return True
    return False


def figures(judged: Judged) -> list[str]:
    confidences, right, mendable = judged
    wrong, tenth = (~right).sum(), len(right) // 10
    auc = (rankdata(confidences)[right].mean() - (right.sum() + 1) / 2) / wrong
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    gap = np.abs(np.bincount(bins, confidences - right)).sum() / len(right)
    caught = (~right)[np.argsort(confidences, kind="stable")[:tenth]].sum()
    return [
        f"{len(right):,}",
        f"{1 - right.mean():.1%}",
        f"{1 - confidences.mean():.1%}",
        f"{gap:.3f}",
        f"{auc:.3f}",
        f"{caught / wrong:.0%} ({min(tenth / wrong, 1):.0%})",
        f"{mendable.mean():.0%}",
    ]


def read_words(decoder: Decoder, part: Sample, confidence: bool) -> int:
    """Spans are built on first use, so both sides of the comparison use them."""
    return sum(len(decoder.decode(matrix, confidence=confidence).words) for matrix in part.emissions)


def main() -> None:
    panel = Panel(__doc__, GROUPS)
    for group in panel.groups:
        print(f"\n| {group} | LM | {COLUMNS} |")
        print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
        costs = []
        for name, choices in GROUPS[group].items():
            part = panel.sample(name)
            for choice in choices:
                decoder = panel.decoder(part, choice)
                print(f"| {name} | {choice} | {' | '.join(figures(judge(decoder, part)))} |", flush=True)
                if choice in ("en4", "fr6") and name.startswith(("wav2vec2", "small")):
                    plain, full = best_seconds(
                        *(partial(read_words, decoder, part, on) for on in (False, True))
                    )
                    costs.append(
                        f"Confidence adds {full / plain - 1:.0%} to {plain:.2f} s for {name} with {choice}."
                    )
        print("", *costs, sep="\n")


if __name__ == "__main__":
    main()
