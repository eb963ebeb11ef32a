"""A processor for the hub's "with-lm" models that needs neither pyctcdecode nor kenlm."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lmdecode.compat.notices import warn_unused
from lmdecode.compat.pyctcdecode import Alphabet, BeamSearchDecoderCTC, constants
from lmdecode.compat.pyctcdecode.search import beams, threads_of, weighted
from lmdecode.decoding.options import MAX_BEAM, check_count
from lmdecode.emissions.checking import as_matrix
from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath

with needs_extra("models", "lmdecode.compat.transformers"):
    from transformers import AutoFeatureExtractor, AutoTokenizer, ProcessorMixin
    from transformers.utils import ModelOutput

__all__ = ["Wav2Vec2DecoderWithLMOutput", "Wav2Vec2ProcessorWithLM"]

_PADDING = -100.0
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
_LM_OPTIONS = ("alpha", "beta", "unk_score_offset", "score_boundary")


@dataclass
class Wav2Vec2DecoderWithLMOutput(ModelOutput):
    """Each field is a list by item for a batch, and a list by hypothesis if `n_best` is more than 1."""

    text: Any
    logit_score: Any = None
    lm_score: Any = None
    word_offsets: Any = None


class Wav2Vec2ProcessorWithLM(ProcessorMixin):
    """A feature extractor, a tokenizer and a decoder from `lmdecode.compat.pyctcdecode`."""

    def __init__(self, feature_extractor: Any, tokenizer: Any, decoder: BeamSearchDecoderCTC) -> None:
        super().__init__(feature_extractor, tokenizer)
        if not isinstance(decoder, BeamSearchDecoderCTC):
            raise InputError(
                f"decoder is a {type(decoder).__module__}.{type(decoder).__name__}; "
                "build it with lmdecode.compat.pyctcdecode"
            )
        if missing := self.get_missing_alphabet_tokens(decoder, tokenizer):
            raise InputError(
                f"the tokenizer has {sorted(missing)[:8]}, which the decoder's alphabet lacks; "
                "are they of the same model? If so, include them in its labels"
            )
        self.decoder = decoder

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: StrPath, *, neural_lm: Any = None, **kwargs: Any
    ) -> Self:
        """`alpha`, `beta`, `unk_score_offset` and `score_boundary` override what the model carries."""
        source = pretrained_model_name_or_path
        weights = {name: value for name in _LM_OPTIONS if (value := kwargs.pop(name, None)) is not None}
        encoding = kwargs.pop("unigram_encoding", None)
        if Path(source).is_dir():
            folder = Path(source, kwargs.get("subfolder") or "")
            decoder = BeamSearchDecoderCTC.load_from_dir(folder, encoding, neural_lm=neural_lm)
        else:
            options = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
            warn_unused(
                "the hub's client takes proxies from the environment", proxies=bool(kwargs.get("proxies"))
            )
            decoder = BeamSearchDecoderCTC.load_from_hf_hub(
                str(source), neural_lm=neural_lm, unigram_encoding=encoding, **options
            )
        if decoder.language_model is None:
            warn_unused("the decoder has no language model", **dict.fromkeys(weights, True))
        else:
            for name, value in weights.items():
                setattr(decoder.language_model, name, value)
        kwargs.setdefault("trust_remote_code", False)
        extractor = AutoFeatureExtractor.from_pretrained(source, **kwargs)
        return cls(extractor, AutoTokenizer.from_pretrained(source, **kwargs), decoder)

    def save_pretrained(self, save_directory: StrPath) -> None:
        super().save_pretrained(save_directory)
        self.decoder.save_to_dir(save_directory)

    @property
    def language_model(self) -> Any:
        return self.decoder.language_model

    @staticmethod
    def get_missing_alphabet_tokens(decoder: BeamSearchDecoderCTC, tokenizer: Any) -> set[str]:
        """But for <s> and </s>, which tokenizers list whether or not the model has columns for them."""
        delimiter = getattr(tokenizer, "word_delimiter_token", None)
        vocabulary = tokenizer.get_vocab()
        tokens = set(Alphabet.build_alphabet(token for token in vocabulary if token != delimiter).labels)
        if delimiter in vocabulary and not decoder.alphabet.is_bpe:
            tokens.add(" ")
        return tokens - {*decoder.alphabet.labels, "<s>", "</s>"}

    def __call__(
        self, audio: Any = None, *args: Any, text: Any = None, sampling_rate: Any = None, **kwargs: Any
    ) -> Any:
        """The features of `audio`, or the labels of `text`, or the features with the labels as "labels"."""
        if audio is None and text is None:
            raise InputError("give the processor audio, text or both")
        inputs = (
            None
            if audio is None
            else self.feature_extractor(audio, *args, sampling_rate=sampling_rate, **kwargs)
        )
        return _joined(inputs, None if text is None else self.tokenizer(text, **kwargs))

    def pad(self, input_features: Any = None, *args: Any, labels: Any = None, **kwargs: Any) -> Any:
        inputs = (
            None if input_features is None else self.feature_extractor.pad(input_features, *args, **kwargs)
        )
        return _joined(inputs, None if labels is None else self.tokenizer.pad(labels, **kwargs))

    def decode(
        self,
        logits: Any,
        beam_width: int | None = None,
        beam_prune_logp: float | None = None,
        token_min_logp: float | None = None,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
        output_word_offsets: bool = False,
        n_best: int = 1,
    ) -> Wav2Vec2DecoderWithLMOutput:
        pruning = beam_width, beam_prune_logp, token_min_logp
        weights = hotword_weight, alpha, beta, unk_score_offset, lm_score_boundary
        options = (*pruning, hotwords, *weights, output_word_offsets, n_best)
        batch = self.batch_decode([logits], None, 1, *options)
        return Wav2Vec2DecoderWithLMOutput(**{name: values[0] for name, values in batch.items()})

    def batch_decode(
        self,
        logits: Any,
        pool: Any = None,
        num_processes: int | None = None,
        beam_width: int | None = None,
        beam_prune_logp: float | None = None,
        token_min_logp: float | None = None,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
        output_word_offsets: bool = False,
        n_best: int = 1,
    ) -> Wav2Vec2DecoderWithLMOutput:
        """Rows of -100 are padding. The four parameters of the LM stay in force after the call."""
        self.decoder.reset_params(alpha, beta, unk_score_offset, lm_score_boundary)
        warn_unused("the pool sets the number of threads", num_processes=None not in (pool, num_processes))
        decoder = self.decoder.configured(
            _given(beam_width, constants.DEFAULT_BEAM_WIDTH),
            _given(beam_prune_logp, constants.DEFAULT_PRUNE_LOGP),
            _given(token_min_logp, constants.DEFAULT_MIN_TOKEN_LOGP),
        )
        matrices = (as_matrix(item, decoder.alphabet) for item in logits)
        unpadded = [matrix[matrix.max(1) != _PADDING] for matrix in matrices]
        weight = _given(hotword_weight, constants.DEFAULT_HOTWORD_WEIGHT)
        n = min(check_count("n_best", n_best, MAX_BEAM), decoder.beam_size)
        lists = beams(decoder, unpadded, n, threads_of(pool) or num_processes, weighted(hotwords, weight))

        def field(place: int, convert: Any = lambda value: value) -> list[Any]:
            values = [[convert(beam[place]) for beam in found] for found in lists]
            return [best for best, *_ in values] if n_best == 1 else values

        offsets = field(1, _offsets) if output_word_offsets else None
        return Wav2Vec2DecoderWithLMOutput(field(0), field(2), field(3), offsets)


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


def _joined(inputs: Any, labels: Any) -> Any:
    if inputs is not None and labels is not None:
        inputs["labels"] = labels["input_ids"]
    return _given(inputs, labels)


def _offsets(words: list[tuple[str, tuple[int, int]]]) -> list[dict[str, Any]]:
    return [{"word": word, "start_offset": start, "end_offset": end} for word, (start, end) in words]
