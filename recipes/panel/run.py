"""How much of the gain of tuning a decoder gets with nothing given, and with no references."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import mean

from lmdecode import Decoder, Transcript, error_rate, tune
from recipes.panel.panel import Panel
from recipes.panel.samples import Sample

# The rule's constants were chosen on the first group.
GROUPS = {
    "fitted": {
        "wav2vec2, dev-other": ["en4", "english", "news3", "calls-chars"],
        "Parakeet, calls": ["en4", "english", "calls4", "news-chars"],
        "wav2vec2, test-clean": ["en4", "news3"],
        "wav2vec2, calls": ["english", "calls-chars"],
        "small BiLSTM, Copiste": ["fr6", "novels3"],
        "PP-OCR, Copiste": ["fr6", "wikinews3"],
        "PP-OCR, French letters": ["fr6", "novels3"],
    },
    "held out": {
        "wav2vec2, test-other": ["english", "news-chars", "en4+calls4"],
        "PP-OCR, English letters": ["english", "news-chars", "en4"],
        "handwriting, French letters": ["french", "fr6+novels3"],
        "handwriting, Peraire": ["fr6", "novels3"],
    },
    "neural": {
        "Parakeet, calls": ["en4+SmolLM2"],
        "PP-OCR, English letters": ["en4+SmolLM2"],
        "small BiLSTM, Copiste": ["french+lstm"],
    },
}


def errors(part: Sample, results: Sequence[Transcript], metric: str) -> float:
    fold = str.lower if part.speech else str
    return 100 * error_rate(map(fold, part.references), (fold(result.text) for result in results), metric)


def numbers_right(part: Sample, results: Sequence[Transcript]) -> int:
    pairs = zip(part.references, results, strict=True)
    return sum(
        (Counter(re.findall(r"\d+", a)) & Counter(re.findall(r"\d+", b.text))).total() for a, b in pairs
    )


def measure(part: Sample, decoder: Decoder, with_tuning: bool) -> tuple[list[float], str]:
    """The errors when greedy, with nothing given, and tuned without and with references; and the numbers."""
    metric = "wer" if part.speech else "cer"
    decoders = [decoder]
    if with_tuning:
        decoders += [tune(decoder, part.emissions, texts, metric=metric) for texts in (None, part.references)]
    results = [[decoder.greedy(matrix) for matrix in part.emissions]]
    results += [each.decode_batch(part.emissions) for each in decoders]
    numbers = "" if part.speech else " → ".join(str(numbers_right(part, found)) for found in results[:2])
    return [errors(part, found, metric) for found in results], numbers


def main() -> None:
    panel = Panel(__doc__, GROUPS)
    for group in panel.groups:
        print(f"\n| {group} | LM | Greedy | Nothing given | No references | Tuned | Numbers right |")
        print("|---|---|--:|--:|--:|--:|--:|")
        shares = []
        for name, choices in GROUPS[group].items():
            part = panel.sample(name)
            for choice in choices:
                decoder = panel.decoder(part, choice)
                rates, numbers = measure(part, decoder, group != "neural")
                cells = [f"{rate:.2f}" for rate in rates] + [""] * (4 - len(rates))
                print(f"| {name} | {choice} | {' | '.join(cells)} | {numbers} |", flush=True)
                if len(rates) == 4 and (gain := rates[0] - rates[3]) > 0:
                    shares.append([(rates[0] - rate) / gain for rate in rates[1:3]])
        if shares:
            given, unlabelled = (mean(column) for column in zip(*shares, strict=True))
            print(f"| **Mean share of the tuned gain** | | | **{given:.0%}** | **{unlabelled:.0%}** | | |")


if __name__ == "__main__":
    main()
