"""Language models for a RapidOCR engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.recognizers.defaults import paddle_direction
from lmdecode.storage.files import StrPath
from lmdecode.text.transcript import Transcript
from lmdecode.transcription.options import Hotwords

__all__ = ["BeamDecode", "attach"]

_KEPT_NATS = 12.0


class BeamDecode:
    """The search in the place of RapidOCR's greedy step. `decoder` and `hotwords` may be set at any time."""

    def __init__(self, greedy: Any, decoder: Decoder, hotwords: Hotwords | None = None) -> None:
        self.greedy = greedy
        self.decoder = decoder
        self.hotwords = hotwords
        self._spaces = [column for column, label in enumerate(greedy.character) if label.isspace()]

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("greedy"), name)

    def __call__(
        self,
        preds: np.ndarray,
        return_word_box: bool = False,
        *,
        wh_ratio_list: Sequence[float] | None = None,
        max_wh_ratio: float = 1.0,
    ) -> Any:
        """RapidOCR's own step makes texts, scores and words, from a path that spells the search's result."""
        threshold = max(_KEPT_NATS, self.decoder.label_threshold)
        batch = [SparseEmissions.from_dense(matrix, threshold) for matrix in preds]
        transcripts = self.decoder.decode_batch(batch, threads=1, hotwords=self.hotwords)
        paths = np.array([self._path(*pair) for pair in zip(transcripts, preds, strict=True)])
        # RapidOCR drops a line whose mean score is low. That judges the image, so each letter gets its
        # frame's highest probability, as it does without an LM.
        peaks = np.array([np.exp(emissions.best()[1]) for emissions in batch])
        ratios = wh_ratio_list or [max_wh_ratio] * len(batch)
        return self.greedy.decode(paths, peaks, return_word_box, ratios, max_wh_ratio, remove_duplicate=True)

    def _path(self, transcript: Transcript, probabilities: np.ndarray) -> np.ndarray:
        """A label a frame: each token in its first, and the blank elsewhere."""
        path = np.zeros(len(probabilities), np.int64)
        for token in transcript.tokens:
            # To the search, the plain and the ideographic space are one label.
            same = self._spaces if token.label in self._spaces else [token.label or 0]
            path[token.start] = same[probabilities[token.start, same].argmax()]
        return path


def attach(
    engine: Any,
    lm: Any = None,
    *,
    hotwords: Hotwords | None = None,
    decoder: Decoder | StrPath | None = None,
    **options: Any,
) -> Any:
    """Make a `RapidOCR` engine decode with LMs and hotwords, and return it.

    `lm` and the options are `Decoder`'s. `decoder` is a ready one, or the folder that `lmdecode tune` wrote.
    """
    # RapidOCR loads its recogniser on first use.
    recognizer: Any = (
        engine._load_rec_model() if hasattr(engine, "_load_rec_model") else getattr(engine, "text_rec", None)
    )
    greedy = getattr(recognizer, "postprocess_op", None)
    if greedy is None or not hasattr(greedy, "character"):
        raise InputError(
            f"a {type(engine).__name__} is not an engine; give rapidocr.RapidOCR(), version 3 or later"
        )
    greedy = greedy.greedy if isinstance(greedy, BeamDecode) else greedy
    labels = ["", *greedy.character[1:]]
    if decoder is None:
        usual: dict[str, Any] = {
            "blank": 0,
            "sentence_boundaries": False,
            "direction": paddle_direction(labels),
        }
        decoder = Decoder(labels, lm, **(usual | options))
    else:
        decoder = decoder if isinstance(decoder, Decoder) else Decoder.load(decoder)
        if decoder.labels[1:] != labels[1:]:
            raise InputError(
                f"the decoder was made for other labels ({len(decoder.labels):,}) than the engine's "
                f"({len(labels):,}); tune one with the engine's recogniser as --model"
            )
        changes = options if lm is None else options | {"lm": lm}
        decoder = decoder.replace(**changes) if changes else decoder
    recognizer.postprocess_op = BeamDecode(greedy, decoder, hotwords)
    return engine
