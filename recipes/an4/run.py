"""Train a speech recogniser on AN4, and decode it with a word n-gram: python -m recipes.an4.run DATA"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lmdecode import Recognizer, read_lines, train_recognizer, tune, write_text
from lmdecode.lm import read_text, train_ngram
from recipes.common.corpora import Row, argument_parser, prepare
from recipes.common.results import Table, recognize

DEV_SPEAKERS = {"fash", "fkdo", "ftal", "mcrt", "mema", "mjhp", "mmsh", "msct", "mtxj"}


def list_part(corpus: Path, part: str) -> Iterator[Row]:
    """A line of a transcription file reads `<s> YES </s> (an251-fash-b)`."""
    recordings = {path.stem: path for path in (corpus / "wav").rglob("*.wav")}
    for listing in corpus.glob(f"etc/an4_{'test' if part == 'test' else 'train'}.transcription"):
        for text, name in re.findall(r"(.*)\((.+)\)", "\n".join(read_lines(listing))):
            if (name.split("-")[1] in DEV_SPEAKERS) == (part == "dev"):
                yield Row(name, recordings[name], re.sub("</?s>", "", text).strip())


def main() -> None:
    arguments = argument_parser(__doc__, "an4", minutes=8).parse_args()
    corpus, work = arguments.data / "an4", arguments.work
    manifests = prepare(corpus, work, partial(list_part, corpus))
    if not arguments.model:
        train_recognizer(
            manifests["train"],
            manifests["dev"],
            work / "model",
            minutes=arguments.minutes,
            batch_size=16,
            lm=False,
        )
    recognizer = Recognizer.load(arguments.model or work / "model")
    dev, test = (recognize(recognizer, manifests[part]) for part in ("dev", "test"))

    ngram = train_ngram(manifests["train"], work / "words.bin", order=3)
    words = {word for line in read_text(manifests["train"]) for word in line.split()}
    write_text(lexicon := work / "words.txt", "\n".join(sorted(words)) + "\n")

    table = Table(dev, test, "wer")
    table.greedy(recognizer.decoder([]))
    for name, options in {
        "word 3-gram": {},
        "word 3-gram, training words only": {"lexicon": lexicon},
    }.items():
        table.search(name, tune(recognizer.decoder(ngram, **options), dev.emissions, dev.references))


if __name__ == "__main__":
    main()
