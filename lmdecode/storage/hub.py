"""Folders of Hugging Face models, on disk or on the model hub."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_RIGHT = (errno.EACCES, errno.EROFS)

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
    with needs_extra("speech", f"fetching {source} from the model hub"):
        from huggingface_hub import snapshot_download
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
        raise InputError(f"{source}: {_cause(error, named['name'])}") from error


def _cause(error: BaseException, name: str) -> str:
    """Why the hub's client gave no files, and what to do about it."""
    from huggingface_hub import constants, errors

    chain = list(_chain(error))
    cache = Path(constants.HF_HUB_CACHE)

    def among(kind: type[BaseException]) -> bool:
        return any(isinstance(each, kind) for each in chain)

    if among(errors.GatedRepoError):
        return (
            f"a gated model; accept its licence at https://huggingface.co/{name}, "
            "then log in with `hf auth login` or set HF_TOKEN"
        )
    if among(errors.RevisionNotFoundError):
        return "the model has no such revision on the hub; check what follows the @"
    if among(errors.RepositoryNotFoundError):
        return (
            "no such folder, and no such model on the hub; check the name, "
            "or log in with `hf auth login` if the model is private"
        )
    if (fault := _disk_fault(chain)) is not None:
        return (
            f"cannot write to the model cache {cache} ({fault}); "
            "make it writable with room to spare, or set HF_HUB_CACHE to another folder"
        )
    if among(errors.OfflineModeIsEnabled):
        obstacle, cure = "HF_HUB_OFFLINE is set", "unset it"
    elif answers := [each.response.status_code for each in chain if isinstance(each, errors.HfHubHTTPError)]:
        obstacle, cure = f"the model hub answered with status {answers[0]}", "try again later"
        if answers[0] in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            cure = "check HF_TOKEN, or log in with `hf auth login`"
    else:
        obstacle, cure = (
            f"the download from the model hub failed ({type(chain[-1]).__name__})",
            "check the connection",
        )
    if os.path.isdir(cache / f"models--{name.replace('/', '--')}" / "snapshots"):  # noqa: PTH112
        return f"only part of the model is in the cache {cache}, and {obstacle}; {cure} to fetch the rest"
    return f"no such folder, nor such a model in the cache {cache}, and {obstacle}; {cure}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _disk_fault(chain: Sequence[BaseException]) -> str | None:
    for error in chain:
        # A firewall denies permission too, but then no file is named.
        if isinstance(error, OSError) and error.errno and (error.filename or error.errno in _NO_ROOM):
            return error.strerror
        # The client's part that is written in Rust gives the system's number only in its message.
        if (found := re.search(r"os error (\d+)", str(error))) and int(found[1]) in (*_NO_ROOM, *_NO_RIGHT):
            return os.strerror(int(found[1]))
    return None
