"""A table of error rates, a row for each way of decoding a recogniser's emissions."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmdecode import Decoder, Metric, Recognizer, Transcript, error_rate, read_manifest


class Part(NamedTuple):
    ids: list[str]
    emissions: list[np.ndarray]
    references: list[str]


def recognize(recognizer: Recognizer, manifest: Path) -> Part:
    items = read_manifest(manifest)
    return Part([item.id for item in items], recognizer.emissions(manifest), [item.text for item in items])


def tune_rescoring(decoder: Decoder, dev: Part, metric: Metric) -> Decoder:
    """Rescoring gets its own split of the LM weight, because the n-gram alone has to fill its lists."""
    (ngram, neural), total = decoder.weights, sum(decoder.weights.values())

    def errors(candidate: Decoder) -> float:
        return error_rate(dev.references, [r.text for r in candidate.rescore(dev.emissions, 16)], metric)

    splits = ({ngram: (1 - share) * total, neural: share * total} for share in (0.2, 0.35, 0.5))
    return min((decoder.replace(weights=split) for split in splits), key=errors)


class Table:
    """Prints Markdown, a row at a time. Settings are chosen by `metric` on dev."""

    def __init__(self, dev: Part, test: Part, metric: Metric) -> None:
        self.dev, self.test, self.metric = dev, test, metric
        print(f"| Decoding | dev {metric.upper()} | test CER | test WER | CPU seconds on test | Settings |")
        print("|---|---|---|---|---|---|")

    def greedy(self, decoder: Decoder) -> None:
        self.row("greedy", lambda part: [decoder.greedy(matrix) for matrix in part.emissions])

    def search(self, name: str, decoder: Decoder) -> None:
        self.row(name, lambda part: decoder.decode_batch(part.emissions), decoder)

    def row(
        self, name: str, decode: Callable[[Part], Sequence[Transcript]], decoder: Decoder | None = None
    ) -> None:
        dev = error_rate(self.dev.references, [result.text for result in decode(self.dev)], self.metric)
        start = time.process_time()
        texts = [result.text for result in decode(self.test)]
        seconds = time.process_time() - start
        rates = [dev, *(error_rate(self.test.references, texts, metric) for metric in ("cer", "wer"))]
        cells = [name, *(f"{100 * rate:.2f}" for rate in rates), f"{seconds:.1f}", _settings(decoder)]
        print(f"| {' | '.join(cells)} |", flush=True)


def _settings(decoder: Decoder | None) -> str:
    if decoder is None:
        return ""
    weights = " and ".join(f"{weight:.2f}" for weight in decoder.weights.values())
    return (
        f"weight {weights}, word bonus {decoder.word_bonus:.2f}, token bonus {decoder.token_bonus:.2f}, "
        f"beam {decoder.beam_size}"
    )
