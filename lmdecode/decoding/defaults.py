"""The weights, bonuses and pruning that a decoder chooses for its labels and LMs when it is not given them.

An LM charges for every letter, so alone it deletes text. The bonuses pay back what it charges for ordinary
text, and leave it to say only which text is likelier. recipes/panel measures the rule.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import harmonic_mean
from typing import Literal, NamedTuple

from lmdecode.decoding.options import MAX_TOKEN_BONUS, MAX_WEIGHT, check_weight
from lmdecode.lm.contract import LanguageModel, traits
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.profile import USUAL_UNSEEN, profile
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import case_of

Kind = Literal["speech", "writing", "subwords"]


class _Rule(NamedTuple):
    """The weights for a kind of labels."""

    word: float
    char: float
    token: float
    halving: float
    """The share of unknown words at which a word LM gets half its weight."""
    stated: float
    """What an LM's own `default_weight` is multiplied by."""
    fitting: float
    """The weight of an n-gram that is known to fit a document well."""
    per_word: float
    per_label: float
    """The bonuses for each unit of an n-gram's weight: in nats, and in multiples of a label's mean cost."""


# Readers of writing are less sure of each letter than recognisers of speech, so even a poor LM helps them. A
# recogniser of subwords has learnt much of the language itself.
_RULES: dict[Kind, _Rule] = {
    "speech": _Rule(0.85, 0.42, 0.4, 0.1, 1.0, 0.8, -1.9, 1.5),
    "writing": _Rule(0.78, 0.8, 0.4, 0.6, 1.0, 0.8, -0.7, 1.05),
    "subwords": _Rule(0.3, 0.2, 0.2, 0.2, 0.35, 0.25, -1.2, 1.15),
}
_TOGETHER = 1.2
"""LMs mostly agree, so several get only this much more weight in all than the best would alone."""
_OUTCLASSED = 0.3
"""The share of its weight that a word n-gram keeps beside a stronger neural LM, which knows most of it."""
_TYPICAL_LETTER, _TYPICAL_IDEOGRAPH = 1.0, 4.0
"""In nats, for an LM that cannot be measured."""
# Long words are the rare ones, so labels are paid more than their mean cost, and words give the excess back.
# These are for an LM that is no n-gram.
_PER_LABEL, _PER_WORD = 1.15, -1.2
_MOST_PER_WORD = 2.0
"""More would cut words in two."""
_FAINT_LETTER = 1.3
"""A reader that is unsure which of many letters it sees puts the blank first. This is paid on top."""
_FULL_WEIGHT = 0.35
"""Below this total that payment fades, so that a weight of 0 equals no LM."""
_WORD_LENGTH = 5.5
"""In characters, with the space."""


class Term(NamedTuple):
    """An LM in a decoder's score."""

    lm: LanguageModel
    weight: float
    counts_labels: bool
    """Whether its units are the recogniser's labels."""


class Bonuses(NamedTuple):
    word_bonus: float
    token_bonus: float


class Pruning(NamedTuple):
    beam_size: int
    beam_threshold: float
    label_threshold: float
    adaptive: bool = False


class _Labels(NamedTuple):
    kind: Kind
    length: float
    """Of the mean label in running text, in characters."""


def choose_weight(lm: LanguageModel, alphabet: Alphabet, unit: str | None = None) -> float:
    """For an LM on its own. `unit` is how the decoder reads it, since its words may be the labels."""
    unit = "token" if lm.unit == "word" and unit == "token" else lm.unit
    rule = _RULES[_describe(alphabet).kind]
    if (stated := traits(lm).default_weight) is not None:
        return round(stated * rule.stated, 3)
    if unit != "word":
        return rule.char if unit == "char" else rule.token
    unseen = profile(lm).unseen if isinstance(lm, NgramLM) else USUAL_UNSEEN
    return round(rule.word / (1 + unseen / rule.halving), 3)


def best_weight(lm: LanguageModel, alphabet: Alphabet) -> float:
    """For an LM on its own, in a document that it fits well, however small it is."""
    return _RULES[kind_of(alphabet)].fitting if isinstance(lm, NgramLM) else choose_weight(lm, alphabet)


def shared(lms: Iterable[LanguageModel], alone: Sequence[float]) -> list[float]:
    """The weights of LMs that work together, from those that they would have alone."""
    pairs = list(zip(lms, alone, strict=True))
    stated = max((weight for lm, weight in pairs if traits(lm).default_weight is not None), default=0)
    alone = [
        weight * _OUTCLASSED if isinstance(lm, NgramLM) and lm.unit == "word" and weight < stated else weight
        for lm, weight in pairs
    ]
    share = min(1.0, _TOGETHER * max(alone) / sum(alone)) if sum(alone) > 0 else 1.0
    return [round(weight * share, 3) for weight in alone]


def choose_pruning(terms: Sequence[Term], alphabet: Alphabet) -> Pruning:
    """A neural LM of words sees a hypothesis only once its word ends, so the beam must hold it until then.

    Such an LM takes nearly all the time, and is shown few of the hypotheses that a wider beam adds.
    """
    late = any(term.weight and term.lm.unit != "char" and traits(term.lm).cost == "high" for term in terms)
    steered = any(term.weight and isinstance(term.lm, NgramLM) for term in terms)
    if late and steered:
        return Pruning(128, 16.0, 12.0)
    # A reader of writing is often sure of a wrong letter, so its doubt does not show where to look widely.
    return Pruning(32, 12.0, 8.0, adaptive=_describe(alphabet).kind == "speech")


def kind_of(alphabet: Alphabet) -> Kind:
    return _describe(alphabet).kind


def has_subwords(alphabet: Alphabet) -> bool:
    return _describe(alphabet).kind == "subwords"


def choose_bonuses(
    terms: Sequence[Term], alphabet: Alphabet, word_bonus: float | None, token_bonus: float | None
) -> Bonuses:
    """The bonuses that are None. Beside a given one, the other pays only what that leaves owing."""
    if word_bonus is not None:
        word_bonus = check_weight("word_bonus", word_bonus)
    if token_bonus is not None:
        token_bonus = check_weight("token_bonus", token_bonus, MAX_TOKEN_BONUS)
    if word_bonus is not None and token_bonus is not None:
        return Bonuses(word_bonus, token_bonus)
    terms = [term for term in terms if term.weight > 0]
    labels, total = _describe(alphabet), sum(term.weight for term in terms)
    costs = [_label_cost(term, labels) for term in terms]
    # What one LM tells of the script holds for those that cannot be measured.
    typical = min((cost for cost in costs if cost is not None), default=typical_cost(alphabet))
    word = sum(term.weight * repaid(term, alphabet).word_bonus for term in terms)
    token = sum(term.weight * repaid(term, alphabet, typical).token_bonus for term in terms)
    token += faint_letter_bonus(alphabet, total)
    labels_a_word = max(1, _WORD_LENGTH / labels.length)
    if word_bonus is not None:
        token = max(0, token - max(0, word_bonus - word) / labels_a_word)
    elif token_bonus is not None and alphabet.has_boundaries:
        word = min(word + max(0, token - max(0, token_bonus)) * labels_a_word, _MOST_PER_WORD * total)
    return Bonuses(
        _rounded(word, MAX_WEIGHT) if word_bonus is None else word_bonus,
        _rounded(token, MAX_TOKEN_BONUS) if token_bonus is None else token_bonus,
    )


def repaid(term: Term, alphabet: Alphabet, typical: float | None = None) -> Bonuses:
    """What the bonuses pay back for each unit of an LM's weight. `typical` is for one that hides its cost."""
    labels = _describe(alphabet)
    rule, is_ngram = _RULES[labels.kind], isinstance(term.lm, NgramLM)
    per_word, per_label = (rule.per_word, rule.per_label) if is_ngram else (_PER_WORD, _PER_LABEL)
    cost = _label_cost(term, labels)
    if cost is None:
        cost = typical_cost(alphabet) if typical is None else typical
    return Bonuses(per_word * alphabet.has_boundaries, per_label * cost)


def faint_letter_bonus(alphabet: Alphabet, total_weight: float) -> float:
    return _FAINT_LETTER * min(1, total_weight / _FULL_WEIGHT) * (kind_of(alphabet) == "writing")


def ordinary_cost(term: Term, alphabet: Alphabet) -> float | None:
    """What an LM charges for a label of text that it knows. None for a user's own, whose scale is unknown."""
    if isinstance(term.lm, NgramLM):
        return None if term.lm.pricing else _label_cost(term, _describe(alphabet)) or None
    return typical_cost(alphabet) if traits(term.lm).source else None


def typical_cost(alphabet: Alphabet) -> float:
    """What a good LM charges for a label, in nats."""
    return _describe(alphabet).length * (_TYPICAL_LETTER if alphabet.has_boundaries else _TYPICAL_IDEOGRAPH)


def _rounded(bonus: float, limit: float) -> float:
    return round(min(max(bonus, -limit), limit), 2) + 0.0


@lru_cache(maxsize=8)
def _describe(alphabet: Alphabet) -> _Labels:
    lengths = [len(piece.text) + piece.opens + piece.closes for piece in alphabet.pieces if piece.text]
    # Phonemes have long names too, but they are few, and none begins or ends a word.
    phonemes = len(lengths) < 100 and not any(p.text and (p.opens or p.closes) for p in alphabet.pieces)
    if not phonemes and sum(len(piece.text) > 1 for piece in alphabet.pieces) > len(lengths) / 4:
        # Short subwords are the common ones.
        return _Labels("subwords", harmonic_mean(lengths))
    case = case_of(alphabet.characters)
    numerals = any(map(str.isdigit, alphabet.characters))
    return _Labels("writing" if case == "mixed" or (case is None and numerals) else "speech", 1.0)


def _label_cost(term: Term, labels: _Labels) -> float | None:
    """The mean cost of a label in nats, or None if the LM does not show it."""
    if not isinstance(term.lm, NgramLM):
        return None
    cost, _, length, _ = profile(term.lm)
    if term.counts_labels:
        return cost
    return None if length is None else cost / length * labels.length
