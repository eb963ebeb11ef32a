"""The table of back ends. Only a back end's own module imports its runtime."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from lmdecode import pretrained
from lmdecode.errors import InputError, needs_extra
from lmdecode.recognizers import named
from lmdecode.recognizers.backend import Backend, ModelFiles
from lmdecode.recognizers.defaults import model_source
from lmdecode.recognizers.languages import check_script, checked_code
from lmdecode.records import Modality
from lmdecode.storage.files import StrPath, read_json
from lmdecode.storage.hub import model_files
from lmdecode.storage.onnx import EXPORTED, is_onnx
from lmdecode.storage.paddle import exported_folder

PRECISIONS = ("auto", "float32", "bfloat16", "int8")


@dataclass(frozen=True)
class BackendKind:
    name: str
    claims: Callable[[ModelFiles], bool]
    modality: Callable[[ModelFiles], Modality]
    """What the model reads, found without loading it."""
    module: str
    """It has `load(model: ModelFiles, device: str, **options)`, which gives the back end and its device."""
    extra: str
    options: tuple[str, ...] = ()
    """The keywords of `Recognizer.load` that `load` takes."""


def _stated_modality(model: ModelFiles) -> Modality:
    architecture = model.config.get("architecture")
    return "image" if isinstance(architecture, dict) and architecture.get("modality") == "image" else "audio"


def _is_exported(model: ModelFiles) -> bool:
    """An ONNX file, or PaddleOCR's folder with one."""
    if model.path.is_file():
        return is_onnx(model.path)
    return (model.path / EXPORTED).is_file() or (exported_folder(model.source) / EXPORTED).is_file()


BACKENDS = (
    BackendKind(
        "A model from `lmdecode train`",
        lambda model: "format" in model.config,
        _stated_modality,
        "lmdecode.recognizers.bilstm",
        "models",
        ("precision",),
    ),
    BackendKind(
        "A Hugging Face model",
        lambda model: bool(model.config) and not (model.path / EXPORTED).is_file(),
        lambda model: "audio",
        "lmdecode.recognizers.huggingface",
        "speech",
        ("language", "precision"),
    ),
    BackendKind(
        "An ONNX recogniser",
        _is_exported,
        lambda model: "image",
        "lmdecode.recognizers.onnx",
        "ocr",
        ("dictionary", "threads"),
    ),
)
"""The first that claims a model loads it."""


def find_backend(model: StrPath) -> tuple[BackendKind, ModelFiles]:
    """The kind of a model that is named by its file, folder, hub name or bundled name."""
    source = model_source(model)
    path = Path(source).expanduser()
    if is_onnx(path) and not path.exists():
        raise InputError(f"{source}: no such file")
    if not path.is_file():
        path = exported_folder(source) if source == pretrained.PRINT else model_files(source)
    config = read_json(path / "config.json") if (path / "config.json").is_file() else None
    files = ModelFiles(source, path, config if isinstance(config, dict) else {})
    if files.config.get("format") == named.FORMAT:
        source, options = named.read_name(path)
        kind, files = find_backend(source)
        return kind, replace(files, named_by=path, options=options)
    for kind in BACKENDS:
        if kind.claims(files):
            return kind, files
    if path.is_file():
        raise InputError(f"{source}: not a model folder, nor a file of a recogniser that lmdecode runs")
    raise InputError(f"{source}: has no config.json of a model, so it is not the folder of a recogniser")


def model_modality(model: StrPath) -> Modality:
    kind, files = find_backend(model)
    return kind.modality(files)


def load_backend(kind: BackendKind, model: ModelFiles, device: str, **options: Any) -> tuple[Backend, str]:
    """The back end, and the device that it runs on. An option that is None is not given."""
    given = model.options | {name: value for name, value in options.items() if value is not None}
    if "threads" not in kind.options:  # torch's are set for the whole process
        given.pop("threads", None)
    if (precision := given.get("precision", "auto")) not in PRECISIONS:
        raise InputError(f"the precision is one of {', '.join(PRECISIONS)}, not {precision!r}")
    if "precision" not in kind.options and precision in ("auto", "float32"):  # it runs in float32 anyway
        given.pop("precision", None)
    language = given.get("language")
    if language and "language" not in kind.options:
        checked_code(given.pop("language"))
    if unused := sorted(given.keys() - set(kind.options)):
        raise InputError(f"{model.source}: this kind of model takes no --{unused[0].replace('_', '-')}")
    with needs_extra(kind.extra, kind.name):
        backend, device = import_module(kind.module).load(model, device, **given)
    if language and "language" not in kind.options:
        check_script(model.source if model.revision else model.path.name, language, backend)
    return backend, device
