"""A language model as something to train and to save, whether ours or Hugging Face's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from torch import Tensor

from lmdecode.lm.neural.loading import locate
from lmdecode.lm.neural.networks import Network
from lmdecode.lm.neural.own_model import OwnModel
from lmdecode.storage.files import StrPath


class Trainable(Protocol):
    @property
    def network(self) -> Network: ...

    def encode(self, line: str) -> list[int]:
        """The token that comes before a text, and then the line's."""

    def stream(self, lines: Iterable[str]) -> Tensor:
        """The lines as one sequence of tokens, each line's end included."""

    def save(self, folder: Path) -> None: ...


def open_trainable(source: StrPath) -> Trainable:
    """A model in float32 on the CPU, to be trained further."""
    location = locate(source)
    if location.ours:
        return OwnModel.load(location.folder)
    from lmdecode.training.lm.huggingface import PretrainedModel

    return PretrainedModel(location.folder, str(source))
