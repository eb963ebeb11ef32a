"""From the name of a model, or the names of several, to a back end."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from lmdecode.errors import InputError
from lmdecode.recognizers.backend import Backend
from lmdecode.recognizers.backends import BackendKind, find_backend, load_backend
from lmdecode.recognizers.defaults import model_source
from lmdecode.recognizers.ensemble import Ensemble, short_names
from lmdecode.storage.files import StrPath
from lmdecode.storage.hub import is_hub_name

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
    """Several become one `Ensemble`. The options are those of their back ends."""
    if len(names := listed(models)) == 1:
        return _load(names[0], device, options)
    kinds = [find_backend(name)[0] for name in names]
    members = [
        _load(name, device, _own_options(kind, kinds, options))
        for name, kind in zip(names, kinds, strict=True)
    ]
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


def _load(model: StrPath, device: str, options: dict[str, Any]) -> Loaded:
    kind, files = find_backend(model)
    language = options.get("language") or files.options.get("language")
    backend, device = load_backend(kind, files, device, **options | {"language": language})
    portable = is_hub_name(str(model)) or model_source(model) != str(model)
    name = str(model) if portable else str((files.named_by or files.path).absolute())
    return Loaded(backend, device, name, files.revision, language)


def _own_options(kind: BackendKind, kinds: Sequence[BackendKind], options: dict[str, Any]) -> dict[str, Any]:
    """One that no model takes is kept, to be refused."""
    for_others = {name for other in kinds for name in other.options if name in _FOR_SOME} - set(kind.options)
    return {name: value for name, value in options.items() if name not in for_others}
