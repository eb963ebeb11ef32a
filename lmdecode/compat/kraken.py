"""A `decoder` for kraken's recognition models."""

from typing import Any

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.emissions.checking import logarithm
from lmdecode.errors import InputError

__all__ = ["BeamDecoder", "codec_labels"]

Cut = tuple[int, int, int, float]
"""A label, its first and last frame, and its peak probability."""


def codec_labels(codec: Any) -> list[str]:
    """The label of each column of a kraken model. Those that its codec leaves out write nothing."""
    if not hasattr(codec, "c2l"):
        raise InputError(f"a {type(codec).__name__} is not a kraken codec; give the model's `codec`")
    labels = ["", *["<unused>"] * codec.max_label]
    for text, code in codec.c2l.items():
        if len(code) != 1:
            raise InputError(
                f"the codec writes {text!r} as {len(code)} labels; an LM needs a label a grapheme"
            )
        labels[code[0]] = text
    return labels


class BeamDecoder:
    """The search as kraken calls it. `lm` and the options are `Decoder`'s.

    `decoder` is the `Decoder` that does the work, and may be replaced by a tuned or a saved one.
    """

    def __init__(self, codec: Any, lm: Any = None, *, threads: int | None = None, **options: Any) -> None:
        labels = codec_labels(codec)
        boundary = " " if " " in labels else None
        usual: dict[str, Any] = {"blank": 0, "boundary": boundary, "sentence_boundaries": False}
        self.decoder = Decoder(labels, lm, **(usual | options))
        self.threads = threads

    def __call__(self, outputs: Any, seq_lens: Any = None) -> list[list[Cut]]:
        """`outputs` are probabilities, (labels, frames) or (batch, labels, frames)."""
        if hasattr(outputs, "detach"):
            outputs = outputs.detach().float().cpu()
        batch = np.array(np.asarray(outputs), np.float32, ndmin=3)
        width = len(self.decoder.labels)
        if batch.ndim != 3 or batch.shape[1] < width:
            raise InputError(
                f"outputs have the shape {batch.shape}, not (batch, {width}, frames); "
                "is the codec that of this model?"
            )
        # A network may have more outputs than its codec has labels.
        emissions = logarithm(batch[:, :width].transpose(0, 2, 1))
        lines = []
        for probabilities, best in zip(
            batch, self.decoder.decode_batch(emissions, seq_lens, self.threads), strict=True
        ):
            # kraken takes frame order, and puts right-to-left text in reading order itself.
            spans = sorted((token.start, token.end, token.label or 0) for token in best.tokens)
            lines.append(
                [
                    (label, start, end - 1, float(probabilities[label, start:end].max()))
                    for start, end, label in spans
                ]
            )
        return lines
