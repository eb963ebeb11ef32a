"""The panel's language models, trained the way users train them: most on raw text, with no options."""

import json
from pathlib import Path
from typing import NamedTuple

from lmdecode import pretrained
from lmdecode.lm import train_ngram


class Ngram(NamedTuple):
    text: str
    unit: str
    order: int
    rewritten: bool = False
    """Whether the text is first reduced to the letters of wav2vec2."""


NGRAMS = {
    "en4": Ngram("en-books", "word", 4, True),
    "calls4": Ngram("en-earnings", "word", 4, True),
    "calls-chars": Ngram("en-earnings", "char", 6, True),
    "news3": Ngram("en-news", "word", 3),
    "news-chars": Ngram("en-news", "char", 6),
    "fr6": Ngram("fr-lines", "char", 6),
    "wikinews3": Ngram("fr-wikinews", "word", 3),
    "peraire-chars": Ngram("peraire/train.tsv", "char", 8),
    "novels3": Ngram("fr-novels", "word", 3),
}
OTHERS = {
    "lstm": str(next((pretrained.BUNDLED_MODELS["handwriting"] / "decoder" / "lm2").iterdir())),
}


def lm_source(name: str, data: Path, work: Path) -> str:
    """What `Decoder` takes as `lm`. An n-gram is trained on first use."""
    if name not in NGRAMS:
        return OTHERS.get(name, name)
    ngram, path = NGRAMS[name], work / f"{name}.bin"
    if not path.is_file():
        labels = (
            json.loads((data / "emissions/wav2vec2/labels.json").read_text()) if ngram.rewritten else None
        )
        text = data / (ngram.text if ngram.text.endswith(".tsv") else f"text/{ngram.text}.txt.xz")
        train_ngram(text, path, unit=ngram.unit, order=ngram.order, labels=labels)
    return str(path)
