"""Error rates on earnings calls with each kind of LM, and what a list of 100 names and terms finds."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import lmdecode
from lmdecode import error_rate, normalize_english, pretrained, read_manifest
from lmdecode.lm import train_ngram

MODELS = {
    "granite": pretrained.GRANITE,
    "wav2vec2": pretrained.WAV2VEC2,
    "parakeet": "nvidia/parakeet-ctc-0.6b",
}
NEURAL = "HuggingFaceTB/SmolLM2-135M"
TERMS = Path(__file__).with_name("terms.txt").read_text(encoding="utf-8").splitlines()


def word_error_rate(references: Sequence[str], texts: Sequence[str]) -> float:
    return 100 * error_rate(map(normalize_english, references), map(normalize_english, texts))


def term_counts(text: str) -> Counter[str]:
    """A term counts with or without spaces inside it, so that "A B B" is ABB."""
    words = normalize_english(text).split()
    runs = (
        "".join(words[start:end]) for end in range(len(words) + 1) for start in range(max(0, end - 4), end)
    )
    return Counter(run for run in runs if run in KEYS)


KEYS = {normalize_english(term).replace(" ", "") for term in TERMS}


def terms_found(references: Sequence[str], texts: Sequence[str]) -> tuple[int, int]:
    """How often a term that was said is written, and how often one is written that was not said."""
    pairs = list(zip(map(term_counts, references), map(term_counts, texts), strict=True))
    return sum((said & found).total() for said, found in pairs), sum(
        (found - said).total() for said, found in pairs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/earnings"))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--every", type=int, default=1, help="take only every n-th clip")
    arguments = parser.parse_args()
    manifest, work = arguments.data / "earnings22/dev.tsv", arguments.work
    items = read_manifest(manifest)[:: arguments.every]
    references = [item.text for item in items]
    print(f"The {len(TERMS)} terms are said {terms_found(references, references)[0]} times.")

    def cells(emissions: Path, **options: object) -> str:
        lmdecode.decode(emissions, output=work / "results.tsv", **options)
        texts = [item.text for item in read_manifest(work / "results.tsv")]
        found, false = terms_found(references, texts)
        return f"{word_error_rate(references, texts):.1f} | {found} | {false} |"

    for name in arguments.models:
        emissions, calls = work / f"{name}-{arguments.every}", work / f"{name}-calls.bin"
        if not emissions.is_dir():
            output = work / "results.tsv"
            lmdecode.transcribe(items, model=MODELS[name], greedy=True, emissions=emissions, output=output)
        if not calls.is_file():
            train_ngram(arguments.data / "text/en-earnings.txt.xz", calls, labels=emissions)
        print(f"\n| {name} | WER | found | false | WER with the list | found | false |\n|---|" + "--:|" * 6)
        print("| greedy |", cells(emissions, greedy=True), "| | |")
        for row, lm in {
            "default LMs": None,
            "bundled n-gram": "english",
            "4-gram of calls": str(calls),
            "4-gram of calls, SmolLM2": [str(calls), NEURAL],
        }.items():
            print(
                f"| {row} |",
                *(cells(emissions, lm=lm, hotwords=terms) for terms in (None, TERMS)),
                flush=True,
            )


if __name__ == "__main__":
    main()
