"""How well word confidences tell wrong words from right ones, and what they cost."""

from functools import partial
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.stats import rankdata

from lmdecode import Decoder, tune
from recipes.common import tasks
from recipes.common.timing import best_seconds

BINS = 10


def judged(decoder: Decoder, split: tasks.Split) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of every word, and whether the word is right."""
    confidences, right = [], []
    results = decoder.decode_batch(split.emissions, confidence=True)
    for result, reference in zip(results, split.references, strict=True):
        confidences += [word.confidence for word in result.words]
        for block in Levenshtein.opcodes([word.text for word in result.words], reference.split()):
            right += [block.tag == "equal"] * (block.src_end - block.src_start)
    return np.array(confidences), np.array(right)


def auc(confidences: np.ndarray, right: np.ndarray) -> float:
    """The chance that a right word is more confident than a wrong one."""
    return (rankdata(confidences)[right].mean() - (right.sum() + 1) / 2) / (~right).sum()


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over the words, in bins of equal width."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidences - right)).sum() / len(right)


def read_words(decoder: Decoder, split: tasks.Split, confidence: bool) -> int:
    """Spans are built on first use, so both sides of the comparison use them."""
    return sum(len(decoder.decode(matrix, confidence=confidence).words) for matrix in split.emissions)


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--character-lm", type=Path, help="for Copiste; by default a 6-gram is trained")
    parser.add_argument("--dev", action="store_true", help="measure on the dev sets")
    arguments = parser.parse_args()
    print("| Set | Words | Wrong | AUC | ECE | AUC after `tune` | ECE after `tune` | Added time |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for task in (tasks.speech(arguments), tasks.handwriting(arguments)):
        name, split = (task.dev_name, task.dev) if arguments.dev else (task.test_name, task.test)
        decoder = Decoder(task.labels, task.lm, sentence_boundaries=task.name == "speech")
        plain, tuned = judged(decoder, split), judged(tune(decoder, *task.dev, metric=task.metric), split)
        without, including = best_seconds(*(partial(read_words, decoder, split, on) for on in (False, True)))
        figures = [
            f"{measure(*words):.3f}" for words in (plain, tuned) for measure in (auc, calibration_error)
        ]
        print(
            f"| {task.name}, {name} | {len(plain[1]):,} | {1 - plain[1].mean():.1%} | {' | '.join(figures)} "
            f"| {including / without - 1:.0%} ({without:.2f} s to {including:.2f} s) |"
        )


if __name__ == "__main__":
    main()
