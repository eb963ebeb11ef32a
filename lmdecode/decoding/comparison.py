"""The scores that a decoder gives to rival texts for one input."""

from collections.abc import Iterable

from lmdecode.decoding.alignment import forced_path
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.emissions import Matrix, as_logits, log_softmax
from lmdecode.decoding.engine import Scored
from lmdecode.decoding.hotwords import Hotwords
from lmdecode.errors import InputError
from lmdecode.text.transcript import Transcript


class Comparer:
    def __init__(self, decoder: Decoder, hotwords: Hotwords | None) -> None:
        self._engine = decoder._engine
        self._hotwords = hotwords
        characters = self._engine.alphabet.characters
        self.one_case = characters in (characters.lower(), characters.upper())

    def logprobs(self, emissions: Matrix) -> Matrix:
        return log_softmax(as_logits(emissions, self._engine.alphabet))

    def allows(self, words: Iterable[str]) -> bool:
        """Whether the lexicon, if there is one, has all these words."""
        lexicon = self._engine.renderer.lexicon
        return not lexicon or all(lexicon.written(self._engine.to_frame_order(word)) for word in words)

    def __call__(self, logprobs: Matrix, texts: Iterable[str], context: str) -> dict[str, Transcript]:
        """Like `Decoder.align`, with one call to each neural LM. A text that no path spells is left out."""
        engine = self._engine
        job = engine.job(self._hotwords, context, False)
        found = {}
        for text in dict.fromkeys(texts):
            try:
                tokens, acoustic = forced_path(logprobs, engine.alphabet, engine.to_frame_order(text))
            except InputError:
                continue
            found[text] = Scored(engine.settings.account(job.request, tokens, acoustic))
        scored = engine.rescored([[entry] for entry in found.values()], [job] * len(found))
        renderer = engine.renderer.unconstrained()
        return {text: engine.transcript(one[0], renderer) for text, one in zip(found, scored, strict=True)}
