"""Train on five hours of LibriSpeech, and decode with LMs: python -m recipes.mini_librispeech.run DATA"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lmdecode import Recognizer, tune
from lmdecode.formats.files import read_lines
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.recognizers.bilstm.trainer import train_recognizer
from recipes.common.corpora import Row, argument_parser, prepare
from recipes.common.results import Table, recognize

NEURAL = "HuggingFaceTB/SmolLM2-135M"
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
    parser = argument_parser(__doc__, "mini_librispeech", minutes=36)
    parser.add_argument("--ngram", type=Path, help="a word n-gram; by default, a 4-gram of text/en-books")
    parser.add_argument("--neural", default=NEURAL, help='a neural LM, or "" for none')
    arguments = parser.parse_args()
    corpus, work = arguments.data / "mini-librispeech", arguments.work
    manifests = prepare(corpus, work, partial(list_part, corpus))
    if not arguments.model:
        train_recognizer(manifests["train"], manifests["dev"], work / "model", minutes=arguments.minutes)
    recognizer = Recognizer.load(arguments.model or work / "model")
    dev, test = (recognize(recognizer, manifests[part]) for part in ("dev", "test"))

    ngram = arguments.ngram or work / "en4.bin"
    if not arguments.ngram and not ngram.exists():
        train_ngram(arguments.data / "text/en-books.txt.xz", ngram, order=4)

    table = Table(dev, test, "wer")
    table.greedy(recognizer.decoder([]))
    decoder = tune(recognizer.decoder(ngram), dev.emissions, dev.references)
    table.search("word 4-gram", decoder)
    if arguments.neural:
        # Tuning decodes several times, so the dear LM is tuned on a third of dev.
        ((name, weight),) = decoder.weights.items()
        decoder = decoder.replace(lm={decoder.lms[name]: weight / 2, arguments.neural: weight / 2})
        decoder = tune(decoder, dev.emissions[::3], dev.references[::3])
        table.search(f"word 4-gram and {Path(arguments.neural).name}", decoder)
    decoder.save(work / "decoder")


if __name__ == "__main__":
    main()
