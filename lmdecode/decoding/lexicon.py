"""A closed vocabulary: the only words that the search may write."""

import os
import re
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import assembled
from lmdecode.text.forms import APOSTROPHES, composed, decomposed
from lmdecode.text.speller import UNWRITABLE, Speller

LexiconSource = StrPath | Iterable[str] | Mapping[str, Iterable[Sequence[str]]]

_COUNT = re.compile(r"\d+(?:[.,]\d+)?")
_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")


def lexicon_entries(source: LexiconSource) -> dict[str, list[list[str]]]:
    """Each word's spellings as lists of labels. A word without any is spelled by its letters."""
    if isinstance(source, Mapping):
        return {
            word: [
                spelling.split() if isinstance(spelling, str) else list(spelling) for spelling in spellings
            ]
            for word, spellings in source.items()
        }
    entries: dict[str, list[list[str]]] = {}
    for line in read_lines(source) if isinstance(source, str | os.PathLike) else source:
        if fields := line.split():
            entries.setdefault(fields[0], []).extend([fields[1:]] if fields[1:] else [])
    return entries


def _holds_counts(entries: Mapping[str, list[list[str]]], labels: Container[str]) -> bool:
    """Whether it is a list of words and their frequencies, and not of digits that spell them."""
    fields = [spelling for spellings in entries.values() for spelling in spellings]
    numbers = all(len(field) == 1 and _COUNT.fullmatch(field[0]) for field in fields)
    return numbers and any(field[0] not in labels for field in fields)


class Lexicon:
    def __init__(self, source: LexiconSource, alphabet: Alphabet) -> None:
        self.entries = lexicon_entries(source)
        self._speller = Speller(alphabet)
        texts = {label: piece.text for label, piece in zip(alphabet.labels, alphabet.pieces, strict=False)}
        texts = {
            form(label): text for label, text in texts.items() for form in (composed, decomposed)
        } | texts
        name = source if isinstance(source, str | os.PathLike) else "the lexicon"
        if _holds_counts(self.entries, texts):
            self.entries = {word: [] for word in self.entries}
        self.words: set[str] = set()
        self.respellings: dict[str, str] = {}
        """The written word for each spelling that is not its letters. Of homophones, the first is kept."""
        unspelled = []
        for word, spellings in self.entries.items():
            if unknown := [label for spelling in spellings for label in spelling if label not in texts]:
                raise InputError(f"{name}: {word!r} is spelled with {unknown[0]!r}, which is not a label")
            for text in (assembled("".join(map(texts.__getitem__, spelling))) for spelling in spellings):
                if (key := self.key(text)) and key not in self.words:
                    self.words.add(key)
                    if composed(text) != composed(word):
                        self.respellings[key] = word
            if not spellings:
                self.words.update(keys := self._spelled(word))
                unspelled += [] if keys else [word]
        if not self.words:
            raise InputError(f"{name}: has no word that the labels can spell")
        if unspelled:
            warnings.warn(
                f"{name}: the labels cannot spell {len(unspelled):,} of its {len(self.entries):,} words, "
                f"which are left out, such as {', '.join(map(repr, unspelled[:5]))}",
                stacklevel=3,
            )

    def key(self, text: str) -> str:
        return self._speller.key(text)

    def _spelled(self, word: str) -> list[str]:
        keys = self._speller.spellings(word)
        if " " in keys[0]:
            keys = self._speller.spellings(_APOSTROPHE.sub("", word))
        return [key for key in keys if key and " " not in key and UNWRITABLE not in key]

    def written(self, word: str) -> str | None:
        """None for a word that the lexicon lacks."""
        key = self.key(word)
        return self.respellings.get(key, word) if key in self.words else None
