"""Folders of Hugging Face models, on disk or on the model hub."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")

DESCRIPTION_FILES = (
    "config.json",
    "vocab.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "processor_config.json",
)


def is_hub_name(source: StrPath) -> bool:
    """Whether `source` reads "owner/name" or "owner/name@revision", and names nothing on disk."""
    return isinstance(source, str) and bool(_HUB_NAME.fullmatch(source)) and not Path(source).exists()


def model_files(source: StrPath, patterns: Sequence[str] = DESCRIPTION_FILES) -> Path:
    """A local folder: `source` itself, or the files of a hub model that match `patterns`."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    named = _HUB_NAME.fullmatch(str(source)) if is_hub_name(source) else None
    if named is None:
        raise InputError(f"{source}: not a model folder, nor a hub name of the form owner/name")
    with needs_extra("models", f"fetching {source} from the model hub"):
        from huggingface_hub import snapshot_download
        from huggingface_hub.errors import GatedRepoError
        from tqdm.auto import tqdm

    class LateBar(tqdm):
        """Shown only on a terminal and for a real download, not for files that are in the cache."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"delay": 2, "disable": None, "leave": False})

    request: dict[str, Any] = {
        "repo_id": named["name"],
        "revision": named["revision"],
        "allow_patterns": list(patterns),
    }
    try:
        return Path(snapshot_download(**request, tqdm_class=LateBar))
    except Exception as error:  # the hub's client passes on the errors of whichever HTTP library it uses
        if isinstance(error, GatedRepoError):
            raise InputError(
                f"{source}: a gated model; accept its licence at https://huggingface.co/{named['name']}, "
                "then log in with `hf auth login` or set HF_TOKEN"
            ) from error
        raise InputError(
            f"{source}: no such folder, and the model hub did not give it ({type(error).__name__}); "
            "check the name and the connection"
        ) from error
