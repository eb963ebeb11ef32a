"""A recogniser with its decoder, as adapting starts from one and saves one."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lmdecode.decoding.decoder import Decoder
from lmdecode.recognizers import bilstm
from lmdecode.recognizers.backends import find_backend
from lmdecode.recognizers.defaults import DECODER_FOLDER
from lmdecode.recognizers.named import write_name
from lmdecode.storage.files import StrPath, relative_path
from lmdecode.storage.hub import is_hub_name
from lmdecode.storage.onnx import SETTINGS
from lmdecode.text.transcript import Transcript
from lmdecode.training.adaptation.reading import Line
from lmdecode.transcription.recognizer import Recognizer

_CHUNK = 256
_COPIES = "recognizer"


class System(NamedTuple):
    backend: Any
    decoder: Decoder

    def emissions(self, lines: Sequence[Line]) -> list[Any]:
        images = [line.image.astype(np.float32) / 255 for line in lines if line.image is not None]
        return self.backend.emissions(images) if images else [line.emissions for line in lines]

    def transcribe(self, lines: Sequence[Line], *, confidence: bool = False) -> list[Transcript]:
        parts = (self.emissions(lines[first : first + _CHUNK]) for first in range(0, len(lines), _CHUNK))
        return [found for part in parts for found in self.decoder.decode_batch(part, confidence=confidence)]


@dataclass(frozen=True)
class Start:
    """The recogniser to adapt."""

    recognizer: Recognizer
    is_ours: bool
    """Whether it is a BiLSTM, which is saved whole. Any other is saved as its `source` and `options`."""
    source: str
    options: Mapping[str, str]

    @classmethod
    def load(
        cls, model: StrPath, device: str, segmenter: StrPath | None, options: Mapping[str, Any]
    ) -> "Start":
        files = find_backend(model)[1]
        given = {name: value for name, value in options.items() if value}
        recognizer = Recognizer.load(model, device=device, segmenter=segmenter, **given)
        source = files.source if is_hub_name(files.source) else str(files.path.absolute())
        return cls(
            recognizer, files.config.get("format") == bilstm.FORMAT, source, {**files.options, **given}
        )

    @property
    def images(self) -> bool:
        return self.recognizer.modality == "image"

    @property
    def trains(self) -> bool:
        return self.is_ours and self.images

    @cached_property
    def system(self) -> System:
        return System(self.recognizer.backend, self.recognizer.decoder())

    def greedy(self, lines: Sequence[Line]) -> list[str]:
        texts = (self.system.decoder.greedy(matrix).text for matrix in self.system.emissions(lines))
        return list(filter(None, texts))

    @property
    def is_copied(self) -> bool:
        """A recogniser that is one file goes into the folder, which can then be moved and passed on."""
        return not self.is_ours and Path(self.source).is_file()

    def save(self, system: System, folder: Path) -> None:
        """No absolute path is written into the folder."""
        if self.is_ours:
            system.backend.save(folder)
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
        return System(backend, Decoder.load(folder / DECODER_FOLDER, device=device))


def _copied(path: Path, folder: Path) -> str:
    (folder / _COPIES).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, folder / _COPIES / path.name)
    return f"{_COPIES}/{path.name}"
