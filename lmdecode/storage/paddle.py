"""Where PaddleOCR's models are found: in folders that it exports, on the hub, and in RapidOCR's package."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from lmdecode import pretrained
from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.hub import is_hub_name, model_files
from lmdecode.storage.onnx import EXPORTED, SETTINGS

_INSTEAD = {
    pretrained.DETECTOR: "pass --segmenter rapidocr for the copies that were installed with RapidOCR",
    pretrained.PRINT: "pass --model rapidocr for the copy that was installed with RapidOCR",
}


def installed_model(task: Literal["det", "rec"]) -> Path:
    """RapidOCR's own copy of the detector or the recogniser. The package is not imported."""
    with needs_extra("ocr", "Reading scans"):
        if (package := find_spec("rapidocr")) is None or package.origin is None:
            raise ModuleNotFoundError(name="rapidocr")
    folder = Path(package.origin).with_name("models")
    # RapidOCR downloads into this folder too, so the model that it ships is asked for by name.
    if not (path := folder / f"PP-OCRv6_{task}_small.onnx").is_file():
        raise InputError(f"rapidocr: {folder} has no {path.name}; name one of its .onnx files instead")
    return path


def exported_folder(source: str) -> Path:
    """A folder as it is, or the files of one of PaddleOCR's exports on the hub."""
    if is_hub_name(source):
        with needs_extra("ocr", "Reading scans"):
            import huggingface_hub  # noqa: F401
    try:
        return model_files(source, (EXPORTED, SETTINGS))
    except InputError as error:
        if source not in _INSTEAD:
            raise
        raise InputError(f"{error}; or {_INSTEAD[source]}") from error
