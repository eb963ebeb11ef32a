"""A general French LM, before and after adapting to Peraire's notebooks: python -m recipes.adapt.run DATA"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from lmdecode import Recognizer, Transcript, error_rate, read_manifest, tune
from lmdecode.lm import adapt_lm, read_text


def transcripts(manifest: Path) -> list[str]:
    """With the straight apostrophe, as the bundled recogniser writes it."""
    return [item.text.replace("’", "'") for item in read_manifest(manifest)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="handwriting", help="the recogniser")
    parser.add_argument("--lm", help="the general LM; by default the recogniser's own neural one")
    parser.add_argument("--work", type=Path, default=Path("work/adapt"))
    arguments = parser.parse_args()
    train, dev, test = (arguments.data / f"peraire/{part}.tsv" for part in ("train", "dev", "test"))
    recognizer = Recognizer.load(arguments.model)
    general = arguments.lm or next(
        lm.source for lm in recognizer.decoder().lms.values() if hasattr(lm, "source")
    )

    adapted = arguments.work / "peraire-lm"
    other_text = read_text(arguments.data / "copiste/dev.tsv")
    print(adapt_lm(general, transcripts(train), adapted, dev=transcripts(dev), general=other_text), "\n")

    parts = [(recognizer.emissions(path), transcripts(path)) for path in (dev, test)]

    def row(name: str, decode: Callable[[list[np.ndarray]], Iterable[Transcript]]) -> None:
        rates = (error_rate(texts, [found.text for found in decode(batch)], "cer") for batch, texts in parts)
        print(f"| {name} |", " | ".join(f"{100 * rate:.2f}" for rate in rates), "|", flush=True)

    print("| Decoding | dev CER | test CER |\n|---|--:|--:|")
    row("greedy", lambda batch: map(recognizer.decoder([]).greedy, batch))
    for name, lm in (("general LM", general), ("adapted LM", adapted)):
        decoder = tune(recognizer.decoder(lm, sentence_boundaries=False), *parts[0], metric="cer")
        row(name, decoder.decode_batch)


if __name__ == "__main__":
    main()
