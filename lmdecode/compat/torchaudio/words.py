"""The lexicon: its file, and the words that share a spelling."""

from collections.abc import Sequence

from lmdecode.compat.notices import warn
from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.decoding.lexicon import lexicon_entries
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath

Entries = dict[str, list[list[str]]]


def read_lexicon(path: StrPath, tokens: Dictionary, silence: str | None = None) -> Entries:
    """With each token under the first of its names. A word alone is spelled by its letters and `silence`."""
    entries = lexicon_entries(path)
    for word in [word for word, spellings in entries.items() if not spellings]:
        forms = [form for form in (word, word.lower(), word.upper()) if all(map(tokens.contains, form))]
        entries[word] = [[*form, silence] if silence else [*form] for form in forms[:1]]
    if not any(entries.values()):
        raise InputError(f"{path}: has no word that the tokens can spell")
    if unspelled := [word for word, spellings in entries.items() if not spellings]:
        warn(f"{path}: {len(unspelled):,} words have no spelling and are left out, such as {unspelled[0]!r}")
    aliases = {token for spellings in entries.values() for spelling in spellings for token in spelling}
    if unknown := sorted(token for token in aliases if not tokens.contains(token)):
        raise InputError(f"{path}: spells with {unknown[:6]}, which are not among the tokens")
    if aliases <= set(tokens.entries):
        return entries
    names = {alias: tokens.get_entry(tokens.get_index(alias)) for alias in aliases}
    return {
        word: [[names[t] for t in spelling] for spelling in spellings] for word, spellings in entries.items()
    }


class Homophones:
    """The words of each spelling, which is its labels joined."""

    def __init__(self, entries: Entries, lm: NgramLM | None) -> None:
        self._lm = lm
        self.words: dict[str, list[str]] = {}
        for word, spellings in entries.items():
            for spelling in dict.fromkeys(map("".join, filter(None, spellings))):
                self.words.setdefault(spelling, []).append(word)

    def choose(self, words: Sequence[str]) -> tuple[list[str], float]:
        """The commonest of some words, alone in a list, and its log-probability without a context."""
        if self._lm is None:
            return list(words[:1]), 0.0
        logprobs, _ = self._lm.score([self._lm.native.empty_state] * len(words), words)
        return [words[int(logprobs.argmax())]], float(logprobs.max())
