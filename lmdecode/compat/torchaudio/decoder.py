"""torchaudio's decoder class and its factory, over `Decoder`."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM, IndexedLM
from lmdecode.compat.torchaudio.words import Homophones, read_lexicon
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.emissions import Matrix, as_batch, as_logits
from lmdecode.decoding.options import MAX_BEAM, check_count, check_weight
from lmdecode.decoding.stream import Stream
from lmdecode.errors import InputError, needs_extra
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath
from lmdecode.text.transcript import Transcript

with needs_extra("models", "lmdecode.compat.torchaudio"):
    import torch

Wording = Callable[[list[str]], tuple[list[str], float]]
"""From the search's words to those of the result, and what that adds to the score."""


class CTCHypothesis(NamedTuple):
    tokens: torch.Tensor
    """Token indices. As in torchaudio, a silence is added at each end."""
    words: list[str]
    """Empty without a lexicon."""
    score: float
    timesteps: torch.Tensor
    """The first frame of each token, counting from 1. The added silences are at 0 and past the end."""


class CTCDecoder:
    """Made by `ctc_decoder`. `decoder` is the `Decoder` that does the work."""

    def __init__(
        self,
        decoder: Decoder,
        tokens_dict: Dictionary,
        word_dict: Dictionary | None,
        wording: Wording,
        nbest: int,
        silence: int,
        sil_score: float,
    ) -> None:
        self.decoder = decoder
        self.tokens_dict = tokens_dict
        self.word_dict = word_dict
        self.nbest = nbest
        self.blank = decoder.blank
        self._alphabet = decoder.alphabet
        self._wording = wording
        self._silence = silence
        self._sil_score = sil_score
        self._chunks: list[Matrix] | None = None
        self._stream: Stream | None = None
        self._ended = False

    def __call__(self, emissions: Any, lengths: Any = None) -> list[list[CTCHypothesis]]:
        """The best hypotheses for each item of (batch, frames, tokens), on as many threads as torch uses."""
        matrices = [self._with_silence(matrix) for matrix in as_batch(emissions, lengths, self._alphabet)]
        lists = self.decoder.nbest_batch(matrices, self.nbest, threads=torch.get_num_threads())
        return [self._hypotheses(*pair) for pair in zip(lists, matrices, strict=True)]

    def decode_begin(self) -> None:
        self._chunks, self._ended = [np.empty((0, len(self._alphabet.pieces)), np.float32)], False
        # A stream gives only its best text, so longer lists are decoded from the chunks when asked for.
        self._stream = self.decoder.stream() if self.nbest == 1 else None

    def decode_step(self, emissions: Any) -> None:
        if self._chunks is None or self._ended:
            raise InputError("call decode_begin() before decode_step()")
        matrix = self._with_silence(as_logits(emissions, self._alphabet))
        if self._stream:
            self._stream.push(matrix)
        self._chunks.append(matrix)

    def decode_end(self) -> None:
        self._ended = True

    def get_final_hypothesis(self) -> list[CTCHypothesis]:
        """Before `decode_end`, the hypotheses for the frames so far."""
        if self._chunks is None:
            raise InputError("call decode_begin() and decode_step() before get_final_hypothesis()")
        matrix = np.concatenate(self._chunks)
        if self._stream and self._ended:
            return self._hypotheses([self._stream.finish()], matrix)
        return self._hypotheses(self.decoder.nbest(matrix, self.nbest), matrix)

    def idxs_to_tokens(self, idxs: Iterable[Any]) -> list[str]:
        return [self.tokens_dict.get_entry(int(index)) for index in idxs]

    def _with_silence(self, matrix: Matrix) -> Matrix:
        """A copy, since callers reuse their buffers. `sil_score` is earned by every frame of silence."""
        matrix = matrix.astype(np.float32)
        matrix[:, self._silence] += self._sil_score
        return matrix

    def _hypotheses(self, transcripts: list[Transcript], matrix: Matrix) -> list[CTCHypothesis]:
        # The search normalises each frame, and torchaudio scores the emissions as they are.
        offset = float(torch.from_numpy(matrix).logsumexp(1).sum(dtype=torch.float64))
        hypotheses = []
        for transcript in transcripts:
            spans = transcript.tokens
            steps = [(span.label, span.start + 1) for span in spans]
            if self._silence != self.blank:
                steps = [(self._silence, 0), *steps, *self._closing(matrix, spans[-1].end if spans else 0)]
            words, gain = self._wording([word.text for word in transcript.words])
            tokens = torch.tensor([token for token, _ in steps], dtype=torch.int64)
            timesteps = torch.tensor([frame for _, frame in steps], dtype=torch.int32)
            hypotheses.append(CTCHypothesis(tokens, words, transcript.score + offset + gain, timesteps))
        return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)

    def _closing(self, matrix: Matrix, end: int) -> list[tuple[int, int]]:
        """The silence that ends the last word, which a transcript leaves out, and the added one."""
        silent = np.append(matrix[end:].argmax(1) == self._silence, True)
        first = int(silent.argmax())
        frames = [first] if silent[first:].all() else [first, len(silent) - 1]
        return [(self._silence, end + frame + 1) for frame in frames]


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

    `beam_size_token` and `log_add` change nothing: tokens are chosen by a threshold, and paths always summed.
    A finite `unk_score` opens the vocabulary, and a word that the lexicon lacks comes out as `unk_word`.
    """
    tokens_dict = Dictionary(tokens, "tokens")
    for name, token in (("blank_token", blank_token), ("sil_token", sil_token)):
        if not tokens_dict.contains(token):
            raise InputError(f"{name} is {token!r}, which is not among the tokens {tokens_dict.entries[:8]}")
    blank, silence = tokens_dict.get_index(blank_token), tokens_dict.get_index(sil_token)
    ngram = NgramLM(lm, "word" if lexicon else "token") if isinstance(lm, str | os.PathLike) else None
    weight = check_weight("lm_weight", lm_weight) / (math.log(10) if ngram else 1)
    homophones = Homophones(read_lexicon(lexicon, tokens_dict), ngram) if lexicon else None
    marks_words = any(token.startswith("▁") and token != "▁" for token in tokens_dict.entries)
    decoder = Decoder(
        tokens_dict.entries,
        blank=blank,
        boundary=None if marks_words or silence == blank else tokens_dict.get_entry(silence),
        lexicon=homophones.entries if homophones else None,
        beam_size=beam_size,
        beam_threshold=beam_threshold,
        word_bonus=word_score if lexicon else 0,
        token_bonus=0,
    )
    known = decoder.lexicon
    word_dict = Dictionary(lm_dict, "lm_dict") if lm_dict else None
    if homophones and word_dict is None:
        word_dict = Dictionary(dict.fromkeys([*homophones.entries, unk_word]), "the lexicon")
    is_open = known is not None and unk_score > -math.inf

    def written(word: str) -> str:
        return (known and known.written(word)) or unk_word

    def wording(words: list[str]) -> tuple[list[str], float]:
        if homophones is None:
            return [], 0.0
        words, gain = homophones.choose([written(word) for word in words] if is_open else words)
        return words, weight * gain

    model: Any = ngram
    if lm is not None and ngram is None:
        own: Any = lm
        if known and word_dict:
            model = IndexedLM(own, "word", lambda word: word_dict.get_index(written(word)))
        else:
            model = IndexedLM(own, "token", tokens_dict.get_index)
    changes: dict[str, Any] = {"lexicon": None} if is_open else {}
    decoder = decoder.replace(lm=[(model, weight)] if model else None, **changes)
    nbest, sil_score = check_count("nbest", nbest, MAX_BEAM), check_weight("sil_score", sil_score)
    return CTCDecoder(decoder, tokens_dict, word_dict, wording, nbest, silence, sil_score)
