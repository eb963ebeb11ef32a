"""torchaudio's decoder class and its factory, over `Decoder`."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lmdecode.compat.notices import warn, warn_unused
from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM, IndexedLM, KenLM, ZeroLM
from lmdecode.compat.torchaudio.models import token_model, word_model
from lmdecode.compat.torchaudio.paths import find_path
from lmdecode.compat.torchaudio.sentences import Parser, ParsingLM, TokenScorer
from lmdecode.compat.torchaudio.spelling import Spelling
from lmdecode.compat.torchaudio.words import Homophones, read_lexicon
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.options import MAX_BEAM, check_count, check_weight
from lmdecode.decoding.stream import Stream
from lmdecode.emissions.checking import Emissions, Matrix, as_batch, as_logits, log_softmax
from lmdecode.errors import InputError, needs_extra
from lmdecode.lm.ngram.pricing import Pricing
from lmdecode.storage.files import StrPath
from lmdecode.text.alphabet import MAX_LABELS, Alphabet
from lmdecode.text.transcript import Transcript

with needs_extra("models", "lmdecode.compat.torchaudio"):
    import torch

Wording = Callable[[Sequence[str]], tuple[list[str], float]]
"""From the stretches of a text between its spaces to its words, and all of its score but the emissions'."""

# In nats below a frame's best token. With `beam_size_token` it is near what a float32 probability holds.
_TOKEN_THRESHOLD, _WIDEST_THRESHOLD = 18.0, 70.0
# What `Decoder` adds to that threshold if it has a lexicon.
_LEXICON_MARGIN = 10.0
# In nats. An unknown word that costs more cannot win, and an unfinished one is not taken for it.
_FORBIDDEN = -1000.0
# Until an LM in Python is asked, the search takes a token to cost its weight for each of its four bytes.
# So it gets a small weight, and its scores are scaled up to match.
_SMALL_WEIGHT = 1 / 16


class CTCHypothesis(NamedTuple):
    tokens: torch.Tensor
    """Token indices. As in torchaudio, a silence is added at each end."""
    words: list[str]
    """Empty without a lexicon."""
    score: float
    timesteps: torch.Tensor
    """The first frame of each token, counting from 1. The added silences are at 0 and past the end."""


class _Frames(NamedTuple):
    logprobs: Matrix
    offset: float
    """What normalising took from every path. torchaudio scores the emissions as they are."""


class CTCDecoder:
    """Made by `ctc_decoder`. `decoder` is the `Decoder` that does the work, on labels of its own."""

    def __init__(
        self,
        decoder: Decoder,
        tokens_dict: Dictionary,
        word_dict: Dictionary | None,
        wording: Wording,
        nbest: int,
        silence: int,
        sil_score: float,
        lm: CTCDecoderLM | None = None,
        beam_size_token: int | None = None,
    ) -> None:
        self.decoder = decoder
        self.tokens_dict = tokens_dict
        self.word_dict = word_dict
        self.lm = ZeroLM() if lm is None else lm
        self.nbest = nbest
        self.blank = decoder.blank
        self._columns = Alphabet(decoder.labels[: tokens_dict.index_size()], self.blank)
        self._wording = wording
        self._silence = silence
        self._sil_score = sil_score
        self._beam_size_token = beam_size_token
        self._chunks: list[_Frames] | None = None
        self._stream: Stream | None = None
        self._ended = False

    def __call__(self, emissions: Any, lengths: Any = None) -> list[list[CTCHypothesis]]:
        """The best hypotheses for each item of (batch, frames, tokens), on as many threads as torch uses."""
        fitted = (
            self._fitted(emissions) if hasattr(emissions, "shape") else list(map(self._fitted, emissions))
        )
        if getattr(fitted, "ndim", None) == 3:
            fitted = list(fitted)  # here the items always come first
        items = []
        for index, matrix in enumerate(as_batch(fitted, lengths, self._columns)):
            try:
                items.append(self._frames(matrix))
            except InputError as error:
                raise InputError(f"item {index}: {error}") from None
        matrices = [item.logprobs for item in items]
        lists = self.decoder.nbest_batch(matrices, self.nbest, threads=torch.get_num_threads())
        return [self._hypotheses(*pair) for pair in zip(lists, items, strict=True)]

    def decode_begin(self) -> None:
        self._chunks, self._ended = [_Frames(np.empty((0, len(self.decoder.labels)), np.float32), 0.0)], False
        # A stream gives only its best text, so longer lists are decoded from the chunks when asked for.
        self._stream = self.decoder.stream() if self.nbest == 1 else None

    def decode_step(self, emissions: Any) -> None:
        if self._chunks is None or self._ended:
            raise InputError("call decode_begin() before decode_step()")
        chunk = self._frames(as_logits(self._fitted(emissions), self._columns))
        if self._stream:
            self._stream.push(chunk.logprobs)
        self._chunks.append(chunk)

    def decode_end(self) -> None:
        self._ended = True

    def get_final_hypothesis(self) -> list[CTCHypothesis]:
        """Before `decode_end`, the hypotheses for the frames so far."""
        if self._chunks is None:
            raise InputError("call decode_begin() and decode_step() before get_final_hypothesis()")
        matrices, offsets = zip(*self._chunks, strict=True)
        frames = _Frames(np.concatenate(matrices), sum(offsets))
        if self._stream and self._ended:
            return self._hypotheses([self._stream.finish()], frames)
        return self._hypotheses(self.decoder.nbest(frames.logprobs, self.nbest), frames)

    def idxs_to_tokens(self, idxs: Iterable[Any]) -> list[str]:
        return self.tokens_dict.map_indices_to_entries(idxs)

    def _fitted(self, emissions: Any) -> Any:
        """With a column for each token. Models often have spare ones, and files of tokens spare lines."""
        width, shape = len(self._columns.labels), list(getattr(emissions, "shape", ()))
        if len(shape) < 2 or shape[-1] == width or shape[-1] <= max(self.blank, self._silence):
            return emissions
        counts = f"the emissions have {shape[-1]} columns for {width} tokens"
        if shape[-1] > width:
            warn(f"{counts}, so the last columns are not read")
            return emissions[..., :width]
        warn(f"{counts}, so the last tokens never occur")
        scores = torch.as_tensor(emissions).float()
        return torch.nn.functional.pad(scores, (0, width - shape[-1]), value=-math.inf)

    def _frames(self, matrix: Emissions) -> _Frames:
        """A copy, since callers reuse their buffers. `sil_score` is earned by every frame of silence."""
        scores = np.array(matrix, np.float32)
        if (count := self._beam_size_token) and count < scores.shape[1]:
            cut = np.zeros(scores.shape, bool)
            np.put_along_axis(cut, np.argpartition(-scores, count - 1)[:, count:], True, 1)
            if not isinstance(self._wording, TokenScorer):  # a lexicon may allow none of the others
                cut[:, [self.blank, self._silence]] = False
            scores[cut & ~np.isnan(scores)] = -np.inf
        scores[:, self._silence] += self._sil_score
        if len(self.decoder.labels) > scores.shape[1]:
            scores = np.column_stack([scores, scores[:, self._silence]])
        logprobs = log_softmax(scores)
        return _Frames(logprobs, float((scores.max(1) - logprobs.max(1)).sum(dtype=np.float64)))

    def _hypotheses(self, transcripts: list[Transcript], frames: _Frames) -> list[CTCHypothesis]:
        hypotheses = []
        log_add = self.decoder.paths == "sum"
        for transcript in transcripts:
            path, score = find_path(
                transcript, frames.logprobs, self.decoder.alphabet, self._silence, log_add
            )
            path = np.concatenate([[self._silence], path, [self._silence]])
            words, gain = self._wording(transcript.text.split())
            score += frames.offset + gain
            hypotheses.append(CTCHypothesis(self._get_tokens(path), words, score, self._get_timesteps(path)))
        return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)

    def _get_timesteps(self, idxs: Any) -> torch.Tensor:
        path = np.asarray(idxs)
        starts = np.flatnonzero((np.diff(path, prepend=-1) != 0) & (path != self.blank))
        return torch.from_numpy(starts.astype(np.int32))

    def _get_tokens(self, idxs: Any) -> torch.Tensor:
        return torch.from_numpy(np.asarray(idxs, np.int64)[self._get_timesteps(idxs).numpy()])


def ctc_decoder(
    lexicon: StrPath | None,
    tokens: StrPath | list[str],
    lm: StrPath | CTCDecoderLM | None = None,
    lm_dict: StrPath | None = None,
    nbest: int = 1,
    beam_size: int = 50,
    beam_size_token: int | None = None,
    beam_threshold: float = 50,
    lm_weight: float = 2,
    word_score: float = 0,
    unk_score: float = -math.inf,
    sil_score: float = 0,
    log_add: bool = False,
    blank_token: str = "-",
    sil_token: str = "|",
    unk_word: str = "<unk>",
) -> CTCDecoder:
    """`lm` is a model of words with a lexicon, and of tokens without one. `lm_weight` multiplies its log10.

    A finite `unk_score` opens the vocabulary, and a word that the lexicon lacks comes out as `unk_word`.
    """
    tokens_dict = Dictionary(tokens, "tokens")
    for name, token in (("blank_token", blank_token), ("sil_token", sil_token)):
        if not tokens_dict.contains(token):
            raise InputError(f"{name} is {token!r}, which is not among the tokens {tokens_dict.entries[:8]}")
    blank, silence = tokens_dict.get_index(blank_token), tokens_dict.get_index(sil_token)
    nbest, sil_score = check_count("nbest", nbest, MAX_BEAM), check_weight("sil_score", sil_score)
    lm_weight, word_score = check_weight("lm_weight", lm_weight), check_weight("word_score", word_score)
    if not isinstance(unk_score, Real) or not unk_score <= -_FORBIDDEN:
        raise InputError(f"unk_score is {unk_score!r}; give a number from -inf to {-_FORBIDDEN:g}")
    if beam_size_token:
        beam_size_token = check_count("beam_size_token", beam_size_token, MAX_LABELS)
    warn_unused("there is no lm", lm_weight=lm is None and lm_weight not in (0, 2))

    entries = read_lexicon(lexicon, tokens_dict, sil_token) if lexicon else None
    spelling = Spelling(tokens_dict, blank, silence, entries)
    word_dict: Dictionary | None
    if lexicon:
        model, word_dict = word_model(lm, lm_dict, lexicon, list(spelling.entries), unk_word)
        scores = lm_weight, word_score, float(unk_score) if unk_score > _FORBIDDEN else -math.inf
        search = _of_words(spelling, model, word_dict, *scores, unk_word)
    else:
        unused = {
            "word_score": word_score != 0,
            "unk_score": unk_score > -math.inf,
            "unk_word": unk_word != "<unk>",
        }
        warn_unused("there are no words without a lexicon", **unused)
        model, word_dict = token_model(lm, lm_dict, tokens_dict, silence, unk_word)
        search = _of_tokens(spelling, model, lm_weight)
    threshold = _WIDEST_THRESHOLD if beam_size_token else _TOKEN_THRESHOLD
    decoder = Decoder(
        spelling.labels,
        search.lms,
        blank=blank,
        boundary=" " if " " in spelling.labels else "",
        lexicon=search.lexicon,
        beam_size=beam_size,
        beam_threshold=beam_threshold,
        label_threshold=threshold - (_LEXICON_MARGIN if search.lexicon else 0),
        word_bonus=search.word_bonus,
        token_bonus=0,
        paths="sum" if log_add else "best",
    )
    return CTCDecoder(
        decoder, tokens_dict, word_dict, search.wording, nbest, silence, sil_score, model, beam_size_token
    )


class _Search(NamedTuple):
    wording: Wording
    lms: list[tuple[Any, float]]
    lexicon: Iterable[str] | None = None
    word_bonus: float = 0.0


def _of_tokens(spelling: Spelling, lm: CTCDecoderLM, lm_weight: float) -> _Search:
    indices = {label: index for index, label in enumerate(spelling.labels) if label}
    scorer = TokenScorer(lm, indices, lm_weight)
    if type(lm) is ZeroLM or not lm_weight:
        return _Search(scorer, [])
    if type(lm) is KenLM and lm.ngram.unit == "token":
        names = {label: lm.names[index] for label, index in indices.items()}
        return _Search(scorer, [(lm.ngram.priced(Pricing(names=names)), lm_weight / math.log(10))])
    return _Search(
        scorer, [(IndexedLM(lm, "token", indices.__getitem__, lm_weight / _SMALL_WEIGHT), _SMALL_WEIGHT)]
    )


def _of_words(
    spelling: Spelling,
    lm: CTCDecoderLM,
    word_dict: Dictionary,
    lm_weight: float,
    word_score: float,
    unk_score: float,
    unk_word: str,
) -> _Search:
    ngram = lm.ngram if type(lm) is KenLM and lm.ngram.unit == "word" and lm_weight > 0 else None
    homophones = Homophones(spelling.entries, ngram)
    scores = {"lm_weight": lm_weight, "word_score": word_score, "unk_score": unk_score}
    parser = Parser(homophones.words, spelling.spaced, lm, word_dict, **scores, unk_word=unk_word)
    is_open = unk_score > -math.inf
    allowed = list(homophones.words) if not is_open else None if spelling.spaced else parser.beginnings
    if ngram and isinstance(lm, KenLM):
        # The search knows the commonest word of each spelling. The parser then chooses in context.
        names = {}
        for text, words in homophones.words.items():
            known_as = [lm.names[word_dict.get_index(word)] for word in words]
            names[text] = (homophones.choose(known_as)[0] if len(words) > 1 else known_as)[0]
        weight = lm_weight / math.log(10)
        pricing = Pricing((unk_score - word_score) / weight if is_open else _FORBIDDEN, names=names)
        return _Search(parser, [(ngram.priced(pricing), weight)], allowed, word_score)
    if (type(lm) is ZeroLM or not lm_weight) and not is_open:
        return _Search(parser, [], allowed, word_score)
    return _Search(parser, [(ParsingLM(parser, 1 / _SMALL_WEIGHT), _SMALL_WEIGHT)], allowed)
