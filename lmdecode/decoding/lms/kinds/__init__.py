"""The kinds of LM that live in Python. Each turns stretches of a recogniser's labels into its own calls."""

from collections.abc import Callable

from lmdecode.decoding.lms.kinds.base import Adapter
from lmdecode.decoding.lms.kinds.text import TextAdapter
from lmdecode.decoding.lms.kinds.units import CharacterAdapter, LabelAdapter, SubwordAdapter, WordAdapter
from lmdecode.lm.contract import LabelAwareLM, LanguageModel, SubwordLM, TextLM, meets
from lmdecode.text.alphabet import Alphabet

KINDS: list[tuple[Callable[[LanguageModel], bool], type[Adapter]]] = [
    (lambda lm: meets(lm, TextLM), TextAdapter),
    (lambda lm: lm.unit == "word", WordAdapter),
    (lambda lm: lm.unit == "char", CharacterAdapter),
    (lambda lm: meets(lm, SubwordLM), SubwordAdapter),
    (lambda lm: lm.unit == "token", LabelAdapter),
]
"""A test and its adapter. The first test that a model passes gives its kind."""


def adapt(lm: LanguageModel, name: str, alphabet: Alphabet) -> Adapter:
    fitted = lm.for_labels(alphabet.labels) if meets(lm, LabelAwareLM) else lm
    return next(kind for test, kind in KINDS if test(fitted))(fitted, name, alphabet)
