"""The names that release 0.1 had here."""

from lmdecode.text.forms import APOSTROPHES, decomposed
from lmdecode.text.orthography import Orthography as Writing
from lmdecode.text.orthography import is_special, running_context
from lmdecode.text.scripts import is_punctuation, is_unspaced

__all__ = [
    "APOSTROPHES",
    "Writing",
    "decomposed",
    "is_punctuation",
    "is_special",
    "is_unspaced",
    "running_context",
]
