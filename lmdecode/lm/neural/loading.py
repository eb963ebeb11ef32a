"""Opening a neural language model from a folder or the Hugging Face hub."""

import warnings
from pathlib import Path
from typing import NamedTuple

import torch

from lmdecode.errors import InputError
from lmdecode.lm.neural.attention import AttentionTree
from lmdecode.lm.neural.model import NeuralLM
from lmdecode.lm.neural.networks import OwnNetwork, Transformer
from lmdecode.lm.neural.own_model import OwnModel
from lmdecode.lm.neural.quantization import instructions
from lmdecode.lm.neural.recurrence import RecurrentTree
from lmdecode.lm.neural.tree import Head, PrefixTree
from lmdecode.storage.files import StrPath, read_json
from lmdecode.storage.hub import DESCRIPTION_FILES, is_hub_name, model_files
from lmdecode.storage.model_folder import CONFIG

PRECISIONS = ("auto", "float32", "bfloat16", "int8")
DEFAULT_WEIGHTS = {"pretrained": 0.9, "word": 0.5, "char": 0.5}
_FILES = (*DESCRIPTION_FILES, "model*.safetensors*", "merges.txt", "vocab.txt", "*.model")


class Location(NamedTuple):
    folder: Path
    name: str
    source: str  # names this very model from anywhere
    ours: bool  # made by lmdecode, and not a Hugging Face model


def load_neural_lm(source: StrPath, *, device: str = "cpu", precision: str = "auto") -> NeuralLM:
    """A model from a folder, a hub name, or "hub/name@commit". No code or pickle of the model's is run.

    `precision` applies to Hugging Face models. Ours are small, and always run in float32.
    """
    if precision not in PRECISIONS:
        raise InputError(f"precision is one of {', '.join(PRECISIONS)}, not {precision!r}")
    target = check_device(device)
    folder, name, pinned, ours = locate(source)
    if ours:
        own = OwnModel.load(folder)
        tree = _own_tree(own.network.to(target))
        weight = DEFAULT_WEIGHTS["char" if own.vocabulary.unit == "char" else "word"]
        return NeuralLM(
            tree,
            own.vocabulary,
            name=name,
            source=pinned,
            default_weight=weight,
            device=device,
            reopen=reopen,
        )

    from lmdecode.lm.neural import huggingface

    precision = _choose_precision(precision, target)
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    model, raw = huggingface.read_pretrained(folder, str(source), dtype)
    tokenizer = huggingface.wrap_tokenizer(model, raw, str(source))
    tree = huggingface.build_tree(model.to(target), tokenizer, name, int8=precision == "int8")
    if precision == "int8" and isinstance(tree, huggingface.PlainTree):
        precision = "float32"
    return NeuralLM(
        tree,
        tokenizer,
        name=name,
        source=pinned,
        default_weight=DEFAULT_WEIGHTS["pretrained"],
        device=device,
        precision=precision,
        reopen=reopen,
    )


def reopen(source: str, device: str, precision: str, characters: frozenset[str] | None) -> NeuralLM:
    """Unpickle a model."""
    return load_neural_lm(source, device=device, precision=precision).for_characters(characters)


def _own_tree(network: OwnNetwork) -> PrefixTree:
    if isinstance(network, Transformer):
        head = Head(network.output_weight, network.bias)
        return AttentionTree(network.packed, head, network.architecture.window)
    return RecurrentTree(network)


def locate(source: StrPath) -> Location:
    """Find a model, and fetch its weights only once its config.json shows it to be a language model."""
    folder = model_files(source, [CONFIG])
    if not (folder / CONFIG).is_file():
        raise InputError(f"{source}: has no {CONFIG}, so it is not a language model's folder")
    config = read_json(folder / CONFIG)
    config = config if isinstance(config, dict) else {}
    ours = str(config.get("format")).startswith("lmdecode")
    if not ours:
        from lmdecode.lm.neural.huggingface import check_causal

        check_causal(config, str(source))
    if not is_hub_name(source):
        return Location(folder.resolve(), folder.resolve().name, str(folder.resolve()), ours)
    # The hub's cache names a snapshot after its commit.
    repository = str(source).partition("@")[0]
    pinned = f"{repository}@{folder.name}"
    return Location(model_files(pinned, _FILES), repository.rpartition("/")[2], pinned, ours)


def check_device(device: str) -> torch.device:
    try:
        target = torch.device(device)
        torch.empty(0, device=target)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {device!r} is unknown or not available here; use 'cpu'") from error
    return target


def _choose_precision(precision: str, device: torch.device) -> str:
    has_int8 = device.type == "cpu" and instructions() is not None
    if precision == "int8" and not has_int8:
        warnings.warn("int8 needs a CPU with AVX2; using float32", stacklevel=3)
        return "float32"
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return "int8" if has_int8 else "float32"
