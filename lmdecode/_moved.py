"""Import paths of earlier releases, which lead to the modules that took their place."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MODULES = {
    "decoding.members": "decoding.weighted_lm",
    "formats.audio": "media.audio",
    "formats.emissions": "inputs.emissions",
    "formats.emissions_kaldi": "inputs.emissions_kaldi",
    "formats.files": "storage.files",
    "formats.hotwords": "inputs.hotwords",
    "formats.hub": "storage.hub",
    "formats.images": "media.images",
    "formats.inputs": "inputs.finding",
    "formats.labels": "inputs.labels",
    "formats.manifest": "inputs.manifest",
    "formats.model_folder": "storage.model_folder",
    "formats.outputs": "outputs.destinations",
    "formats.pages": "media.pages",
    "formats.pages_geometry": "media.pages_geometry",
    "formats.pages_writing": "outputs.pages_writing",
    "formats.pyctcdecode_folder": "storage.pyctcdecode_folder",
    "formats.references": "inputs.references",
    "formats.results": "outputs.results",
    "formats.subtitles": "outputs.subtitles",
    "formats.suffixes": "media.suffixes",
}
_PACKAGES = ("formats",)


class _Finder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        root, _, old = name.partition(".")
        if root == "lmdecode" and (old in MODULES or old in _PACKAGES):
            return ModuleSpec(name, self, is_package=old in _PACKAGES)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if new := MODULES.get(module.__name__.partition(".")[2]):
            sys.modules[module.__name__] = import_module(f"lmdecode.{new}")


def install() -> None:
    sys.meta_path.insert(0, _Finder())
