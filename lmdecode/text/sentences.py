"""Where sentences end, and sentence case for the text of a model that writes only one case."""

from collections.abc import Iterable
from dataclasses import replace

import regex

from lmdecode.text.forms import case_of, is_turkic, upper_case
from lmdecode.text.transcript import Transcript

SENTENCE_END = "\u2029"
"""At the end of a context, it says that the text to come begins a sentence."""

_CLOSERS = r"[\p{Pe}\p{Pf}\"']*"
_SENTENCE_END = regex.compile(rf"[\p{{Sentence_Terminal}}…]{_CLOSERS}$")
_CLAUSE_END = regex.compile(rf"[\p{{Terminal_Punctuation}}–—]{_CLOSERS}$")
_ABBREVIATION = regex.compile(r"(?i:mrs?|ms|dr|prof|st|vs|mme)\.|(\p{L}\.){2,}|(?!I)\p{Lu}\.")
_WORD = regex.compile(r"\S+")
_FIRST_LETTER = regex.compile(r"^(\P{Alnum}*)(\p{L})")
_ENGLISH_I = regex.compile(r"(?<!\S)i(?=(['’](m|d|ll|ve))?[,.?!]?(?!\S))")


def ends_sentence(word: str) -> bool:
    return _SENTENCE_END.search(word) is not None and not _ABBREVIATION.fullmatch(word)


def ends_clause(word: str) -> bool:
    return _CLAUSE_END.search(word) is not None and not _ABBREVIATION.fullmatch(word)


class SentenceCase:
    """For the text of labels that write `characters`. `names` keep the capitals that they are given with.

    Labels that write both cases are left as they are. The English "I" is known where all letters are ASCII.
    """

    def __init__(self, characters: str, names: Iterable[str] = ()) -> None:
        self._applies = case_of(characters) in ("lower", "upper")
        self._turkic = is_turkic(characters)
        self._english = all(char.isascii() for char in characters if char.isalpha())
        self._names = {self._lower(name): name for name in names if self._lower(name) != name}
        self._name = regex.compile(r"(?<!\w)\L<names>(?!\w)", names=list(self._names))

    def __call__(self, transcript: Transcript) -> Transcript:
        if not self._applies:
            return transcript
        lowered, text = self._lower(transcript.text), self.text(transcript.text)
        words, position = [], 0
        for word in transcript.words:
            written = self._lower(word.text)
            if len(text) == len(lowered) and (found := lowered.find(written, position)) >= 0:
                position = found + len(written)
                written = text[found:position]
            words.append(replace(word, text=written))
        return Transcript(text, transcript.score, transcript.scores, words, transcript.tokens)

    def text(self, text: str) -> str:
        text = self._lower(text)
        if self._english:
            text = _ENGLISH_I.sub("I", text)
        if self._names:
            text = self._name.sub(lambda match: self._names[match[0]], text)
        opens = True

        def cased(match: regex.Match[str]) -> str:
            nonlocal opens
            word, first = match[0], opens
            opens = ends_sentence(word)
            return _FIRST_LETTER.sub(self._capital, word) if first and word.islower() else word

        return _WORD.sub(cased, text)

    def _lower(self, text: str) -> str:
        text = text.replace("İ", "i")
        return (text.replace("I", "ı") if self._turkic else text).lower()

    def _capital(self, match: regex.Match[str]) -> str:
        return match[1] + (upper_case(match[2], True) if self._turkic else match[2].title())
