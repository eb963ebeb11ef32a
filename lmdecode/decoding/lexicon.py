"""A closed vocabulary: the only words that the search may write."""

import os
import re
import warnings
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from itertools import product

from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import assembled
from lmdecode.text.direction import reading_order_evidence, spelled_in_frame_order
from lmdecode.text.forms import APOSTROPHES, composed, decomposed
from lmdecode.text.scripts import mostly_unspaced
from lmdecode.text.speller import UNWRITABLE, Speller

LexiconSource = StrPath | Iterable[str] | Mapping[str, Iterable[Sequence[str]]]

_COUNT = re.compile(r"\d+(?:[.,]\d+)?")
_APOSTROPHE = re.compile(f"[{APOSTROPHES}]")


def lexicon_entries(source: LexiconSource) -> dict[str, list[list[str]]]:
    """Each word's spellings as lists of labels. A word without any is spelled by its letters."""
    if isinstance(source, Mapping):
        return {_checked(word): _spellings(word, spellings) for word, spellings in source.items()}
    entries: dict[str, list[list[str]]] = {}
    for line in read_lines(source) if isinstance(source, str | os.PathLike) else source:
        if fields := _checked(line).split():
            entries.setdefault(fields[0], []).extend([fields[1:]] if fields[1:] else [])
    return entries


def _checked(word: object) -> str:
    if not isinstance(word, str):
        raise InputError(f"a word of the lexicon is a string, not {word!r:.60}")
    return word


def _spellings(word: str, given: Iterable[Sequence[str]]) -> list[list[str]]:
    """A string is one spelling, with spaces between its labels."""
    try:
        listed = [given] if isinstance(given, str) else given
        return [spelling.split() if isinstance(spelling, str) else list(spelling) for spelling in listed]
    except TypeError:
        raise InputError(
            f"the lexicon spells {word!r} as {given!r:.60}; give lists of labels, or list the words alone"
        ) from None


def _frame_orders(words: Iterable[str], alphabet: Alphabet) -> list[Callable[[str], str]]:
    """What puts right-to-left words in the order of the frames. They may be in it already."""
    turn = partial(spelled_in_frame_order, can_write=alphabet.can_write)
    evidence = reading_order_evidence(words)
    return [turn] if evidence > 0 else [str] if evidence < 0 else [str, turn]


def _holds_counts(entries: Mapping[str, list[list[str]]], labels: Container[str]) -> bool:
    """Whether it is a list of words and their frequencies, and not of digits that spell them."""
    fields = [spelling for spellings in entries.values() for spelling in spellings]
    numbers = all(len(field) == 1 and _COUNT.fullmatch(field[0]) for field in fields)
    return numbers and any(field[0] not in labels for field in fields)


class Lexicon:
    def __init__(self, source: LexiconSource, alphabet: Alphabet, direction: str = "ltr") -> None:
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
        orders = _frame_orders(self.entries, alphabet) if direction == "rtl" else [str]
        for word, spellings in self.entries.items():
            if unknown := [label for spelling in spellings for label in spelling if label not in texts]:
                raise InputError(f"{name}: {word!r} is spelled with {unknown[0]!r}, which is not a label")
            for order, spelling in product(orders, spellings):
                text = assembled("".join(map(texts.__getitem__, spelling)))
                if (key := self.key(order(text))) and key not in self.words:
                    self.words.add(key)
                    if composed(text) != composed(word):
                        self.respellings[key] = order(word)
            if not spellings:
                self.words.update(keys := [key for order in orders for key in self._spelled(order(word))])
                unspelled += [] if keys else [word]
        if not self.words:
            raise InputError(f"{name}: has no word that the labels can spell")
        self.parts_words = bool(self.respellings) and not (
            alphabet.has_boundaries or mostly_unspaced(alphabet.characters)
        )
        """Whether it alone says where words end, as a pronouncing lexicon does over bare phonemes."""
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
