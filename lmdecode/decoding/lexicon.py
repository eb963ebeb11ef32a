"""A closed vocabulary: the only words that the search may write."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.writing import decomposed

LexiconSource = StrPath | Iterable[str] | Mapping[str, Iterable[Sequence[str]]]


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


class Lexicon:
    def __init__(self, source: LexiconSource, alphabet: Alphabet) -> None:
        self.entries = lexicon_entries(source)
        characters = alphabet.characters
        self._fold = characters in (characters.lower(), characters.upper())
        texts = {label: piece.text for label, piece in zip(alphabet.labels, alphabet.pieces, strict=False)}
        name = source if isinstance(source, str | os.PathLike) else "the lexicon"
        writable = set(self.key(characters))
        self.words: set[str] = set()
        self.respellings: dict[str, str] = {}
        """The written word for each spelling that is not its letters. Of homophones, the first is kept."""
        for word, spellings in self.entries.items():
            if unknown := [label for spelling in spellings for label in spelling if label not in texts]:
                raise InputError(f"{name}: {word!r} is spelled with {unknown[0]!r}, which is not a label")
            for text in ["".join(map(texts.__getitem__, spelling)) for spelling in spellings] or [word]:
                key = self.key(text)
                if key and key not in self.words and writable.issuperset(key):
                    self.words.add(key)
                    if unicodedata.normalize("NFC", text) != unicodedata.normalize("NFC", word):
                        self.respellings[key] = word
        if not self.words:
            raise InputError(f"{name}: has no word that the labels can spell")

    def key(self, text: str) -> str:
        return decomposed(text, self._fold)

    def written(self, word: str) -> str | None:
        """None for a word that the lexicon lacks."""
        key = self.key(word)
        return self.respellings.get(key, word) if key in self.words else None
