"""CTC beam search that fuses KenLM n-gram models and neural language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmdecode import _moved
from lmdecode.errors import InputError as InputError

_moved.install()

__version__ = "0.1.0"

if TYPE_CHECKING:
    from lmdecode.adaptation.adapting import adapt as adapt
    from lmdecode.adaptation.record import Adaptation as Adaptation
    from lmdecode.decoding.decoder import Decoder as Decoder
    from lmdecode.decoding.hypothesis import Hypothesis as Hypothesis
    from lmdecode.decoding.tuning import tune as tune
    from lmdecode.inputs.labels import read_labels as read_labels
    from lmdecode.inputs.records import Item as Item
    from lmdecode.inputs.records import Utterance as Utterance
    from lmdecode.lm.contract import LanguageModel as LanguageModel
    from lmdecode.lm.ngram.model import NgramLM as NgramLM
    from lmdecode.outputs.results import Result as Result
    from lmdecode.outputs.results import Segment as Segment
    from lmdecode.pipeline.recognizer import Recognizer as Recognizer
    from lmdecode.pipeline.sources import read_utterances as read_utterances
    from lmdecode.pipeline.transcribing import decode as decode
    from lmdecode.pipeline.transcribing import transcribe as transcribe
    from lmdecode.pipeline.tuning import tune_files as tune_files
    from lmdecode.report.corrections.correcting import correct as correct
    from lmdecode.report.explaining import Report as Report
    from lmdecode.report.explaining import explain as explain
    from lmdecode.sparse import SparseEmissions as SparseEmissions
    from lmdecode.text.transcript import Span as Span
    from lmdecode.text.transcript import Transcript as Transcript

# Exports load on first use, so that the command line starts without NumPy.
_HOMES = {
    "Adaptation": "adaptation.record",
    "Decoder": "decoding.decoder",
    "Hypothesis": "decoding.hypothesis",
    "Item": "inputs.records",
    "LanguageModel": "lm.contract",
    "NgramLM": "lm.ngram.model",
    "Recognizer": "pipeline.recognizer",
    "Report": "report.explaining",
    "Result": "outputs.results",
    "Segment": "outputs.results",
    "SparseEmissions": "sparse",
    "Span": "text.transcript",
    "Transcript": "text.transcript",
    "Utterance": "inputs.records",
    "adapt": "adaptation.adapting",
    "correct": "report.corrections.correcting",
    "decode": "pipeline.transcribing",
    "explain": "report.explaining",
    "read_utterances": "pipeline.sources",
    "transcribe": "pipeline.transcribing",
    "read_labels": "inputs.labels",
    "tune": "decoding.tuning",
    "tune_files": "pipeline.tuning",
}
__all__ = sorted([*_HOMES, "InputError"])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmdecode' has no attribute {name!r}")
    return getattr(import_module(f"lmdecode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
