"""Error rates on earnings calls with each kind of LM, and what a list of 100 names and terms finds."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lmdecode import Decoder, Recognizer, pretrained
from lmdecode.inputs.manifest import read_manifest
from lmdecode.inputs.records import RecognizerInfo
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.recognizers.defaults import build_decoder
from lmdecode.storage.files import read_json, read_lines, write_json
from lmdecode.text.english import normalize_english
from lmdecode.text.error_rates import error_rate
from recipes.common.tasks import write_split

MODELS = {"wav2vec2": pretrained.SPEECH, "parakeet": "nvidia/parakeet-ctc-0.6b"}
TERMS = list(read_lines(Path(__file__).with_name("terms.txt")))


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


def emissions(name: str, manifest: Path, work: Path) -> tuple[RecognizerInfo, list[np.ndarray]]:
    folder, items = work / f"{name}-earnings", read_manifest(manifest)
    if not (folder / "dev.tsv").is_file():
        recognizer = Recognizer.load(MODELS[name], device="auto")
        write_json(folder / "labels.json", recognizer.labels)
        rows = zip(items, recognizer.emissions(manifest), strict=True)
        write_split(folder, "dev", [(item.id, matrix, item.text) for item, matrix in rows])
    with np.load(folder / "dev.npz") as archive:
        matrices = [archive[item.id].astype(np.float32) for item in items]
    return RecognizerInfo(read_json(folder / "labels.json"), model=MODELS[name]), matrices


def calls_lm(name: str, labels: list[str], data: Path, work: Path) -> Path:
    path = work / f"{name}-calls.bin"
    return path if path.is_file() else train_ngram(data / "text/en-earnings.txt.xz", path, labels=labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/earnings"))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    manifest = arguments.data / "earnings22/dev.tsv"
    references = [item.text for item in read_manifest(manifest)]
    print(f"The {len(TERMS)} terms are said {terms_found(references, references)[0]} times.")
    for name in arguments.models:
        info, matrices = emissions(name, manifest, arguments.work)
        calls = calls_lm(name, info.labels, arguments.data, arguments.work)
        print(f"\n| {name} | WER | found | false | WER with the list | found | false |\n|---|" + "--:|" * 6)

        def cells(texts: list[str]) -> str:
            found, false = terms_found(references, texts)
            return f"{word_error_rate(references, texts):.1f} | {found} | {false}"

        plain = Decoder(info.labels)
        print(f"| greedy | {cells([plain.greedy(matrix).text for matrix in matrices])} | | | |")
        for row, lm in {
            "no LM": [],
            "default LMs": None,
            "4-gram of calls": calls,
            "4-gram of calls and SmolLM2": [calls, pretrained.ENGLISH_NEURAL],
        }.items():
            decoder = build_decoder(info, lm)
            results = (decoder.decode_batch(matrices, hotwords=terms) for terms in (None, TERMS))
            print(
                f"| {row} |", *(cells([part.text for part in found]) + " |" for found in results), flush=True
            )


if __name__ == "__main__":
    main()
