"""Import paths of earlier releases, which lead to the modules that took their place."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MODULES = {
    "cli.jobs": "pipeline.transcribing",
    "cli.sources": "pipeline.sources",
    "cli.writing": "pipeline.writing",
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
    "formats.pages": "compat._first_pages",
    "formats.pages_geometry": "media.pages_geometry",
    "formats.pages_writing": "outputs.pages_writing",
    "formats.pyctcdecode_folder": "storage.pyctcdecode_folder",
    "formats.references": "inputs.references",
    "formats.results": "outputs.formats",
    "formats.subtitles": "outputs.subtitles",
    "formats.suffixes": "media.suffixes",
    "lm.neural.adaptation": "lm.neural.training.adaptation",
    "lm.neural.classifier": "lm.neural.training.classifier",
    "lm.neural.embeddings": "lm.neural.training.embeddings",
    "lm.neural.huggingface_training": "lm.neural.training.huggingface",
    "lm.neural.loss": "lm.neural.training.loss",
    "lm.neural.task": "lm.neural.training.task",
    "lm.neural.trainable": "lm.neural.own_model",
    "lm.neural.trainer": "lm.neural.training.trainer",
    "lm.neural.transfer": "lm.neural.training.transfer",
    "recognizers.cluster": "pipeline.cluster",
    "recognizers.media": "pipeline.recognition",
    "recognizers.recognizer": "pipeline.recognizer",
    "recognizers.saved": "pipeline.saved",
    "recognizers.transcription": "pipeline.transcriber",
}
NAMES = {
    "formats.results": ["outputs.results.Segment", "outputs.tables.one_line", "outputs.timed.ctm_id"],
    "lm.neural.trainable": ["lm.neural.training.trainable.Trainable"],
    "recognizers.media": [
        "inputs.media.common_modality",
        "inputs.media.find_media",
        "inputs.media.modality_of",
    ],
    "recognizers.recognizer": ["recognizers.backends.model_modality"],
}
"""What a module of `MODULES` held that went to another than its successor."""
FORMER_NAMES = {
    "lm.neural.loading.open_trainable": "lm.neural.training.trainable.open_trainable",
    "lm.neural.model._reopen": "lm.neural.loading.reopen",
}
"""Names that have left a module that still exists."""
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
        old = module.__name__.partition(".")[2]
        if old in MODULES:
            successor = sys.modules[module.__name__] = import_module(f"lmdecode.{MODULES[old]}")
            for home, _, name in (path.rpartition(".") for path in NAMES.get(old, ())):
                setattr(successor, name, getattr(import_module(f"lmdecode.{home}"), name))


def former_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that has rows in `FORMER_NAMES`."""

    def find(name: str) -> Any:
        if not (path := FORMER_NAMES.get(f"{module.partition('.')[2]}.{name}")):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, new = path.rpartition(".")
        return getattr(import_module(f"lmdecode.{home}"), new)

    return find


def install() -> None:
    sys.meta_path.insert(0, _Finder())
