"""A recogniser with its decoder, as adapting starts from one and saves one."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.recognizers import bilstm
from lmdecode.recognizers.backend import Backend
from lmdecode.recognizers.backends import find_backend
from lmdecode.recognizers.defaults import DECODER_FOLDER
from lmdecode.recognizers.ensemble import DocumentEnsemble, Ensemble
from lmdecode.recognizers.named import write_name
from lmdecode.recognizers.partners import write_partners
from lmdecode.storage.files import StrPath, relative_path
from lmdecode.storage.hub import is_hub_name
from lmdecode.storage.onnx import SETTINGS
from lmdecode.training.adaptation.reading import Line, Reading
from lmdecode.transcription.recognizer import Recognizer

_CHUNK = 256
_COPIES = "recognizer"


@dataclass(frozen=True)
class System:
    backend: Any
    decoder: Decoder
    """For the back end's own labels."""
    partners: Mapping[str, Backend] = field(default_factory=dict)

    @property
    def alone(self) -> "System":
        return replace(self, partners={})

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble({"": self.backend, **self.partners})

    @cached_property
    def joint_decoder(self) -> Decoder:
        """The one for `emissions`."""
        return _relabelled(self.decoder, self._ensemble) if self.partners else self.decoder

    def with_joint_decoder(self, decoder: Decoder) -> "System":
        return replace(self, decoder=_relabelled(decoder, self.backend) if self.partners else decoder)

    def emissions(self, lines: Sequence[Line]) -> list[Any]:
        """With partners, the shares are those of each line's page."""
        images = [line.image.astype(np.float32) / 255 for line in lines if line.image is not None]
        matrices = self.backend.emissions(images) if images else [line.emissions for line in lines]
        pages = defaultdict(list)
        for index, line in enumerate(lines if self.partners else ()):
            pages[line.page].append(index)
        for places in pages.values():
            readings = [[matrices[index], *lines[index].partners] for index in places]
            widths = [images[index].shape[1] for index in places]
            combined = DocumentEnsemble(self._ensemble).together(readings, widths)
            for index, matrix in zip(places, combined, strict=True):
                matrices[index] = matrix
        return matrices

    def transcribe(self, lines: Sequence[Line], *, confidence: bool = False) -> list[Reading]:
        readings: list[Reading] = []
        for first in range(0, len(lines), _CHUNK):
            matrices = self.emissions(lines[first : first + _CHUNK])
            transcripts = self.joint_decoder.decode_batch(matrices, confidence=confidence)
            readings += map(Reading, transcripts, map(len, matrices))
        return readings


def _relabelled(decoder: Decoder, backend: Backend) -> Decoder:
    return decoder.replace(labels=backend.labels, blank=backend.blank, literal=())


@dataclass(frozen=True)
class Start:
    """The recogniser to adapt."""

    recognizer: Recognizer
    together: Recognizer
    """The same with its partners, if it has any."""
    is_ours: bool
    """Whether it is a BiLSTM, which is saved whole. Any other is saved as its `source` and `options`."""
    source: str
    options: Mapping[str, str]

    @classmethod
    def load(
        cls, models: Sequence[StrPath], device: str, segmenter: StrPath | None, options: Mapping[str, Any]
    ) -> "Start":
        """The first of the models is adapted, and the others are its partners."""
        kind, files = find_backend(models[0])
        is_ours = files.config.get("format") == bilstm.FORMAT
        if len(models) > 1 and not (is_ours and kind.modality(files) == "image"):
            raise InputError(
                f"{models[0]}: is not trained by adapt, so it learns nothing from partners; "
                "name it alone, or put a model such as handwriting first"
            )
        given = {name: value for name, value in options.items() if value}
        if len(models) > 1 and "dictionary" in given:
            raise InputError(f"{models[1]}: a partner must hold its own characters; leave out --dictionary")
        recognizer = together = Recognizer.load(models, device=device, segmenter=segmenter, **given)
        if isinstance(ensemble := together.backend, Ensemble):
            recognizer = Recognizer(
                ensemble.members[0].backend,
                name=ensemble.sources[0],
                device=together.device,
                language=together.info.language,
            )
        source = files.source if is_hub_name(files.source) else str(files.path.absolute())
        return cls(recognizer, together, is_ours, source, {**files.options, **given})

    @property
    def images(self) -> bool:
        return self.recognizer.modality == "image"

    @property
    def trains(self) -> bool:
        return self.is_ours and self.images

    @cached_property
    def system(self) -> System:
        partners = {}
        if isinstance(ensemble := self.together.backend, Ensemble):
            partners = dict(
                zip(ensemble.sources[1:], (one.backend for one in ensemble.members[1:]), strict=True)
            )
        return System(self.recognizer.backend, self.recognizer.decoder(), partners)

    def greedy(self, lines: Sequence[Line]) -> list[str]:
        texts = (self.system.joint_decoder.greedy(matrix).text for matrix in self.system.emissions(lines))
        return list(filter(None, texts))

    @property
    def is_copied(self) -> bool:
        """A recogniser that is one file goes into the folder, which can then be moved and passed on."""
        return not self.is_ours and Path(self.source).is_file()

    def save(self, system: System, folder: Path) -> None:
        """No absolute path is written into the folder."""
        if self.is_ours:
            system.backend.save(folder)
            if system.partners:
                write_partners(folder, [*system.partners])
        else:
            source, options = Path(self.source), dict(self.options)
            if self.is_copied:
                name = _copied(source, folder)
                for settings in filter(Path.is_file, [source.with_name(SETTINGS)]):
                    _copied(settings, folder)
            else:
                name = relative_path(source, folder) if source.is_absolute() else self.source
            if "dictionary" in options:
                options["dictionary"] = _copied(Path(options["dictionary"]), folder)
            write_name(folder, name, options, self.recognizer.info)
        system.decoder.save(folder / DECODER_FOLDER)

    def saved(self, folder: Path) -> System:
        device = self.recognizer.device
        backend = bilstm.load_backend(folder, device) if self.trains else self.recognizer.backend
        return System(backend, Decoder.load(folder / DECODER_FOLDER, device=device), self.system.partners)


def _copied(path: Path, folder: Path) -> str:
    (folder / _COPIES).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, folder / _COPIES / path.name)
    return f"{_COPIES}/{path.name}"
