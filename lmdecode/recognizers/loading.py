"""From the name of a model, or the names of several, to a back end."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lmdecode.errors import InputError, MissingExtraError
from lmdecode.recognizers.backend import Backend, ModelFiles
from lmdecode.recognizers.backends import BackendKind, find_backend, load_backend
from lmdecode.recognizers.defaults import model_source
from lmdecode.recognizers.ensemble import Ensemble, short_names
from lmdecode.recognizers.partners import read_partners
from lmdecode.storage.files import StrPath
from lmdecode.storage.hub import is_hub_name

logger = logging.getLogger(__name__)

Models = StrPath | Sequence[StrPath]
_FOR_SOME = ("dictionary", "precision")
"""Options that, among several models, go only to the kinds that take them."""


class Loaded(NamedTuple):
    backend: Backend
    device: str
    name: str
    revision: str | None
    language: str | None


def listed(models: Models) -> list[StrPath]:
    names = [models] if isinstance(models, str | os.PathLike) else list(models)
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError(f"a model is a name or a path, or a list of those; not {models!r:.60}")
    return names


def load_models(models: Models, device: str, **options: Any) -> Loaded:
    """Several become one `Ensemble`, as does one with its partners. The options are their back ends'."""
    found = [find_backend(name) for name in listed(models)]
    kinds = [kind for kind, _ in found]
    members = [
        _load(name, kind, files, device, _own_options(kind, kinds, options))
        for name, (kind, files) in zip(listed(models), found, strict=True)
    ]
    if len(members) == 1:
        members += _partners(found[0][1], device, options)
    if len(members) == 1:
        return members[0]
    backends = {member.name: member.backend for member in members}
    if len(backends) < len(members):
        raise InputError("--model names one recogniser twice; give each once")
    return Loaded(
        Ensemble(backends),
        members[0].device,
        " + ".join(short_names([*backends])),
        " + ".join(member.revision for member in members if member.revision) or None,
        next(filter(None, (member.language for member in members)), None),
    )


def _partners(model: ModelFiles, device: str, options: dict[str, Any]) -> Iterator[Loaded]:
    """A folder that is passed on must still read where a partner is missing."""
    shared = {name: options.get(name) for name in ("threads", "language")}
    for name in read_partners(model.path):
        try:
            yield _load(name, *find_backend(name), device, shared)
        except (InputError, MissingExtraError) as error:
            logger.warning("%s reads without its partner: %s", model.source, error)


def _load(
    model: StrPath, kind: BackendKind, files: ModelFiles, device: str, options: dict[str, Any]
) -> Loaded:
    language = options.get("language") or files.options.get("language")
    backend, device = load_backend(kind, files, device, **options | {"language": language})
    portable = is_hub_name(str(model)) or model_source(model) != str(model)
    name = str(model) if portable else str((files.named_by or files.path).absolute())
    return Loaded(backend, device, name, files.revision, language)


def _own_options(kind: BackendKind, kinds: Sequence[BackendKind], options: dict[str, Any]) -> dict[str, Any]:
    """One that no model takes is kept, to be refused."""
    for_others = {name for other in kinds for name in other.options if name in _FOR_SOME} - set(kind.options)
    return {name: value for name, value in options.items() if name not in for_others}
