"""Noticing, from the first results of a decoder, an LM that does not fit the text."""

import logging
import math
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from lmdecode.decoding.engine import Engine, Scored
from lmdecode.decoding.lms.weighted import WeightedLM
from lmdecode.lm.contract import traits
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.profile import profile
from lmdecode.text.forms import composed
from lmdecode.text.scripts import is_punctuation, is_unspaced

_FEWEST_CHARACTERS, _ENOUGH_CHARACTERS = 150, 4000
_SURE = 0.8
"""A word is sure if each of its labels peaks above this probability."""
_RARE = math.log(4e-4)
"""A language's commonest words are far likelier than this."""
_BLIND_LETTER = 3.2
"""What a letter costs in any alphabet without context, in nats."""
_LEAST_SAVING = 0.8
"""Context saves more than this on a letter, in nats, unless the language is another."""
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_CURE = (
    "Is it of another language? Use an LM of text like yours (`lmdecode lm train` makes one), lower its "
    "weight (`lmdecode tune` needs no references), or leave it out"
)

logger = logging.getLogger(__name__)


@dataclass
class _Sample:
    texts: set[str] = field(default_factory=set)
    characters: int = 0
    words: Counter[str] = field(default_factory=Counter)
    sure: Counter[str] = field(default_factory=Counter)
    costs: Counter[str] = field(default_factory=Counter)
    """Of all the texts in nats, by LM."""
    tokens: int = 0


class MisfitWatch:
    """Reads results until it has seen enough, and gives at most one notice an LM. Threads may share it."""

    def __init__(self, lms: Sequence[WeightedLM]) -> None:
        self._waiting = [lm for lm in lms if lm.weight > 0]
        self._sample = _Sample()
        self._due = _FEWEST_CHARACTERS  # the length of sample at which it is next judged
        self._lock = threading.Lock()

    def read(self, engine: Engine, lists: Iterable[Sequence[Scored]]) -> None:
        # Never waiting for the lock also keeps a forked child from hanging on it.
        if not self._waiting or not self._lock.acquire(blocking=False):
            return
        try:
            for scored in lists:
                if self._sample.characters < _ENOUGH_CHARACTERS:
                    self._add(engine, scored[0])
            if self._sample.characters >= self._due:
                self._due = min(self._sample.characters * 3 // 2, _ENOUGH_CHARACTERS)
                self._judge()
        finally:
            self._lock.release()

    def _add(self, engine: Engine, scored: Scored) -> None:
        sample, text = self._sample, scored.reading.summary[0]
        if not text or text in sample.texts:
            return
        sample.texts.add(text)
        sample.characters += len(text) + 1
        tokens = scored.reading.tokens
        sample.tokens += len(tokens) + 1
        sample.costs.subtract(engine.transcript(scored).scores)
        starts = [token[1] for token in tokens]
        for word, start, end, _ in engine.renderer.native.words(scored.reading)[:_ENOUGH_CHARACTERS]:
            own = tokens[bisect_left(starts, start) : bisect_left(starts, end)]
            word = composed(word.strip("".join(filter(is_punctuation, word))))
            sample.words[word] += 1
            sample.sure[word] += min((token[3] for token in own), default=0) > _SURE

    def _judge(self) -> None:
        for lm in list(self._waiting):
            if evidence := _evidence(lm, self._sample):
                self._waiting.remove(lm)
                message = "%s does not seem to fit this text: %s. %s"
                logger.warning(message, lm.name, evidence, _CURE, extra={"notice": True})
        if self._sample.characters >= _ENOUGH_CHARACTERS:
            self._waiting, self._sample = [], _Sample()


def _evidence(weighted: WeightedLM, sample: _Sample) -> str | None:
    lm, counts_labels = weighted.lm, weighted.term.counts_labels
    if isinstance(lm, NgramLM) and lm.pricing and lm.pricing.names is not None:
        return None  # the text is not written in the model's units
    unspaced = 2 * sum(is_unspaced(text[len(text) // 2]) for text in sample.texts) > len(sample.texts)
    if isinstance(lm, NgramLM) and lm.unit == "word":
        return None if unspaced else _unknown_words(lm, sample) or _rare_words(lm, sample)
    if isinstance(lm, NgramLM) and (lm.unit == "char" or counts_labels):
        usual, blind = profile(lm).cost, profile(lm).blind_cost
    elif (isinstance(lm, NgramLM) or traits(lm).source) and not unspaced:
        usual, blind = _BLIND_LETTER / 2, _BLIND_LETTER
    else:
        return None
    # The text of a recogniser that is seldom sure is dear to any LM.
    if 4 * sample.sure.total() < sample.words.total():
        return None
    count, unit = (sample.tokens, "label") if counts_labels else (sample.characters, "character")
    cost = sample.costs[weighted.name] / count
    if cost - 5 / math.sqrt(count) < blind - min(_LEAST_SAVING, 0.6 * (blind - usual)):
        return None
    return f"its cross-entropy is {cost:.1f} nats per {unit}, against about {usual:.1f} on text that it knows"


def _is_word(text: str) -> bool:
    """The vowels of Hindi and its like are marks, which `str.isalpha` refuses."""
    return _WORD.fullmatch(text) is not None


def _logprob(lm: NgramLM, word: str) -> float:
    """Of the word's likeliest case, with no context; -inf if it is unknown."""
    known = [form for form in {word, word.lower(), word.upper(), word.capitalize()} if form in lm]
    return float(lm.score([lm.native.empty_state] * len(known), known)[0].max(initial=-math.inf))


def _unknown_words(lm: NgramLM, sample: _Sample) -> str | None:
    # A large vocabulary has nearly every short string.
    words = [word for word, count in sample.sure.most_common() if count and len(word) > 3 and _is_word(word)]
    unknown = [word for word in words if _logprob(lm, word) == -math.inf]
    if len(unknown) <= 0.55 * len(words) + 0.8 * math.sqrt(len(words)):
        return None
    return (
        f"{len(unknown)} of {len(words)} longer words that the recogniser is sure of are unknown to it, "
        f"such as {', '.join(unknown[:4])}"
    )


def _rare_words(lm: NgramLM, sample: _Sample) -> str | None:
    """This holds even for a poor recogniser, most of whose words no LM knows."""
    common = [word for word, count in sample.words.most_common(20) if count > 2 and _is_word(word)][:10]
    rare = [word for word in common if _logprob(lm, word) < _RARE]
    if len(rare) < max(4, 0.6 * len(common)):
        return None
    return f"{len(rare)} of its {len(common)} commonest words are rare or unknown to it: {', '.join(rare)}"
