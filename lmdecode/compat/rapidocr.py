"""Language models for a RapidOCR engine."""

import copy
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.lm.languages.names import AUTO
from lmdecode.lm.languages.word_lists import is_installed
from lmdecode.recognizers.defaults import paddle_direction
from lmdecode.storage.files import StrPath
from lmdecode.text.transcript import Transcript
from lmdecode.transcription.options import Hotwords

__all__ = ["BeamDecode", "attach"]

_KEPT_NATS = 12.0


@dataclass
class _Page:
    batches: list[list[SparseEmissions]] = field(default_factory=list)
    decoder: Decoder | None = None
    """It is chosen once all the batches are there."""


_page: ContextVar[_Page | None] = ContextVar("page", default=None)
"""The image that this thread is reading."""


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
        page = _page.get()
        if page is None:
            batch = self.thinned(preds)
            decoder = self.decoder.for_document(batch)
        elif page.decoder is None:
            # This is the first pass, whose texts are thrown away.
            page.batches.append(self.thinned(preds))
            return [("", 0.0)] * len(preds), [None] * len(preds)
        else:
            batch, decoder = page.batches.pop(0), page.decoder
        transcripts = decoder.decode_batch(batch, threads=1, hotwords=self.hotwords)
        paths = np.array([self._path(*pair) for pair in zip(transcripts, batch, strict=True)])
        # RapidOCR drops a line whose mean score is low. That judges the image, so each letter gets its
        # frame's highest probability, as it does without an LM.
        peaks = np.array([np.exp(emissions.best()[1]) for emissions in batch])
        ratios = wh_ratio_list or [max_wh_ratio] * len(batch)
        return self.greedy.decode(paths, peaks, return_word_box, ratios, max_wh_ratio, remove_duplicate=True)

    def thinned(self, preds: np.ndarray) -> list[SparseEmissions]:
        threshold = max(_KEPT_NATS, self.decoder.label_threshold)
        return [SparseEmissions.from_dense(matrix, threshold) for matrix in preds]

    def _path(self, transcript: Transcript, emissions: SparseEmissions) -> np.ndarray:
        """A label a frame: each token in its first, and the blank elsewhere."""
        path = np.zeros(len(emissions), np.int64)
        spaces = emissions.take(self._spaces)
        for token in transcript.tokens:
            # To the search, the plain and the ideographic space are one label.
            is_space = token.label in self._spaces
            path[token.start] = self._spaces[spaces[token.start].argmax()] if is_space else token.label or 0
        return path


class _PageRecognizer:
    """RapidOCR's recogniser, which decodes a few lines at a time, made to see a whole image's first.

    It is called twice. The second call is given the emissions of the first, so the network runs once.
    """

    def __init__(self, recognizer: Any) -> None:
        vars(self)["recognizer"] = recognizer

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("recognizer"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.recognizer, name, value)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        step = self.recognizer.postprocess_op
        if not isinstance(step, BeamDecode):
            return self.recognizer(*arguments, **options)
        previous = _page.set(page := _Page())
        try:
            first = self.recognizer(*arguments, **options)
            page.decoder = step.decoder.for_document([line for batch in page.batches for line in batch])
            replay = copy.copy(self.recognizer)
            replay.session = lambda images: None
            result = replay(*arguments, **options)
        finally:
            _page.reset(previous)
        result.elapse += first.elapse
        return result


def attach(
    engine: Any,
    lm: Any = None,
    *,
    hotwords: Hotwords | None = None,
    decoder: Decoder | StrPath | None = None,
    **options: Any,
) -> Any:
    """Make a `RapidOCR` engine decode with LMs and hotwords, and return it.

    `lm` and the options are `Decoder`'s. By default each image gets the LM of its own language, and `lm=[]`
    gives none. `decoder` is a ready one, or the folder that `lmdecode tune` wrote.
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
        if lm is None and is_installed() and options.get("lexicon") is None:
            lm = AUTO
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
    if not isinstance(recognizer, _PageRecognizer):
        engine.text_rec = _PageRecognizer(recognizer)
    return engine
