"""The bundled character LMs: an n-gram of French, and an n-gram and an LSTM of French and English."""

import random
from pathlib import Path

from lmdecode.lm import adapt_lm, mix_ngrams, prune_ngram, read_text, train_ngram
from recipes.handwriting.texts import ENGLISH, FRENCH

ORDER = 8
LONG_TEXT_BYTES = 3_000_000
"""From a longer text, the 6-grams and above that occur once are left out."""
ENGLISH_SHARE = 0.25
NGRAMS = {"french": 1_400_000, "english-french": 1_800_000}
LSTM_CHARACTERS = {
    "copiste": 350_000, "modern": 900_000, "novels": 1_500_000, "manuscripts": 280_000,
    "english": 1_000_000, "english-books": 150_000, "english-letters": 50_000,
}  # fmt: skip


def build_ngrams(texts: dict[str, Path], work: Path) -> dict[str, Path]:
    """A file for each name in NGRAMS."""
    pruned = {name: work / f"{name}-chars.arpa.xz" for name in NGRAMS}
    if all(path.is_file() for path in pruned.values()):
        return pruned
    for language, names in (("french", FRENCH), ("english", ENGLISH)):
        parts = []
        for name in names:
            prune = (0, 0, 0, 0, 0, 1) if texts[name].stat().st_size > LONG_TEXT_BYTES else ()
            parts.append(
                train_ngram(texts[name], work / f"{name}.arpa", order=ORDER, unit="char", prune=prune)
            )
        mix_ngrams(parts, work / f"{language}-mixed.arpa", dev=texts[f"{language}-dev"])
    mix_ngrams(
        [work / "french-mixed.arpa", work / "english-mixed.arpa"],
        work / "english-french-mixed.arpa",
        weights=[1 - ENGLISH_SHARE, ENGLISH_SHARE],
        by_history=True,
    )
    for name, count in NGRAMS.items():
        prune_ngram(work / f"{name}-mixed.arpa", pruned[name], ngrams=count, decimals=2)
    return pruned


def build_lstm(texts: dict[str, Path], start: Path, work: Path) -> Path:
    """The French LSTM `start`, after one pass over older French and English as well."""
    chance, passages = random.Random(0), []
    for name, wanted in LSTM_CHARACTERS.items():
        lines = list(read_text(texts[name]))
        while wanted > 0:
            first = chance.randrange(len(lines))
            passages.append(" ".join(lines[first : first + chance.randint(1, 4)]))
            wanted -= len(passages[-1])
    chance.shuffle(passages)
    french, english = (list(read_text(texts[f"{language}-dev"])) for language in ("french", "english"))
    print(adapt_lm(start, passages, output := work / "lstm", dev=french + english, general=french, epochs=1))
    return output
