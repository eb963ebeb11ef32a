"""The scores that a decoder gives to rival texts for one input."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from lmdecode.decoding.alignment import forced_path
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.hotwords import Hotwords
from lmdecode.decoding.rendering import Token
from lmdecode.emissions.checking import Emissions, Matrix, as_logits, log_softmax
from lmdecode.errors import InputError
from lmdecode.text.byte_labels import assembled
from lmdecode.text.direction import to_reading_order
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Span, Transcript

Replacement = tuple[int, int, list[str]]
"""The words [start, end) of a result, and the words to put in their place."""
Path = tuple[list[Token], float]


class Rivalry(NamedTuple):
    """A result, and rivals that each differ from it by some replacements, which are in order."""

    emissions: Emissions
    result: Transcript
    rivals: Sequence[Sequence[Replacement]]
    context: str


class Comparer:
    def __init__(self, decoder: Decoder, hotwords: Hotwords | None) -> None:
        self._decoder = decoder
        self._hotwords = hotwords
        characters = decoder.alphabet.characters
        self.one_case = characters in (characters.lower(), characters.upper())

    def logprobs(self, emissions: Emissions) -> Matrix:
        return log_softmax(as_logits(emissions, self._decoder.alphabet))

    def allows(self, words: Iterable[str]) -> bool:
        """Whether the lexicon, if there is one, has all these words."""
        lexicon = self._decoder.lexicon
        return not lexicon or all(lexicon.written(self._decoder.in_frame_order(word)) for word in words)

    def __call__(self, logprobs: Matrix, texts: Iterable[str], context: str) -> dict[str, Transcript]:
        return self._decoder.score_texts(logprobs, texts, hotwords=self._hotwords, context=context)

    def compare(self, rivalries: Sequence[Rivalry]) -> list[list[Transcript | None]]:
        """Each result and then its rivals, scored with one call to each neural LM. None cannot be spelled.

        The LMs read whole texts. The acoustic score is relative to the result's, and comes from the frames
        of each replacement and its two neighbours: aligning costs frames times labels.
        """
        paths = [self._paths(rivalry) for rivalry in rivalries]
        scored = self._decoder.score_paths(
            [list(filter(None, group)) for group in paths],
            hotwords=self._hotwords,
            contexts=[rivalry.context for rivalry in rivalries],
        )
        return [
            [next(found) if path else None for path in group]
            for group, found in zip(paths, map(iter, scored), strict=True)
        ]

    def _as_read(self, word: Span, tokens: Sequence[Token]) -> str:
        """A word as its labels spell it, since they may have no way to spell a hotword such as "COVID-19"."""
        labels = (label for label, start, _, _ in tokens if word.start <= start < word.end)
        text = assembled(self._decoder.alphabet.write(labels)[0]).strip()
        return to_reading_order(text) if self._decoder.direction == "rtl" else text

    def _paths(self, rivalry: Rivalry) -> list[Path | None]:
        decoder, spans = self._decoder, rivalry.result.words
        logits = as_logits(rivalry.emissions, decoder.alphabet)
        ours: list[Token] = [
            (token.label or 0, token.start, token.end, 1.0)
            for token in sorted(rivalry.result.tokens, key=lambda token: token.start)
        ]
        words = [self._as_read(span, ours) if self._hotwords else span.text for span in spans]

        @cache
        def aligned(left: int, right: int, text: str) -> Path:
            tokens, score = forced_path(logits[left:right], decoder.alphabet, decoder.in_frame_order(text))
            while tokens and tokens[-1][0] == decoder.alphabet.space:
                tokens.pop()
            return [(label, left + start, left + end, peak) for label, start, end, peak in tokens], score

        def rival(replacements: Sequence[Replacement]) -> Path | None:
            tokens, gap = ours, 0.0
            for first, last, other in _windows(words, replacements):
                left = min((span.start for span in spans[first:last]), default=0)
                right = max((span.end for span in spans[first:last]), default=0)
                # At an end of the text, whichever side the script puts it on, all the frames are free.
                left = left if any(span.start < left for span in spans) else 0
                right = right if any(span.end > right for span in spans) else len(logits)
                try:
                    inside, score = aligned(left, right, join_words(other))
                    gap += score - aligned(left, right, join_words(words[first:last]))[1]
                except InputError:
                    return None
                tokens = [t for t in tokens if t[1] < left] + inside + [t for t in tokens if t[1] >= right]
            return tokens, gap

        return [(ours, 0.0), *map(rival, rivalry.rivals)]


def _windows(words: Sequence[str], replacements: Iterable[Replacement]) -> list[Replacement]:
    """The replacements widened by a word on either side, and joined where they then overlap."""
    windows: list[Replacement] = []
    for start, end, other in replacements:
        first, last = max(start - 1, 0), min(end + 1, len(words))
        before = list(words[first:start])
        if windows and windows[-1][1] > first:
            first, _, before = windows.pop()
        windows.append((first, last, [*before, *other, *words[end:last]]))
    return windows
