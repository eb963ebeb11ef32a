"""How well word confidences tell wrong words from right ones with no dev set, and what they cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.stats import rankdata

from lmdecode import Decoder, Span, comparable
from recipes.common.timing import best_seconds
from recipes.panel.panel import Panel
from recipes.panel.samples import Sample

BINS = 10
COLUMNS = "Words | Wrong | Expected | ECE | AUC | In the worst tenth | Among alternatives"
NEURAL_ITEMS = 120
# The coefficients were chosen with the recognisers of the first group, and on no other's output.
GROUPS = {
    "fitted": {
        "wav2vec2, dev-other": ["en4", "news3", "calls-chars"],
        "small BiLSTM, Copiste": ["fr6", "novels3"],
    },
    "held out": {
        "wav2vec2, test-clean": ["english"],
        "wav2vec2, calls": ["english", "calls-chars"],
        "Parakeet, calls": ["english", "calls4"],
        "PP-OCR, Copiste": ["fr6", "wikinews3"],
        "PP-OCR, French letters": ["french", "novels3"],
        "PP-OCR, English letters": ["english"],
    },
    "neural": {
        "wav2vec2, dev-other": ["en4", "en4+SmolLM2"],
        "small BiLSTM, Copiste": ["french", "french+lstm"],
    },
    "neural, held out": {
        "Parakeet, calls": ["english+SmolLM2"],
        "PP-OCR, French letters": ["french+lstm"],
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
    for result, text in zip(
        decoder.decode_batch(part.emissions, confidence=True), part.references, strict=True
    ):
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
            if group.startswith("neural"):
                part = part._replace(
                    emissions=part.emissions[:NEURAL_ITEMS], references=part.references[:NEURAL_ITEMS]
                )
            for choice in choices:
                decoder = panel.decoder(part, choice)
                print(f"| {name} | {choice} | {' | '.join(figures(judge(decoder, part)))} |", flush=True)
                if group == "fitted" and choice == choices[0]:
                    plain, full = best_seconds(
                        *(partial(read_words, decoder, part, on) for on in (False, True))
                    )
                    costs.append(
                        f"Confidence adds {full / plain - 1:.0%} to {plain:.2f} s for {name} with {choice}."
                    )
        print("", *costs, sep="\n")


if __name__ == "__main__":
    main()
