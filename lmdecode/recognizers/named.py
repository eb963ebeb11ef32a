"""A model folder that holds a decoder, and only names the recogniser that it is for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError
from lmdecode.records import RecognizerInfo
from lmdecode.storage.files import read_versioned, write_json
from lmdecode.storage.model_folder import CONFIG

FORMAT, VERSION = "lmdecode-named-recognizer", 1


def write_name(folder: Path, source: str, options: Mapping[str, str], info: RecognizerInfo) -> None:
    """`source` is a hub name or a path from the folder. `options` are its keywords for `Recognizer.load`."""
    named = {"recognizer": source, "options": dict(options), "labels": info.labels, "blank": info.blank}
    write_json(folder / CONFIG, {"format": FORMAT, "version": VERSION, **named})


def read_name(folder: Path) -> tuple[str, dict[str, Any]]:
    """The source and the options. A relative path is taken from the folder."""
    config = read_versioned(folder / CONFIG, FORMAT, VERSION)
    source, options = config.get("recognizer"), config.get("options", {})
    if not (isinstance(source, str) and source and isinstance(options, dict)):
        raise InputError(
            f'{folder / CONFIG}: "recognizer" must be a hub name or a path, and "options" an object'
        )
    if (folder / source).resolve() == folder.resolve():
        raise InputError(f"{folder / CONFIG}: names its own folder as the recogniser")
    is_path = Path(source).is_absolute() or source.startswith("..") or Path(source).suffix == ".onnx"
    if is_path and not (folder / source).exists():
        raise InputError(
            f"{folder}: is for the recogniser {source}, which is not there; "
            f'put its new place in {CONFIG}, as "recognizer"'
        )
    if isinstance(dictionary := options.get("dictionary"), str):
        options = options | {"dictionary": str(folder / dictionary)}
    return str(folder / source) if (folder / source).exists() else source, options
