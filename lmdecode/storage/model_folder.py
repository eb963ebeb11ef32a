"""A trained network on disk: `config.json` and `model.safetensors`, in a folder or on the model hub."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmdecode.errors import InputError, needs_extra
from lmdecode.storage.files import StrPath, atomic_file, read_versioned, reading, write_json
from lmdecode.storage.hub import model_files

if TYPE_CHECKING:
    from collections.abc import Callable

    from torch import Tensor, nn

CONFIG = "config.json"
WEIGHTS = "model.safetensors"


def find_model(source: StrPath) -> Path:
    """The local folder of a model. `owner/name` or `owner/name@revision` is fetched from the hub."""
    if Path(source).is_file():
        raise InputError(f"{source}: is a file; give the model's folder")
    folder = model_files(source, ["*.json", "*.txt", WEIGHTS, "decoder/*"])
    if not (folder / CONFIG).is_file():
        raise InputError(f"{source}: has no {CONFIG}, so it is not a model folder")
    return folder


def read_config(folder: Path, kind: str, version: int) -> dict[str, Any]:
    return read_versioned(folder / CONFIG, kind, version)


def read_weights(folder: Path) -> dict[str, "Tensor"]:
    """The tensors, on the CPU, with floating-point ones as float32."""
    with needs_extra("models", "Loading a network"):
        from safetensors import SafetensorError
        from safetensors.torch import load_file
    path = folder / WEIGHTS
    try:
        with reading(path):
            weights = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path}: damaged or cut short ({error}); copy or download it again") from error
    return {name: value.float() if value.is_floating_point() else value for name, value in weights.items()}


def load_network(folder: Path, build: "Callable[[], nn.Module]") -> Any:
    """The network that `build` makes, with the folder's weights, in eval mode. It must not tie weights.

    Nothing is allocated for the network before its shapes are known to be those of the file.
    """
    weights = read_weights(folder)
    import torch

    class Uninitialised(torch.overrides.TorchFunctionMode):
        """Drawing random weights, even on the meta device, imports SymPy, which takes half a second."""

        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(func, "__module__", None) == "torch.nn.init" or func in (
                torch.Tensor.uniform_,
                torch.Tensor.normal_,
            ):
                return args[0] if args else kwargs["tensor"]
            return func(*args, **kwargs or {})

    with torch.device("meta"), Uninitialised():
        network = build()
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise InputError(f"{folder}: {WEIGHTS} does not fit {CONFIG}; are they of one model?") from error
    return network.eval()


def write_model(
    folder: StrPath,
    kind: str,
    version: int,
    config: Mapping[str, Any],
    weights: Mapping[str, "Tensor"],
    *,
    half: bool = False,
) -> None:
    """Write the two files, each whole or not at all, beside whatever else the folder holds.

    `half` stores matrices as float16. Vectors stay as they are: running variances can be out of its range.
    """
    from safetensors.torch import save

    tensors = {}
    for name, value in weights.items():
        value = value.detach().cpu()
        tensors[name] = (value.half() if half and value.ndim > 1 else value.clone()).contiguous()
    with atomic_file(Path(folder) / WEIGHTS) as temporary:
        temporary.write_bytes(save(tensors))
    write_json(Path(folder) / CONFIG, {"format": kind, "version": version, **config})
