"""pyctcdecode's decoder class, over `Decoder`."""

import logging
import os
import weakref
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

from lmdecode.compat.notices import warn_unused
from lmdecode.compat.pyctcdecode import kenlm_objects, members
from lmdecode.compat.pyctcdecode.alphabet import BPE_TOKEN as BPE_TOKEN
from lmdecode.compat.pyctcdecode.alphabet import Alphabet, verify_alphabet_coverage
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
from lmdecode.compat.pyctcdecode.language_model import (
    AbstractLanguageModel,
    LanguageModel,
    LMState,
    visible_names,
)
from lmdecode.compat.pyctcdecode.search import (
    OutputBeamMPSafe,
    Pruning,
    Search,
    WordFrames,
    beams,
    threads_of,
    weighted,
)
from lmdecode.decoding.decoder import Decoder
from lmdecode.emissions.checking import as_matrix
from lmdecode.errors import InputError, needs_extra
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath, write_text
from lmdecode.storage.pyctcdecode_folder import ALPHABET, HUB_PATTERNS, LM_FOLDER, read_decoder_folder

Frames = tuple[int, int]
OutputBeam = tuple[str, LMState | None, list[WordFrames], float, float]
"""The text, the LM state after it, its words, its acoustic score and its total score."""
NULL_FRAMES: Frames = (-1, -1)
EMPTY_START_BEAM: tuple[Any, ...] = ("", "", "", None, [], NULL_FRAMES, 0.0)

logger = logging.getLogger(__name__)


class BeamSearchDecoderCTC:
    """`neural_lm` adds LMs to the search, and takes whatever `Decoder`'s `lm` does.

    A `pool` is left idle, and as many threads do the work.
    """

    model_container: ClassVar[dict[bytes, AbstractLanguageModel | None]] = {}
    """Each living decoder's LM, under its `_model_key`."""
    _ALPHABET_SERIALIZED_FILENAME = ALPHABET
    _LANGUAGE_MODEL_SERIALIZED_DIRECTORY = LM_FOLDER

    def __init__(
        self,
        alphabet: Alphabet,
        language_model: AbstractLanguageModel | None = None,
        *,
        neural_lm: Any = None,
    ) -> None:
        self._alphabet = alphabet
        self._search = Search(alphabet, language_model, neural_lm)
        self._register(language_model)

    def _register(self, language_model: AbstractLanguageModel | None) -> None:
        self._first_model, self._model_key = language_model, os.urandom(16)
        self.model_container[self._model_key] = language_model
        weakref.finalize(self, self.model_container.pop, self._model_key, None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_first_model": self.language_model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._register(self._first_model)

    @property
    def alphabet(self) -> Alphabet:
        return self._alphabet

    @property
    def language_model(self) -> AbstractLanguageModel | None:
        return self.model_container.get(self._model_key, self._first_model)

    _language_model = language_model

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        given = zip(LanguageModel.JSON_ATTRS, (alpha, beta, unk_score_offset, lm_score_boundary), strict=True)
        params = {name: value for name, value in given if value is not None}
        if self.language_model is None:
            warn_unused("the decoder has no language model", **dict.fromkeys(params, True))
        else:
            self.language_model.reset_params(**params)

    def cleanup(self) -> None:
        """Takes the LM out of `model_container`. It is freed with its last decoder, even without this."""
        self._first_model = self.model_container.pop(self._model_key, self._first_model)

    @classmethod
    def clear_class_models(cls) -> None:
        cls.model_container.clear()

    def configured(
        self,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        start: LMState | None = None,
    ) -> Decoder:
        """The `Decoder` that does the work, with the LM's weights as they are now."""
        pruning = Pruning(beam_width, beam_prune_logp, token_min_logp)
        return self._search.decoder(self.language_model, pruning, start and start.origin)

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
        start = self._start(lm_start_state)
        decoder = self.configured(beam_width, beam_prune_logp, token_min_logp, start)
        return decoder.decode(
            logits, hotwords=weighted(hotwords, hotword_weight), context=start.text or None
        ).text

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
        start = self._start(lm_start_state)
        decoder = self.configured(beam_width, beam_prune_logp, token_min_logp, start)
        batch, phrases = [as_matrix(logits, decoder.alphabet)], weighted(hotwords, hotword_weight)
        (found,) = beams(decoder, batch, beam_width, 1, phrases, start.text, self._history(prune_history))
        has_lm = bool(decoder.weights)
        return [
            (text, start.after(text) if has_lm else None, words, acoustic, total)
            for text, words, acoustic, total in found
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
        decoder = self.configured(beam_width, beam_prune_logp, token_min_logp)
        phrases = weighted(hotwords, hotword_weight)
        return [
            best.text for best in decoder.decode_batch(logits_list, None, threads_of(pool), hotwords=phrases)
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
        decoder = self.configured(beam_width, beam_prune_logp, token_min_logp)
        phrases, history = weighted(hotwords, hotword_weight), self._history(prune_history)
        return beams(decoder, logits_list, beam_width, threads_of(pool), phrases, "", history)

    def save_to_dir(self, filepath: StrPath) -> None:
        """Write pyctcdecode's folder. It has no place for a neural LM."""
        lm_folder = Path(filepath) / LM_FOLDER
        if self.language_model is not None:
            lm_folder.mkdir(parents=True, exist_ok=True)
            self.language_model.save_to_dir(lm_folder)
        elif lm_folder.exists():
            raise InputError(f"{filepath}: holds an LM, but this decoder has none; give another folder")
        write_text(Path(filepath) / ALPHABET, self._alphabet.dumps())
        for name in self._search.neural_lms:
            logger.warning("%s is not saved with the decoder; pass neural_lm= again when you load it", name)

    @staticmethod
    def parse_directory_contents(filepath: StrPath) -> dict[str, str | None]:
        """The paths of a folder that is just as pyctcdecode wants it. `load_from_dir` asks for less."""
        names = visible_names(filepath)
        if ALPHABET not in names or (len(names) > 1 and LM_FOLDER not in names):
            raise InputError(f"{filepath}: expected {ALPHABET}, alone or with {LM_FOLDER}, found {names}")
        lm_folder = str(Path(filepath, LM_FOLDER)) if LM_FOLDER in names else None
        return {"alphabet": str(Path(filepath, ALPHABET)), "language_model": lm_folder}

    @classmethod
    def load_from_dir(
        cls, filepath: StrPath, unigram_encoding: str | None = None, *, neural_lm: Any = None
    ) -> Self:
        saved = read_decoder_folder(filepath)
        model = (
            LanguageModel.load_from_dir(Path(filepath) / LM_FOLDER, unigram_encoding) if saved.lm else None
        )
        return cls(Alphabet(saved.labels, saved.is_bpe), model, neural_lm=neural_lm)

    @classmethod
    def load_from_hf_hub(
        cls, model_id: str, cache_dir: str | None = None, *, neural_lm: Any = None, **kwargs: Any
    ) -> Self:
        """Fetch the decoder's files alone. `kwargs` go to `huggingface_hub.snapshot_download`.

        `subfolder` and `unigram_encoding` are taken too.
        """
        with needs_extra("models", f"fetching {model_id} from the model hub"):
            from huggingface_hub import snapshot_download
        subfolder, encoding = kwargs.pop("subfolder", None) or "", kwargs.pop("unigram_encoding", None)
        kwargs.setdefault("allow_patterns", [Path(subfolder, pattern).as_posix() for pattern in HUB_PATTERNS])
        folder = Path(snapshot_download(model_id, cache_dir=cache_dir, **kwargs), subfolder)
        return cls.load_from_dir(folder, encoding, neural_lm=neural_lm)

    def _history(self, prune_history: bool) -> int | None:
        """How many finished words can still matter to the LM."""
        if not prune_history:
            return None
        return 1 if self.language_model is None else max(self.language_model.order - 1, 1)

    def _start(self, state: Any) -> LMState:
        if state is None:
            return LMState()
        models = [model for model, _ in members.shares(self.language_model)]
        if not models and not self._search.neural_lms:
            warn_unused("the decoder has no language model", lm_start_state=True)
            return LMState()
        if isinstance(state, LMState):
            return state
        if models and not any(map(members.is_native, models)):
            return LMState(origin=state)
        # Several models have a state each, after the same text. The one that remembers most tells it.
        pairs = zip(models, state if isinstance(state, list) else [state], strict=False)
        texts = [
            own if isinstance(own, LMState) else model.as_text(own)
            for model, own in pairs
            if isinstance(own, LMState) or (members.is_native(model) and kenlm_objects.is_state(own))
        ]
        if not texts:
            raise InputError(
                f"lm_start_state is a {type(state).__name__}; give the state of a beam from decode_beams, "
                'a kenlm.State, or LMState("the words before")'
            )
        return max(texts, key=lambda own: (not own.text.startswith("<unk>"), len(own.text.split())))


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
    """Words of the model that are not among `unigrams` pay `unk_score_offset`. By default all are known."""
    alphabet = Alphabet.build_alphabet(labels)
    if kenlm_model_path is None:
        warn_unused(
            "there is no kenlm_model_path",
            unigrams=unigrams is not None,
            alpha=alpha != DEFAULT_ALPHA,
            beta=beta != DEFAULT_BETA,
            unk_score_offset=unk_score_offset != DEFAULT_UNK_LOGP_OFFSET,
            lm_score_boundary=lm_score_boundary != DEFAULT_SCORE_LM_BOUNDARY,
        )
        return BeamSearchDecoderCTC(alphabet, neural_lm=neural_lm)
    source: Any = kenlm_model_path
    if unigrams is not None:
        unigrams = list(unigrams)
        verify_alphabet_coverage(alphabet, unigrams)
    elif isinstance(source, str | os.PathLike):
        source = NgramLM(source)
        unigrams = source.words
    model = LanguageModel(source, unigrams, alpha, beta, unk_score_offset, lm_score_boundary)
    return BeamSearchDecoderCTC(alphabet, model, neural_lm=neural_lm)
