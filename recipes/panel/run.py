"""How much of the gain of tuning a decoder gets with nothing given."""

from collections.abc import Sequence
from statistics import mean

from lmdecode import Decoder, Transcript, comparable, error_rate, tune
from recipes.panel.panel import Panel, by_document
from recipes.panel.samples import Sample

# The rules' constants were chosen on the first group.
GROUPS = {
    "fitted": {
        "wav2vec2, dev-other": ["en4", "english", "en", "news3", "calls-chars"],
        "wav2vec2, test-clean": ["en4", "news3"],
        "wav2vec2, calls": ["english", "calls4", "calls-chars"],
        "small BiLSTM, Copiste": ["fr6", "novels3", "fr"],
        "PP-OCR, Copiste": ["fr6", "wikinews3"],
        "PP-OCR, Sand": ["french", "novels3"],
        "PP-OCR, German": ["de"],
        "handwriting, Vivien": ["french", "novels3"],
    },
    "held out": {
        "wav2vec2, test-other": ["english", "news-chars", "en4+calls4"],
        "PP-OCR, English letters": ["english", "news-chars", "en4"],
        "PP-OCR, Boudreau-Tessier": ["french+fr"],
        "PP-OCR, Czech": ["cs"],
        "PP-OCR, Danish": ["da"],
        "handwriting, Verne": ["french", "fr6+novels3"],
        "handwriting, Peraire": ["fr6", "novels3", "peraire-chars"],
    },
    "subwords": {"Granite, LibriSpeech": ["english", "en4"], "Granite, calls": ["english", "calls4"]},
}
LEAST_GAIN = 0.05
"""Where tuning removes a smaller share of the errors, a share of that gain would be noise."""


def errors(part: Sample, results: Sequence[Transcript]) -> float:
    def form(text: str) -> str:
        return comparable(text, ignore_case=True, ignore_punctuation=True) if part.speech else text

    texts = (form(result.text) for result in results)
    return 100 * error_rate(map(form, part.references), texts, "wer" if part.speech else "cer")


def measure(part: Sample, decoder: Decoder) -> list[float]:
    """The errors when greedy, with nothing given, with weights for each document, and when tuned."""
    tuned = tune(decoder, part.emissions, part.references, metric="wer" if part.speech else "cer", threads=1)
    results = [
        [decoder.greedy(matrix) for matrix in part.emissions],
        decoder.decode_batch(part.emissions, threads=1),
        by_document(decoder, part),
        tuned.decode_batch(part.emissions, threads=1),
    ]
    return [errors(part, found) for found in results]


def main() -> None:
    panel = Panel(__doc__, GROUPS)
    for group in panel.groups:
        print(f"\n| {group} | LM | Greedy | `Decoder` | For each document | Tuned |")
        print("|---|---|--:|--:|--:|--:|")
        shares = []
        for name, choices in GROUPS[group].items():
            part = panel.sample(name)
            for choice in choices:
                greedy, *ours, tuned = rates = measure(part, panel.decoder(part, choice))
                print(f"| {name} | {choice} | {' | '.join(f'{rate:.2f}' for rate in rates)} |", flush=True)
                if greedy - tuned > LEAST_GAIN * greedy:
                    shares.append([(greedy - rate) / (greedy - tuned) for rate in ours])
        if shares:
            cells = [
                f"**{mean(own):.0%}** ({min(own):.0%} to {max(own):.0%})" for own in zip(*shares, strict=True)
            ]
            print(f"| **Share of the tuned gain** | | | {' | '.join(cells)} | |")


if __name__ == "__main__":
    main()
