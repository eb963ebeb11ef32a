"""Build the bundled English n-gram from novels and from today's speech and writing."""

import argparse
import logging
import re
from pathlib import Path

from lmdecode import spell_numbers
from lmdecode.lm import mix_ngrams, prune_ngram, read_text, train_ngram

LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz'"]
NGRAMS = "2M"
# For each part of the mixture: its texts, its share, and the counts at or below which n-grams are dropped.
PARTS = {
    "novels": (["en-books"], 0.55, (0, 0, 0, 1)),
    "calls": (["en-earnings"], 0.15, (0,)),
    "dialogue": (["en-dialogue"], 0.15, (0, 0, 0, 1)),
    "articles": (["en-news", "wikitext2-train"], 0.15, (0, 0, 0, 1)),
}
_SENTENCE_END = re.compile(r"(?:(?<=\w{3}[.?!])|(?<= [.?!])) (?=[A-Z])")
_QUOTE = re.compile(r"(?<![^\W\d])['’‘]|['’‘](?![^\W\d])")


def spoken(path: Path) -> str:
    """A text as it would be said, a sentence a line."""
    text = "".join(f"{line}\n" for line in read_text(path))
    # WikiText is tokenised, and marks its headings with "=". Earnings-21 has tags such as <laugh>.
    text = re.sub(r" @(.)@ | (?=(?:'(?:s|t|d|m|re|ve|ll)|n't)\b)|(?<=[$£€]) ", r"\1", text)
    text = re.sub(r"(?m)^=.*|<(?!unk>)\w+>", "", text)
    return _QUOTE.sub(" ", spell_numbers(_SENTENCE_END.sub("\n", text)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/english"))
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    for part, (names, _, prune) in PARTS.items():
        if (work / f"{part}.arpa").is_file():
            continue
        texts = [arguments.data / "text" / f"{name}.txt.xz" for name in names]
        if part != "novels":
            said = work / f"{part}.txt"
            said.write_text("".join(map(spoken, texts)), encoding="utf-8")
            texts = [said]
        train_ngram(texts, work / f"{part}.arpa", order=4, labels=LABELS, prune=prune)
    shares = [share for _, share, _ in PARTS.values()]
    mix_ngrams([work / f"{part}.arpa" for part in PARTS], work / "mixed.arpa", weights=shares)
    prune_ngram(work / "mixed.arpa", work / "english.arpa.xz", ngrams=NGRAMS, decimals=2)


if __name__ == "__main__":
    main()
