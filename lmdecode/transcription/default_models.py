"""Which recognisers read the inputs of a run that names none."""

from importlib.util import find_spec

from lmdecode import pretrained
from lmdecode.records import Modality
from lmdecode.storage.files import StrPath


def default_model(modality: Modality, *, scans: bool, segmenter: StrPath | None) -> str:
    """`scans` says that some input is a page whose lines have to be found."""
    if modality == "audio":
        return pretrained.DEFAULT_MODELS[modality]
    if not scans and find_spec("torch"):
        return pretrained.HANDWRITING
    return pretrained.RAPIDOCR if segmenter == pretrained.RAPIDOCR else pretrained.PRINT
