"""The written words for what the search spelled."""

from collections import defaultdict
from collections.abc import Sequence

from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.decoding.lexicon import lexicon_entries
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath

Entries = dict[str, list[list[str]]]


def read_lexicon(path: StrPath, tokens: Dictionary) -> Entries:
    """With each token under the first of its names."""
    entries = lexicon_entries(path)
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
    """The search knows one word for each spelling. The n-gram then chooses among those that share it."""

    def __init__(self, entries: Entries, lm: NgramLM | None) -> None:
        self._lm = lm
        self._rivals: dict[str, list[str]] = {}
        self.entries = entries
        """With the likeliest of each group of homophones first, which is the one that the search keeps."""
        sharing = defaultdict(list)
        for word, spellings in entries.items():
            for spelling in spellings:
                sharing[tuple(spelling)].append(word)
        groups = [words for words in sharing.values() if len(words) > 1]
        if lm is None or not groups:
            return
        logprobs, _ = lm.score([lm.native.empty_state] * len(entries), list(entries))
        unigram = dict(zip(entries, logprobs.tolist(), strict=True))
        self.entries = dict(sorted(entries.items(), key=lambda entry: -unigram[entry[0]]))
        for words in groups:
            self._rivals[max(words, key=unigram.__getitem__)] = words

    def choose(self, words: Sequence[str]) -> tuple[list[str], float]:
        """The likeliest sentence of homophones, and the nats that it gains over `words`."""
        if self._rivals.keys().isdisjoint(words):
            return list(words), 0.0
        best, chosen = self._viterbi([self._rivals.get(word, [word]) for word in words])
        return chosen, best - self._viterbi([[word] for word in words])[0]

    def _viterbi(self, choices: list[list[str]]) -> tuple[float, list[str]]:
        lm = self._lm
        assert lm is not None
        paths: dict[bytes, tuple[float, list[str]]] = {lm.start(): (0.0, [])}
        for words in [*choices, ["</s>"]]:
            before, paths = paths, {}
            for state, (total, path) in before.items():
                for word, score, after in zip(words, *lm.score([state] * len(words), words), strict=True):
                    if after not in paths or total + score > paths[after][0]:
                        paths[after] = total + float(score), [*path, word]
        total, path = max(paths.values())
        return total, path[:-1]
