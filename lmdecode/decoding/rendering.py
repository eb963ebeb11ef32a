"""From the core's readings to transcripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, zip_longest

from lmdecode import _core
from lmdecode.decoding.confidence import Calibration
from lmdecode.decoding.hotword_writer import HotwordWriter
from lmdecode.decoding.lexicon import Lexicon
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import completed_by_each
from lmdecode.text.direction import reading_order, to_reading_order
from lmdecode.text.scripts import join_words
from lmdecode.text.transcript import Alternative, Span, Spans, Transcript

Token = tuple[int, int, int, float]
"""A label, its first frame, the frame after its last, and its peak probability."""
Word = tuple[str, int, int, bool]
"""As the labels spell it, with its frames, and whether it follows the word before without a space."""


@dataclass(frozen=True)
class Renderer:
    alphabet: Alphabet
    native: _core.Alphabet
    lexicon: Lexicon | None
    right_to_left: bool
    calibration: Calibration

    def unconstrained(self) -> "Renderer":
        return replace(self, lexicon=None) if self.lexicon else self

    def transcript(
        self,
        reading: _core.Reading,
        text: str,
        score: float,
        scores: dict[str, float],
        writer: HotwordWriter | None = None,
    ) -> Transcript:
        if self.lexicon or self.right_to_left:
            words, tokens = self.spans(reading, writer)
            return Transcript(self._text(reading, words), score, scores, words, tokens)
        text = writer.text(text) if writer else text
        return Transcript._deferred(text, score, scores, partial(self.spans, reading, writer))

    def _text(self, reading: _core.Reading, words: Sequence[Span]) -> str:
        if self.lexicon and self.lexicon.parts_words:
            return join_words(word.text for word in words)
        joined = {start for _, start, _, unspaced in self.native.words(reading) if unspaced}
        text = "".join(word.text if word.start in joined else " " + word.text for word in words)
        return text.removeprefix(" ")

    def bare_spans(self, words: Sequence[Word]) -> list[Span]:
        """As the lexicon writes them, in the order of the frames."""
        return self._from_lexicon([Span(text, start, end) for text, start, end, _ in words])

    def spans(self, reading: _core.Reading, writer: HotwordWriter | None = None) -> Spans:
        raw, pieces = reading.tokens, self.alphabet.pieces
        confidences, of_words = self.native.confidences(reading, tuple(vars(self.calibration).values()))
        bounds = self.native.words(reading)
        alternatives = self._alternatives(reading.alternatives, len(bounds))
        words = [
            Span(text, start, end, confidence, others)
            for (text, start, end, _), confidence, others in zip_longest(bounds, of_words, alternatives)
        ]
        texts = [pieces[token[0]].text or " " for token in raw]
        if self.alphabet.spells_bytes:
            texts = completed_by_each(texts)
        tokens = [
            Span(text, start, end, confidence, (), label)
            for (label, start, end, _), text, confidence in zip_longest(raw, texts, confidences)
        ]
        words = self._from_lexicon(words)
        words = writer.words(words) if writer else words
        return self.turned(words), self._in_reading_order(tokens) if self.right_to_left else tokens

    def turned(self, words: list[Span]) -> list[Span]:
        """In the order of reading."""
        return _words_in_reading_order(words) if self.right_to_left else words

    def _from_lexicon(self, words: list[Span]) -> list[Span]:
        if not self.lexicon:
            return words
        # Only a last word that the input cut short can be missing from it.
        return [replace(word, text=text) for word in words if (text := self.lexicon.written(word.text))]

    def _alternatives(
        self, rivals: Sequence[tuple[int, str, float, int, int]], words: int
    ) -> list[tuple[Alternative, ...]]:
        found: list[tuple[Alternative, ...]] = [()] * words
        for word, text, probability, before, after in rivals:
            if self.lexicon:
                text = " ".join(self.lexicon.written(part) or part for part in text.split())
            text = to_reading_order(text) if self.right_to_left else text
            found[word] += (Alternative(text, probability, before, after),)
        return found

    @staticmethod
    def _in_reading_order(tokens: list[Span]) -> list[Span]:
        return [replace(tokens[index], text=text) for index, text in reading_order([t.text for t in tokens])]


def _words_in_reading_order(words: list[Span]) -> list[Span]:
    """A word keeps the frames of its letters, and may take punctuation from a Latin phrase's far end."""
    owners = [index for index, word in enumerate(words) for _ in range(len(word.text) + 1)]
    ordered = reading_order(" ".join(word.text for word in words))
    found = []
    for is_space, run in groupby(ordered, lambda entry: entry[1] == " "):
        if not is_space:
            entries = list(run)
            votes = Counter(owners[place] for place, char in entries if char.isalnum())
            owner = votes.most_common(1)[0][0] if votes else owners[entries[0][0]]
            found.append((owner, "".join(char for _, char in entries)))
    places = {owner: place for place, (owner, _) in enumerate(found)}

    def turned(other: Alternative, owner: int) -> Alternative:
        reach = range(owner - other.before, owner + other.after + 1)
        steps = [places[index] - places[owner] for index in reach if index in places]
        return replace(other, before=-min(steps), after=max(steps))

    return [
        replace(words[at], text=text, alternatives=tuple(turned(a, at) for a in words[at].alternatives))
        for at, text in found
    ]
