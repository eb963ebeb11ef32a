"""The BiLSTM-CTC recogniser: one network for line images and for speech, and its training."""

from typing import TYPE_CHECKING

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath

if TYPE_CHECKING:
    from lmdecode.recognizers.backend import Backend, ModelFiles

FORMAT = "lmdecode-recognizer"
"""The "format" in the config.json of these models."""
SMALL_NETWORK = 500_000
"""With fewer weights than this, a network stays in float32."""


def load_backend(source: StrPath, device: str = "cpu") -> "Backend":
    """Open a model that `lmdecode train` wrote, from its folder or its hub name."""
    with needs_extra("models", "A recogniser"):
        from lmdecode.recognizers.bilstm.model import Model
    return Model.load(source, device)


def load(model: "ModelFiles", device: str, precision: str = "auto") -> tuple["Backend", str]:
    from lmdecode.recognizers.bilstm.model import Model
    from lmdecode.recognizers.devices import choose_device, has_bfloat16

    if precision == "int8":
        raise InputError(f"{model.source}: a BiLSTM has no int8; use the precision auto, bfloat16 or float32")
    device = choose_device(device)
    loaded = Model.load(model.source, device)
    if precision == "auto":
        gains = sum(weights.numel() for weights in loaded.network.parameters()) >= SMALL_NETWORK
        precision = "bfloat16" if gains and has_bfloat16(device.partition(":")[0]) else "float32"
    loaded.precision = precision
    return loaded, device
