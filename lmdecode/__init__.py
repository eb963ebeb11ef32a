"""CTC beam search that fuses KenLM n-gram models and neural language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmdecode import _moved
from lmdecode.errors import InputError

_moved.install()

__version__ = "0.1.0"
__all__ = [
    "Decoder",
    "Hypothesis",
    "InputError",
    "LanguageModel",
    "NgramLM",
    "Recognizer",
    "Span",
    "Transcript",
    "tune",
]

if TYPE_CHECKING:
    from lmdecode.decoding.decoder import Decoder
    from lmdecode.decoding.hypothesis import Hypothesis
    from lmdecode.decoding.tuning import tune
    from lmdecode.lm.contract import LanguageModel
    from lmdecode.lm.ngram.model import NgramLM
    from lmdecode.recognizers.recognizer import Recognizer
    from lmdecode.text.transcript import Span, Transcript

# Exports load on first use, so that the command line starts without NumPy.
_HOMES = {
    "Decoder": "decoding.decoder",
    "Hypothesis": "decoding.hypothesis",
    "LanguageModel": "lm.contract",
    "NgramLM": "lm.ngram.model",
    "Recognizer": "recognizers.recognizer",
    "Span": "text.transcript",
    "Transcript": "text.transcript",
    "tune": "decoding.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmdecode' has no attribute {name!r}")
    return getattr(import_module(f"lmdecode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
