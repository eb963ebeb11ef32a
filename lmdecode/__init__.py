"""CTC beam search that fuses KenLM n-gram models and neural language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmdecode import _moved
from lmdecode.errors import InputError as InputError
from lmdecode.errors import needs_extra

_moved.install()

__version__ = "0.1.0"

if TYPE_CHECKING:
    from lmdecode.adaptation.adapting import adapt as adapt
    from lmdecode.adaptation.record import Adaptation as Adaptation
    from lmdecode.decoding.decoder import Decoder as Decoder
    from lmdecode.decoding.hypothesis import Hypothesis as Hypothesis
    from lmdecode.decoding.stream import Stream as Stream
    from lmdecode.decoding.tuning import tune as tune
    from lmdecode.inputs.labels import read_labels as read_labels
    from lmdecode.inputs.manifest import read_manifest as read_manifest
    from lmdecode.inputs.records import Item as Item
    from lmdecode.inputs.records import RecognizerInfo as RecognizerInfo
    from lmdecode.inputs.records import Utterance as Utterance
    from lmdecode.lm.contract import LanguageModel as LanguageModel
    from lmdecode.lm.ngram.model import NgramLM as NgramLM
    from lmdecode.media.audio import read_audio as read_audio
    from lmdecode.media.pages import read_page as read_page
    from lmdecode.outputs.results import Result as Result
    from lmdecode.outputs.results import Segment as Segment
    from lmdecode.pipeline.live import LiveStream as LiveStream
    from lmdecode.pipeline.recognizer import Recognizer as Recognizer
    from lmdecode.pipeline.scoring import score_files as score_files
    from lmdecode.pipeline.sources import read_utterances as read_utterances
    from lmdecode.pipeline.transcribing import decode as decode
    from lmdecode.pipeline.transcribing import transcribe as transcribe
    from lmdecode.pipeline.tuning import tune_files as tune_files
    from lmdecode.recognizers.bilstm.synthesis import synthesize as synthesize
    from lmdecode.recognizers.bilstm.trainer import train_recognizer as train_recognizer
    from lmdecode.recognizers.defaults import build_decoder as build_decoder
    from lmdecode.report.corrections.correcting import correct as correct
    from lmdecode.report.explaining import Report as Report
    from lmdecode.report.explaining import explain as explain
    from lmdecode.sparse import SparseEmissions as SparseEmissions
    from lmdecode.storage.files import atomic_file as atomic_file
    from lmdecode.storage.files import read_json as read_json
    from lmdecode.storage.files import read_lines as read_lines
    from lmdecode.storage.files import write_json as write_json
    from lmdecode.storage.files import write_text as write_text
    from lmdecode.text.direction import reorder as reorder
    from lmdecode.text.english import normalize_english as normalize_english
    from lmdecode.text.error_rates import Metric as Metric
    from lmdecode.text.error_rates import bootstrap_interval as bootstrap_interval
    from lmdecode.text.error_rates import comparable as comparable
    from lmdecode.text.error_rates import count_edits as count_edits
    from lmdecode.text.error_rates import count_errors as count_errors
    from lmdecode.text.error_rates import error_rate as error_rate
    from lmdecode.text.numbers import spell_numbers as spell_numbers
    from lmdecode.text.transcript import Span as Span
    from lmdecode.text.transcript import Transcript as Transcript
    from lmdecode.training.loop import fit as fit
    from lmdecode.training.muon import Muon as Muon
    from lmdecode.training.task import Task as Task

# Exports load on first use, so that the command line starts without NumPy.
_HOMES = {
    "Adaptation": "adaptation.record",
    "Decoder": "decoding.decoder",
    "Hypothesis": "decoding.hypothesis",
    "Item": "inputs.records",
    "LanguageModel": "lm.contract",
    "LiveStream": "pipeline.live",
    "Metric": "text.error_rates",
    "Muon": "training.muon",
    "NgramLM": "lm.ngram.model",
    "Recognizer": "pipeline.recognizer",
    "RecognizerInfo": "inputs.records",
    "Report": "report.explaining",
    "Result": "outputs.results",
    "Segment": "outputs.results",
    "Span": "text.transcript",
    "SparseEmissions": "sparse",
    "Stream": "decoding.stream",
    "Task": "training.task",
    "Transcript": "text.transcript",
    "Utterance": "inputs.records",
    "adapt": "adaptation.adapting",
    "atomic_file": "storage.files",
    "bootstrap_interval": "text.error_rates",
    "build_decoder": "recognizers.defaults",
    "comparable": "text.error_rates",
    "correct": "report.corrections.correcting",
    "count_edits": "text.error_rates",
    "count_errors": "text.error_rates",
    "decode": "pipeline.transcribing",
    "error_rate": "text.error_rates",
    "explain": "report.explaining",
    "fit": "training.loop",
    "normalize_english": "text.english",
    "read_audio": "media.audio",
    "read_json": "storage.files",
    "read_labels": "inputs.labels",
    "read_lines": "storage.files",
    "read_manifest": "inputs.manifest",
    "read_page": "media.pages",
    "read_utterances": "pipeline.sources",
    "reorder": "text.direction",
    "score_files": "pipeline.scoring",
    "spell_numbers": "text.numbers",
    "synthesize": "recognizers.bilstm.synthesis",
    "train_recognizer": "recognizers.bilstm.trainer",
    "transcribe": "pipeline.transcribing",
    "tune": "decoding.tuning",
    "tune_files": "pipeline.tuning",
    "write_json": "storage.files",
    "write_text": "storage.files",
}
# `from lmdecode import *` must work in the base install.
_NEED_MODELS = {"Muon", "Task", "fit", "synthesize", "train_recognizer"}
__all__ = sorted({*_HOMES, "InputError"} - _NEED_MODELS)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmdecode' has no attribute {name!r}")
    with needs_extra("models", name):
        return getattr(import_module(f"lmdecode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
