"""pyctcdecode's decoder class, over `Decoder`."""

import logging
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Self

from lmdecode.compat.pyctcdecode import members
from lmdecode.compat.pyctcdecode.alphabet import BPE_TOKEN, UNK_BPE_TOKEN, Alphabet
from lmdecode.compat.pyctcdecode.constants import (
    DEFAULT_ALPHA,
    DEFAULT_BEAM_WIDTH,
    DEFAULT_BETA,
    DEFAULT_HOTWORD_WEIGHT,
    DEFAULT_MIN_TOKEN_LOGP,
    DEFAULT_PRUNE_BEAMS,
    DEFAULT_PRUNE_LOGP,
    DEFAULT_SCORE_LM_BOUNDARY,
    DEFAULT_UNK_LOGP_OFFSET,
)
from lmdecode.compat.pyctcdecode.language_model import AbstractLanguageModel, LanguageModel, LMState
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.emissions import as_matrix
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.decoding.weighted_lm import listed
from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath, write_text
from lmdecode.storage.pyctcdecode_folder import ALPHABET, HUB_PATTERNS, LM_FOLDER, read_decoder_folder

WordFrames = tuple[str, tuple[int, int]]
OutputBeam = tuple[str, LMState | None, list[WordFrames], float, float]
"""The text, the LM state after it, its words, its acoustic score and its total score."""
OutputBeamMPSafe = tuple[str, list[WordFrames], float, float]

logger = logging.getLogger(__name__)


class BeamSearchDecoderCTC:
    """`neural_lm` adds LMs to the search, and takes whatever `Decoder`'s `lm` does.

    A `pool` is accepted and left idle: threads do the work. `prune_history` changes nothing, since hypotheses
    that end alike are always merged.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        language_model: AbstractLanguageModel | None = None,
        *,
        neural_lm: Any = None,
    ) -> None:
        self._alphabet = alphabet
        self._language_model = language_model
        self._models = members.shares(language_model)
        labels = ["<unk>" if label == UNK_BPE_TOKEN else label for label in alphabet.labels]
        self._decoder = Decoder(
            labels,
            [(members.as_lm(model), 1.0) for model, _ in self._models] + listed(neural_lm),
            blank="",
            boundary=BPE_TOKEN if alphabet.is_bpe else " " if " " in labels else None,
            word_bonus=0,
            token_bonus=0,
        )
        self._latest: tuple[Any, Decoder] = None, self._decoder

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        given = zip(LanguageModel.JSON_ATTRS, (alpha, beta, unk_score_offset, lm_score_boundary), strict=True)
        if self._language_model is not None:
            self._language_model.reset_params(**{name: value for name, value in given if value is not None})

    def cleanup(self) -> None:
        """Nothing to do: an LM is freed with its last decoder."""

    @classmethod
    def clear_class_models(cls) -> None:
        """Nothing to do: the class holds no LM."""

    def decode(
        self,
        logits: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: LMState | None = None,
    ) -> str:
        decoder = self._configured(beam_width, beam_prune_logp, token_min_logp)
        context = _state(lm_start_state).text or None
        return decoder.decode(logits, hotwords=_weighted(hotwords, hotword_weight), context=context).text

    def decode_beams(
        self,
        logits: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: LMState | None = None,
    ) -> list[OutputBeam]:
        """Up to `beam_width` texts within `beam_prune_logp` of the best, best first."""
        decoder = self._configured(beam_width, beam_prune_logp, token_min_logp)
        start, weighted = _state(lm_start_state), _weighted(hotwords, hotword_weight)
        batch = [as_matrix(logits, decoder.alphabet)]
        (found,) = decoder.hypotheses(batch, beam_width, None, 1, hotwords=weighted, context=start.text)
        has_lm = bool(decoder.weights)
        return [
            (text, start.after(text) if has_lm else None, words, acoustic, total)
            for text, words, acoustic, total in _beams(decoder, found)
        ]

    def decode_batch(
        self,
        pool: Any,
        logits_list: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[str]:
        decoder = self._configured(beam_width, beam_prune_logp, token_min_logp)
        weighted = _weighted(hotwords, hotword_weight)
        return [
            best.text for best in decoder.decode_batch(logits_list, None, _threads(pool), hotwords=weighted)
        ]

    def decode_beams_batch(
        self,
        pool: Any,
        logits_list: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[list[OutputBeamMPSafe]]:
        decoder = self._configured(beam_width, beam_prune_logp, token_min_logp)
        return _beams_batch(decoder, logits_list, _threads(pool), hotwords, hotword_weight, beam_width)

    def save_to_dir(self, filepath: StrPath) -> None:
        """Write pyctcdecode's folder. It has no place for a neural LM."""
        lm_folder = Path(filepath) / LM_FOLDER
        if self._language_model is not None:
            self._language_model.save_to_dir(lm_folder)
        elif lm_folder.exists():
            raise InputError(f"{filepath}: holds an LM, but this decoder has none; give another folder")
        write_text(Path(filepath) / ALPHABET, self._alphabet.dumps())
        for name in list(self._decoder.lms)[len(self._models) :]:
            logger.warning("%s is not saved with the decoder; pass neural_lm= again when you load it", name)

    @classmethod
    def load_from_dir(
        cls, filepath: StrPath, unigram_encoding: str | None = None, *, neural_lm: Any = None
    ) -> Self:
        saved = read_decoder_folder(filepath)
        model = LanguageModel._from_saved(saved.lm, unigram_encoding) if saved.lm else None
        return cls(Alphabet(saved.labels, saved.is_bpe), model, neural_lm=neural_lm)

    @classmethod
    def load_from_hf_hub(
        cls, model_id: str, cache_dir: str | None = None, *, neural_lm: Any = None, **kwargs: Any
    ) -> Self:
        """Fetch the decoder's files alone. `kwargs` go to `huggingface_hub.snapshot_download`."""
        with needs_extra("models", f"fetching {model_id} from the model hub"):
            from huggingface_hub import snapshot_download
        kwargs.setdefault("allow_patterns", list(HUB_PATTERNS))
        return cls.load_from_dir(
            snapshot_download(model_id, cache_dir=cache_dir, **kwargs), neural_lm=neural_lm
        )

    def _configured(self, beam_width: int, beam_prune_logp: float, token_min_logp: float) -> Decoder:
        terms = members.terms(self._models)
        key = terms, beam_width, beam_prune_logp, token_min_logp
        known, decoder = self._latest
        if key != known:
            for name, value in (("beam_prune_logp", beam_prune_logp), ("token_min_logp", token_min_logp)):
                if not value <= 0:
                    raise InputError(f"{name} is {value!r}; give a log-probability, such as -10")
            decoder = self._decoder.replace(
                weights=dict(zip(self._decoder.weights, terms.weights, strict=False)),
                word_bonus=terms.word_bonus,
                sentence_boundaries=terms.sentence_boundaries,
                beam_size=beam_width,
                beam_threshold=-beam_prune_logp,
                label_threshold=-token_min_logp,
            )
            self._latest = key, decoder
        return decoder


def build_ctcdecoder(
    labels: Iterable[str],
    kenlm_model_path: StrPath | None = None,
    unigrams: Collection[str] | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    unk_score_offset: float = DEFAULT_UNK_LOGP_OFFSET,
    lm_score_boundary: bool = DEFAULT_SCORE_LM_BOUNDARY,
    *,
    neural_lm: Any = None,
) -> BeamSearchDecoderCTC:
    """`unigrams` are needed only for a binary that was built without its word list."""
    model = None
    if kenlm_model_path is not None:
        model = LanguageModel(kenlm_model_path, unigrams, alpha, beta, unk_score_offset, lm_score_boundary)
    return BeamSearchDecoderCTC(Alphabet.build_alphabet(labels), model, neural_lm=neural_lm)


def _beams_batch(
    decoder: Decoder, batch: Any, threads: int | None, hotwords: Iterable[str] | None, weight: float, n: int
) -> list[list[OutputBeamMPSafe]]:
    lists = decoder.hypotheses(batch, n, None, threads, hotwords=_weighted(hotwords, weight))
    return [_beams(decoder, found) for found in lists]


def _beams(decoder: Decoder, found: list[Hypothesis]) -> list[OutputBeamMPSafe]:
    floor = found[0].score - decoder.beam_threshold
    return [
        (beam.spelling, beam.word_frames(), beam.acoustic, score)
        for beam in found
        if (score := beam.score) >= floor
    ]


def _weighted(hotwords: Iterable[str] | None, weight: float) -> dict[str, float] | None:
    """pyctcdecode's weight is for each word of a phrase."""
    if hotwords is None:
        return None
    phrases = [hotwords] if isinstance(hotwords, str) else hotwords
    return {phrase: weight * len(phrase.split()) for phrase in phrases}


def _state(state: Any) -> LMState:
    if isinstance(state, list) and state:
        state = state[0]
    if not isinstance(state, LMState | None):
        raise InputError(
            f"lm_start_state is a {type(state).__name__}; give the state of a beam from decode_beams, "
            'or LMState("the words before")'
        )
    return state or LMState()


def _threads(pool: Any) -> int | None:
    """As many as the pool has processes, which is how a program limits the cores that it takes."""
    return getattr(pool, "_processes", None)
