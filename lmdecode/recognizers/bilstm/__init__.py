"""The BiLSTM-CTC recogniser: one network for line images and for speech, and its training."""

from typing import TYPE_CHECKING

from lmdecode.errors import needs_extra
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from lmdecode.recognizers.backend import Backend, ModelFiles

FORMAT = "lmdecode-recognizer"
"""The "format" in the config.json of these models."""


def load_backend(source: StrPath, device: str = "cpu") -> "Backend":
    """Open a model that `lmdecode train` wrote, from its folder or its hub name."""
    with needs_extra("models", "A recogniser"):
        from lmdecode.recognizers.bilstm.model import Model
    return Model.load(source, device)


def load(model: "ModelFiles", device: str) -> tuple["Backend", str]:
    from lmdecode.recognizers.devices import choose_device

    device = choose_device(device)
    return load_backend(model.source, device), device
