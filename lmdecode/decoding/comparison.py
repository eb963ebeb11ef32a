"""The scores that a decoder gives to rival texts for one input."""

from collections.abc import Iterable

from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.emissions import Matrix, as_logits, log_softmax
from lmdecode.decoding.hotwords import Hotwords
from lmdecode.text.transcript import Transcript


class Comparer:
    def __init__(self, decoder: Decoder, hotwords: Hotwords | None) -> None:
        self._decoder = decoder
        self._hotwords = hotwords
        characters = decoder.alphabet.characters
        self.one_case = characters in (characters.lower(), characters.upper())

    def logprobs(self, emissions: Matrix) -> Matrix:
        return log_softmax(as_logits(emissions, self._decoder.alphabet))

    def allows(self, words: Iterable[str]) -> bool:
        """Whether the lexicon, if there is one, has all these words."""
        lexicon = self._decoder.lexicon
        return not lexicon or all(lexicon.written(self._decoder.in_frame_order(word)) for word in words)

    def __call__(self, logprobs: Matrix, texts: Iterable[str], context: str) -> dict[str, Transcript]:
        return self._decoder.score_texts(logprobs, texts, hotwords=self._hotwords, context=context)
