"""What hotwords gain when each utterance's rare words are hidden among distractors, and what they cost."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import partial

from rapidfuzz.distance import Levenshtein

from lmdecode import Decoder, NgramLM, Transcript
from recipes.common import tasks
from recipes.common.timing import best_seconds

COMMON, DISTRACTORS, LONG_LIST = 5_000, 1_000, 10_000


def by_frequency(lm: NgramLM) -> list[str]:
    """The LM's words in upper case, by falling unigram probability."""
    [scores] = lm.next_logprobs([lm.native.empty_state])
    ranked = sorted(zip(-scores, lm.vocabulary, strict=True))
    return [word.upper() for _, word in ranked if not word.startswith("<")]


def row(name: str, results: Sequence[Transcript], references: list[str], lists: list[list[str]]) -> str:
    """An error counts against the listed words if the word lost, or the word inserted, is on the list."""
    errors: Counter[bool] = Counter()
    totals: Counter[bool] = Counter()
    for result, reference, listed in zip(results, references, map(set, lists), strict=True):
        expected, written = reference.split(), result.text.split()
        totals.update(word in listed for word in expected)
        for kind, i, j in Levenshtein.editops(expected, written):
            errors[(written[j] if kind == "insert" else expected[i]) in listed] += 1
    rates = errors[True] / totals[True], errors[False] / totals[False], errors.total() / totals.total()
    return f"| {name} | " + " | ".join(f"{100 * rate:.2f}" for rate in rates) + " |"


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--dev", action="store_true", help="measure on dev-other")
    parser.add_argument("--weights", type=float, nargs="*", default=[], help="try these beside the default")
    arguments = parser.parse_args()
    task = tasks.speech(arguments)
    emissions, references = task.dev if arguments.dev else task.test
    lm = NgramLM(task.lm)
    decoder = Decoder(task.labels, lm)
    words, chooser = by_frequency(lm), random.Random(0)
    common, rare = set(words[:COMMON]), words[COMMON:]
    lists = [sorted({*text.split()} - common | {*chooser.sample(rare, DISTRACTORS)}) for text in references]

    print("| Hotwords | WER, rare words | WER, other words | WER |\n|---|--:|--:|--:|")
    print(row("none", decoder.decode_batch(emissions), references, lists))
    print(row("default weight", decoder.decode_batch(emissions, hotwords=lists), references, lists))
    for weight in arguments.weights:
        results = decoder.decode_batch(emissions, hotwords=[dict.fromkeys(each, weight) for each in lists])
        print(row(f"weight {weight:g}", results, references, lists))

    def decode(hotwords: list[str] | None) -> None:
        # A new decoder has compiled no list, so compiling is part of the time.
        decoder.replace().decode_batch(emissions, threads=1, hotwords=hotwords)

    without, including = best_seconds(partial(decode, None), partial(decode, chooser.sample(rare, LONG_LIST)))
    print(f"\n{LONG_LIST:,} hotwords: {including / without:.2f} times ({without:.2f} s to {including:.2f} s)")


if __name__ == "__main__":
    main()
