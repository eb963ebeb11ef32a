"""Train on five hours of LibriSpeech, and decode with LMs: python -m recipes.mini_librispeech.run DATA"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lmdecode import Recognizer, read_lines, train_recognizer, tune
from lmdecode.lm import train_ngram
from recipes.common.corpora import Row, argument_parser, prepare
from recipes.common.results import Part, Table, recognize, tune_rescoring

NEURAL = "HuggingFaceTB/SmolLM2-135M"
BEAM = 512
"""So weak a recogniser leaves the default beam with search errors."""
SUBSETS = {"train": ("train-clean-5", 1), "dev": ("dev-clean", 18), "test": ("test-clean", 13)}
"""The public folder of each part, and the step between the utterances that are kept."""


def list_part(corpus: Path, part: str) -> Iterator[Row]:
    folder, step = SUBSETS[part]
    listings = sorted(corpus.glob(f"**/{folder}/*/*/*.trans.txt"))
    lines = [(listing.parent, line) for listing in listings for line in read_lines(listing)]
    for chapter, line in lines[::step]:
        name, text = line.split(" ", 1)
        yield Row(name, chapter / f"{name}.flac", text)


def main() -> None:
    parser = argument_parser(__doc__, "mini_librispeech", minutes=28)
    parser.add_argument("--ngram", type=Path, help="a word n-gram; by default, a 4-gram of text/en-books")
    parser.add_argument("--neural", default=NEURAL, help='a neural LM, or "" for none')
    arguments = parser.parse_args()
    corpus, work = arguments.data / "mini-librispeech", arguments.work
    manifests = prepare(corpus, work, partial(list_part, corpus))
    if not arguments.model:
        train_recognizer(
            manifests["train"], manifests["dev"], work / "model", minutes=arguments.minutes, lm=False
        )
    recognizer = Recognizer.load(arguments.model or work / "model")
    dev, test = (recognize(recognizer, manifests[part]) for part in ("dev", "test"))

    ngram = arguments.ngram or work / "en4.bin"
    if not arguments.ngram and not ngram.exists():
        train_ngram(arguments.data / "text/en-books.txt.xz", ngram, order=4)

    table = Table(dev, test, "wer")
    table.greedy(recognizer.decoder([]))
    decoder = tune(recognizer.decoder(ngram, beam_size=BEAM), dev.emissions, dev.references)
    table.search("word 4-gram", decoder)
    decoder.save(work / "decoder")
    if arguments.neural:
        # Fusion would score this whole beam, so the dear LM ranks lists, and is tuned on a third of dev.
        ((name, weight),) = decoder.weights.items()
        both = decoder.replace(lm={decoder.lms[name]: weight / 2, arguments.neural: weight / 2})
        both = tune_rescoring(both, Part(*(column[::3] for column in dev)), "wer")
        title = f"and {Path(arguments.neural).name}, 16-best rescoring"
        table.row(title, lambda part: both.rescore(part.emissions, 16), both)


if __name__ == "__main__":
    main()
