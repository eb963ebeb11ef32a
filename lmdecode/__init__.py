"""CTC beam search that fuses KenLM n-gram models and neural language models."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

from lmdecode.errors import InputError as InputError
from lmdecode.errors import needs_extra

__version__ = "0.2.0"

if find_spec("lmdecode._core") is None:
    # Run from the source folder, Python finds this package before the installed one, which has the core.
    __path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from lmdecode.audio.reading import read_audio as read_audio
    from lmdecode.collection.corrections.correcting import correct as correct
    from lmdecode.collection.exporting import export as export
    from lmdecode.collection.search.hits import Hit as Hit
    from lmdecode.datasets.labels import read_labels as read_labels
    from lmdecode.datasets.manifest import read_manifest as read_manifest
    from lmdecode.decoding.decoder import Decoder as Decoder
    from lmdecode.decoding.fitting.tuning import tune as tune
    from lmdecode.decoding.hypothesis import Hypothesis as Hypothesis
    from lmdecode.decoding.stream import Stream as Stream
    from lmdecode.emissions.sparse import SparseEmissions as SparseEmissions
    from lmdecode.lm.contract import LanguageModel as LanguageModel
    from lmdecode.lm.ngram.model import NgramLM as NgramLM
    from lmdecode.pages.page import read_page as read_page
    from lmdecode.recognizers.defaults import build_decoder as build_decoder
    from lmdecode.records import Document as Document
    from lmdecode.records import Item as Item
    from lmdecode.records import Place as Place
    from lmdecode.records import RecognizerInfo as RecognizerInfo
    from lmdecode.records import Result as Result
    from lmdecode.records import Segment as Segment
    from lmdecode.records import Utterance as Utterance
    from lmdecode.report.explaining import Report as Report
    from lmdecode.report.explaining import explain as explain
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
    from lmdecode.text.known import KnownText as KnownText
    from lmdecode.text.numbers import spell_numbers as spell_numbers
    from lmdecode.text.transcript import Span as Span
    from lmdecode.text.transcript import Transcript as Transcript
    from lmdecode.training.adaptation.adapting import adapt as adapt
    from lmdecode.training.adaptation.record import Adaptation as Adaptation
    from lmdecode.training.loop import fit as fit
    from lmdecode.training.muon import Muon as Muon
    from lmdecode.training.recognizer.synthesis import synthesize as synthesize
    from lmdecode.training.recognizer.trainer import train_recognizer as train_recognizer
    from lmdecode.training.task import Task as Task
    from lmdecode.transcription.labelled import read_utterances as read_utterances
    from lmdecode.transcription.live import LiveStream as LiveStream
    from lmdecode.transcription.recognizer import Recognizer as Recognizer
    from lmdecode.transcription.runs import decode as decode
    from lmdecode.transcription.runs import transcribe as transcribe
    from lmdecode.transcription.scoring import score_files as score_files
    from lmdecode.transcription.searching import search as search
    from lmdecode.transcription.tuning import tune_files as tune_files

# Exports load on first use, so that the command line starts without NumPy.
_HOMES = {
    "Adaptation": "training.adaptation.record",
    "Decoder": "decoding.decoder",
    "Document": "records",
    "Hit": "collection.search.hits",
    "Hypothesis": "decoding.hypothesis",
    "Item": "records",
    "KnownText": "text.known",
    "LanguageModel": "lm.contract",
    "LiveStream": "transcription.live",
    "Metric": "text.error_rates",
    "Muon": "training.muon",
    "NgramLM": "lm.ngram.model",
    "Place": "records",
    "Recognizer": "transcription.recognizer",
    "RecognizerInfo": "records",
    "Report": "report.explaining",
    "Result": "records",
    "Segment": "records",
    "Span": "text.transcript",
    "SparseEmissions": "emissions.sparse",
    "Stream": "decoding.stream",
    "Task": "training.task",
    "Transcript": "text.transcript",
    "Utterance": "records",
    "adapt": "training.adaptation.adapting",
    "atomic_file": "storage.files",
    "bootstrap_interval": "text.error_rates",
    "build_decoder": "recognizers.defaults",
    "comparable": "text.error_rates",
    "correct": "collection.corrections.correcting",
    "count_edits": "text.error_rates",
    "count_errors": "text.error_rates",
    "decode": "transcription.runs",
    "error_rate": "text.error_rates",
    "explain": "report.explaining",
    "export": "collection.exporting",
    "fit": "training.loop",
    "normalize_english": "text.english",
    "read_audio": "audio.reading",
    "read_json": "storage.files",
    "read_labels": "datasets.labels",
    "read_lines": "storage.files",
    "read_manifest": "datasets.manifest",
    "read_page": "pages.page",
    "read_utterances": "transcription.labelled",
    "reorder": "text.direction",
    "score_files": "transcription.scoring",
    "search": "transcription.searching",
    "spell_numbers": "text.numbers",
    "synthesize": "training.recognizer.synthesis",
    "train_recognizer": "training.recognizer.trainer",
    "transcribe": "transcription.runs",
    "tune": "decoding.fitting.tuning",
    "tune_files": "transcription.tuning",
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
