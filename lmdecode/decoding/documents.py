"""Choosing the LMs and their weights for one document, from the recogniser's own reading of it.

No search is run. An LM deserves its weight as far as it charges the reading what it charges ordinary text.
The more the recogniser doubts, the more misreadings there are to make the text dear, and the less a poor LM
can spoil. recipes/languages and recipes/panel measure the rule.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from lmdecode.decoding.alignment import greedy_path
from lmdecode.decoding.defaults import best_weight, kind_of, ordinary_cost, shared, typical_cost
from lmdecode.decoding.engine import Engine, Scored
from lmdecode.decoding.lms.automatic import Automatic, language_of_lm, lms_for
from lmdecode.decoding.lms.delayed import DelayedLM
from lmdecode.decoding.lms.weighted import WeightedLM
from lmdecode.decoding.rendering import Token
from lmdecode.emissions.checking import as_logits
from lmdecode.lm.languages.identifying import unlikely_languages
from lmdecode.lm.languages.names import LANGUAGES
from lmdecode.lm.languages.word_lists import is_installed
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.direction import to_reading_order

Made = TypeVar("Made")
"""The decoder."""

_MOST_LINES = 60
"""About so many lines or utterances, evenly spread, stand for a longer document."""
_MOST_NEURAL_TOKENS = 400
_MOST_FRAMES = 6000
"""Of one line or utterance."""
_LANGUAGES_KEPT = 6
"""The LMs of one take up to 150 MB."""
# A short document says little, so it is taken to go on with so many labels of this doubt and dearness.
_PRIOR_TOKENS, _PRIOR_DOUBT, _PRIOR_DEARNESS = 50, 0.002, 1.4
# An LM keeps half its weight where the text is this many times as dear as ordinary text, plus so much for
# each unit of doubt. The rest goes this steeply.
_HALF_WEIGHT = {"speech": 1.3, "writing": 1.5, "subwords": 1.3}
_PER_DOUBT, _STEEPNESS = 16.0, 6.0
_STEPS = 8
"""Weights come in so many steps, so that documents share decoders, and with them batches."""
_LEAST_NEURAL_FIT = 0.1
"""A neural LM needs large batches, so it either keeps its weight or, below this, loses it."""
_TOKENS_TO_TELL = 200

logger = logging.getLogger(__name__)


class _Reading(NamedTuple):
    """The greedy paths of some of a document's lines."""

    paths: list[list[Token]]
    text: str


def _read(lines: Sequence[Any], alphabet: Alphabet, in_reading_order: Callable[[str], str]) -> _Reading:
    paths = []
    for emissions in lines[:: max(1, round(len(lines) / _MOST_LINES))]:
        tokens, score = greedy_path(as_logits(emissions, alphabet)[:_MOST_FRAMES], alphabet)
        # The search will report a damaged frame.
        if tokens and math.isfinite(score):
            paths.append(tokens)
    texts = (alphabet.write(token[0] for token in path)[0] for path in paths)
    return _Reading(paths, "\n".join(map(in_reading_order, texts)))


class Weigher(Generic[Made]):
    """Fits those weights of some LMs that were not given."""

    def __init__(
        self,
        members: Sequence[WeightedLM],
        judge: Engine | None,
        with_weights: Callable[[Sequence[float], str | None], Made],
    ) -> None:
        """`judge` scores with the same LMs and no fallback. Without it, the weights stay as they are."""
        self._members, self._judge = members, judge
        self._with_weights = lru_cache(maxsize=64)(with_weights)
        self._neural = any(isinstance(member.adapter, DelayedLM) and member.weight for member in members)
        self._told: set[str] = set()

    def __call__(self, reading: _Reading, language: str | None) -> Made:
        members, judge, paths = self._members, self._judge, reading.paths
        weights = [member.weight for member in members]
        if judge is None or not any(member.chosen for member in members):
            return self._with_weights(tuple(weights), language)
        fits = self._fits(judge, _first_tokens(paths, _MOST_NEURAL_TOKENS) if self._neural else paths)
        # The words of a kindred language are not dear enough to give it away.
        ruled_out = _ruled_out(members, reading.text, language)
        fits = [0.0 if out else fit for fit, out in zip(fits, ruled_out, strict=True)]
        if sum(map(len, paths)) >= _TOKENS_TO_TELL and not language:
            self._tell(
                member.name for member, fit in zip(members, fits, strict=True) if member.chosen and not fit
            )
        if not self._neural:
            # One that does not fit leaves its share to the others.
            alone = [best_weight(m.lm, judge.alphabet) * fit for m, fit in zip(members, fits, strict=True)]
            weights = shared((member.lm for member in members), alone)
        else:
            weights = [weight * fit for weight, fit in zip(weights, fits, strict=True)]
        pairs = zip(members, weights, strict=True)
        return self._with_weights(tuple(w if m.chosen else m.weight for m, w in pairs), language)

    def _fits(self, judge: Engine, paths: list[list[Token]]) -> list[float]:
        """For each LM, the share of its weight that it keeps."""
        alphabet = judge.alphabet
        job = judge.job(None, None, False)
        lists = [[Scored(judge.settings.account(job.request, path, 0.0))] for path in paths]
        scores = [judge.transcript(one).scores for (one,) in judge.rescored(lists, [job] * len(lists))]
        tokens = sum(map(len, paths)) + _PRIOR_TOKENS
        doubt = (
            sum(1 - token[3] for path in paths for token in path) + _PRIOR_TOKENS * _PRIOR_DOUBT
        ) / tokens
        half = _HALF_WEIGHT[kind_of(alphabet)] + _PER_DOUBT * doubt
        fits = []
        for member in self._members:
            usual = ordinary_cost(member.term, alphabet)
            if not member.chosen or usual is None:
                fits.append(float(member.given != 0))
                continue
            cost = -sum(line.get(member.name, 0.0) for line in scores)
            # A small LM finds its own text cheaper than any other of its language.
            usual = max(usual, typical_cost(alphabet))
            dearness = (cost / usual + _PRIOR_TOKENS * _PRIOR_DEARNESS) / tokens
            fit = (1 - math.tanh(_STEEPNESS * (dearness - half) / 2)) / 2
            fits.append(float(fit > _LEAST_NEURAL_FIT) if self._neural else round(fit * _STEPS) / _STEPS)
        return fits

    def _tell(self, names: Iterable[str]) -> None:
        for name in set(names) - self._told:
            self._told.add(name)
            message = (
                "%s is left out of the documents that it does not fit; for other languages, use --lm auto"
            )
            logger.warning(message, name, extra={"notice": True})


def _ruled_out(members: Sequence[WeightedLM], text: str, language: str | None) -> list[bool]:
    """For each LM, whether it is known to be of a language that the text is clearly not in."""
    codes = [language_of_lm(member.lm) for member in members]
    if set(codes) <= {None, language} or not is_installed():
        return [False] * len(members)
    unlikely = unlikely_languages(text)
    return [code in unlikely for code in codes]


def _first_tokens(paths: list[list[Token]], most: int) -> list[list[Token]]:
    kept = []
    for path in paths:
        if most > 0:
            kept.append(path[:most])
        most -= len(path)
    return kept


class Chooser(Generic[Made]):
    """Gives each document its decoder. Threads may share it."""

    def __init__(
        self,
        weigher: Callable[[list[tuple[str, float | None]]], Weigher[Made]],
        automatic: Automatic | None,
        alphabet: Alphabet,
        direction: str,
    ) -> None:
        """`weigher` is given the names and weights of a language's LMs, or none."""
        self._weigher, self._automatic, self._alphabet = weigher, automatic, alphabet
        self._in_reading_order: Callable[[str], str] = to_reading_order if direction == "rtl" else str
        self._plain = weigher([])
        self._for_language = lru_cache(maxsize=_LANGUAGES_KEPT)(self._with_language)

    def __call__(self, lines: Sequence[Any]) -> Made:
        automatic, reading = self._automatic, _read(lines, self._alphabet, self._in_reading_order)
        language = automatic.language_of(reading.text) if automatic else None
        if automatic is None or language is None or language == automatic.own:
            return self._plain(reading, language)
        return self._for_language(language, automatic.weight)(reading, language)

    def _with_language(self, language: str, weight: float | None) -> Weigher[Made]:
        names = lms_for(language, written=kind_of(self._alphabet) == "writing")
        logger.info("for %s, the language model is %s", LANGUAGES[language], " with ".join(names))
        return self._weigher([(name, None if weight is None else weight / len(names)) for name in names])
