"""What the pipeline needs from a network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from lmdecode.records import Modality, Signal
from lmdecode.storage.hub import is_hub_name


@dataclass(frozen=True)
class ModelFiles:
    """A model that is found and not yet loaded."""

    source: str
    """Its file, folder or hub name."""
    path: Path
    """Its file, or a folder with at least its small files."""
    config: dict[str, Any]
    """The folder's config.json; empty if there is none."""
    named_by: Path | None = None
    """The folder from `lmdecode adapt` that stands for it, and holds its decoder."""
    options: dict[str, Any] = field(default_factory=dict)
    """The keywords of `Recognizer.load` that this folder gives."""

    @property
    def revision(self) -> str | None:
        """The commit of a model from the hub, whose cache names a snapshot after it."""
        return self.path.name if is_hub_name(self.source) else None


class Backend(Protocol):
    modality: Modality
    labels: list[str]
    """One a column of the emissions."""
    blank: int
    resolution: int
    """The sample rate in hertz, or the line height in pixels, that the network takes."""
    stride: int
    """Samples, or pixel columns, a frame."""

    def emissions(self, signals: Sequence[Signal]) -> Sequence[Any]:
        """A (frames, labels) matrix of log-probabilities a signal, whatever it is batched with.

        With thousands of labels, each is a `SparseEmissions`.
        """


@runtime_checkable
class PreparesLines(Protocol):
    """A back end that takes lines in another form than grey ink at its `resolution`."""

    def prepare_line(self, image: Any) -> Signal:
        """The network's input for the Pillow image of a line. The last axis is the width."""
