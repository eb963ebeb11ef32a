"""The recognisers that an adapted model reads together with. Its config.json names them."""

from collections.abc import Sequence
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.storage.files import read_json, relative_path, write_json
from lmdecode.storage.model_folder import CONFIG

_KEY = "partners"


def write_partners(folder: Path, names: Sequence[str]) -> None:
    """A model on disk is named by its path from the folder."""
    portable = [relative_path(Path(name), folder) if Path(name).is_absolute() else name for name in names]
    write_json(folder / CONFIG, read_json(folder / CONFIG) | {_KEY: portable})


def read_partners(folder: Path) -> list[str]:
    config = read_json(folder / CONFIG) if (folder / CONFIG).is_file() else None
    names = config.get(_KEY, []) if isinstance(config, dict) else []
    if not (isinstance(names, list) and all(isinstance(name, str) and name for name in names)):
        raise InputError(f'{folder / CONFIG}: "{_KEY}" must be a list of names or paths of recognisers')
    return [str((folder / name).resolve()) if name.startswith(".") else name for name in names]
