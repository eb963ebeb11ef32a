"""Sentence polarity from few labels, with and without pretraining: python -m recipes.adapt.polarity DATA"""

import argparse
import random
import statistics
from pathlib import Path

from lmdecode.lm import Classifier, adapt_lm, read_text, train_classifier, train_neural_lm
from lmdecode.lm.neural.architecture import KINDS, PRESETS

TEST_EXAMPLES = 1000
MANY_LABELS = 5000
"""From here on a classifier gets two epochs, to save time."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kind", choices=KINDS, default="lstm")
    parser.add_argument("--preset", choices=PRESETS, default="cpu")
    parser.add_argument("--minutes", type=float, default=4, help="of pretraining, and at most of adapting")
    parser.add_argument("--labels", type=int, nargs="+", default=[100, 1000, 9662])
    parser.add_argument("--epochs", type=float, help="of each classifier; by default, more for fewer labels")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path("work/polarity"))
    arguments = parser.parse_args()
    folder, work = arguments.data / "text", arguments.work

    examples = [
        (text, label) for label in ("pos", "neg") for text in read_text(folder / f"polarity-{label}.txt.xz")
    ]
    random.Random(0).shuffle(examples)
    test, pool = examples[:TEST_EXAMPLES], examples[TEST_EXAMPLES:]
    reviews = [text for text, _ in pool]
    general = [line.lower() for line in read_text(folder / "wikitext2-train.txt.xz")]

    shape = {"kind": arguments.kind, "preset": arguments.preset, "vocabulary_size": 10_000}
    train_neural_lm(general, work / "general", minutes=arguments.minutes, **shape)
    print(adapt_lm(work / "general", reviews, work / "adapted", minutes=arguments.minutes, epochs=8))
    # A single step leaves random weights, with the vocabulary of the reviews.
    train_neural_lm(reviews, work / "untrained", epochs=1e-9, learning_rate=1e-9, **shape)

    print("| Labels | Error % without pretraining | Error % with |\n|--:|--:|--:|")
    for count in arguments.labels:
        cells = []
        for start in ("untrained", "adapted"):
            errors = []
            for seed in range(arguments.seeds):
                output, labelled = work / f"{start}-{count}-{seed}", random.Random(seed).sample(pool, count)
                train_classifier(
                    work / start,
                    labelled,
                    output,
                    gradual=start == "adapted",
                    epochs=arguments.epochs or (2 if count >= MANY_LABELS else None),
                    seed=seed,
                )
                found = Classifier.load(output).classify([text for text, _ in test])
                errors.append(
                    100 * statistics.mean(a != b for (a, _), (_, b) in zip(found, test, strict=True))
                )
            cells.append(f"{statistics.mean(errors):.1f} ± {statistics.pstdev(errors):.1f}")
        print(f"| {count:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
