"""Train a handwriting recogniser on Copiste, and decode it with LMs: python -m recipes.copiste.run DATA"""

from pathlib import Path

import numpy as np

from lmdecode import (
    Decoder,
    Recognizer,
    pretrained,
    read_json,
    read_manifest,
    train_recognizer,
    tune,
    write_text,
)
from lmdecode.lm import mix_ngrams, prune_ngram, train_ngram
from lmdecode.recognizers.bilstm.model import Model
from recipes.common.corpora import argument_parser
from recipes.common.results import Part, Table, recognize, tune_rescoring
from recipes.copiste.prepare import extra_lines, prepare_copiste

NEURAL = pretrained.BUNDLED_MODELS["handwriting"] / "decoder/lm2/french-lstm"
ORDER = 8
NGRAM_SIZE = "8.5M"
FURTHER_RATE = 2e-3


def build_ngram(data: Path, manifests: dict[str, Path], labels: list[str], work: Path) -> Path:
    """Copiste's training prose mixed with general French, pruned to NGRAM_SIZE."""
    if not (ngram := work / "french-chars.bin").exists():
        items = read_manifest(manifests["train"])
        prose = [item.text for item in items if item.extra.get("kind", "prose") == "prose"]
        write_text(work / "prose.txt", "\n".join(prose) + "\n")
        models = [
            train_ngram(text, work / f"{name}.arpa", order=ORDER, unit="char", labels=labels)
            for name, text in {"prose": work / "prose.txt", "general": data / "text/fr-lines.txt.xz"}.items()
        ]
        mix_ngrams(models, work / "mixed.arpa", dev=manifests["dev"])
        prune_ngram(work / "mixed.arpa", ngram, size=NGRAM_SIZE)
    return ngram


def previous_lines(part: Part, decoder: Decoder) -> list[str]:
    """For each line, what `decoder` reads in the line above it. An id is PAGE-NUMBER."""
    texts = [result.text for result in decoder.decode_batch(part.emissions)]
    pages = [name.rpartition("-")[0] for name in part.ids]
    return [texts[i - 1] if i and pages[i] == pages[i - 1] else "" for i in range(len(texts))]


def compare(plain: Decoder, dev: Part, test: Part, ngram: Path, neural: str) -> Decoder:
    """Print the table, and return the decoder with all the LMs."""
    table = Table(dev, test, "cer")
    table.greedy(plain)
    first = tune(plain.replace(lm=ngram), dev.emissions, dev.references, metric="cer")
    table.search(f"character {ORDER}-gram", first)
    if not neural:
        return first
    ((name, weight),) = first.weights.items()
    both = first.replace(lm={first.lms[name]: weight / 2, neural: weight / 2})
    both = tune(both, dev.emissions, dev.references, metric="cer")
    rescorer = tune_rescoring(both, dev, "cer")
    table.row("and the LSTM, 16-best rescoring", lambda part: rescorer.rescore(part.emissions, 16), rescorer)
    table.search("and the LSTM, fused", both)
    table.row(
        "fused, after the previous line",
        lambda part: both.decode_batch(part.emissions, context=previous_lines(part, first)),
        both,
    )
    return both


def saved_part(folder: Path, name: str) -> Part:
    items = read_manifest(folder / f"{name}.tsv")
    with np.load(folder / f"{name}.npz") as matrices:
        return Part([i.id for i in items], [matrices[i.id] for i in items], [i.text for i in items])


def main() -> None:
    parser = argument_parser(__doc__, "copiste", minutes=56)
    parser.add_argument("--neural", default=str(NEURAL), help='a neural LM, or "" for none')
    parser.add_argument("--emissions", type=Path, help="decode this folder of saved emissions instead")
    parser.add_argument("--from", dest="start", help="train this recogniser further")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    manifests = prepare_copiste(data / "copiste", work)

    if folder := arguments.emissions:
        labels = read_json(folder / "labels.json")
        dev, test = (saved_part(folder, part) for part in ("dev", "test"))
        ngram = build_ngram(data, manifests, labels, work / "saved-emissions")
        compare(Decoder(labels, blank=0, sentence_boundaries=False), dev, test, ngram, arguments.neural)
        return

    if not arguments.model:
        train_recognizer(
            manifests["train"],
            manifests["dev"],
            work / "model",
            extra=extra_lines(data, work),
            start_from=arguments.start,
            learning_rate=FURTHER_RATE if arguments.start else None,
            minutes=arguments.minutes,
            lm=False,
        )
    trained = Recognizer.load(arguments.model or work / "model").backend
    assert isinstance(trained, Model)
    trained.save(bundle := work / "handwriting", half=True)
    recognizer = Recognizer.load(bundle)
    dev, test = (recognize(recognizer, manifests[part]) for part in ("dev", "test"))
    ngram = build_ngram(data, manifests, recognizer.labels, work)
    compare(recognizer.decoder([]), dev, test, ngram, arguments.neural).save(bundle / "decoder")


if __name__ == "__main__":
    main()
