"""Any CTC model that transformers can load, as a backend."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
import yaml
from huggingface_hub import metadata_load
from transformers import AutoConfig, AutoFeatureExtractor, AutoModelForCTC
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES
from transformers.models.auto.modeling_auto import MODEL_FOR_CTC_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from lmdecode import pretrained
from lmdecode.audio.reading import read_audio
from lmdecode.datasets.labels import model_labels, model_languages
from lmdecode.errors import InputError, MissingExtraError
from lmdecode.recognizers.backend import ModelFiles
from lmdecode.recognizers.batching import batch_by_length
from lmdecode.recognizers.devices import choose_device, choose_precision
from lmdecode.recognizers.granite import skip_padding
from lmdecode.recognizers.heap import release_freed_memory
from lmdecode.recognizers.int8 import quantize
from lmdecode.recognizers.languages import check_among, check_script, checked_code, find_adapter
from lmdecode.records import Modality, Signal
from lmdecode.storage.files import read_json
from lmdecode.storage.hub import DESCRIPTION_FILES, is_hub_name, model_files

WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors")
BATCH_SECONDS = {"cpu": 0}
"""Audio in one pass, padding included. A CPU gains nothing from batches, so there each signal goes alone."""
GPU_BATCH_SECONDS = 240
MIN_SECONDS = 0.1
"""A shorter signal is lengthened with silence, to fill the first convolutions."""
SMALL_MODEL_BYTES = 20_000_000
"""A network with fewer weights than this has no products that are large enough to gain from rounding."""
_LOADED_AS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "int8": "auto"}
"""For int8 the weights are taken as they are stored, and converted a layer at a time."""

# In these, with layer normalisation, an attention mask hides the padding completely.
_MASKABLE = {"wav2vec2", "hubert", "wavlm", "unispeech", "unispeech-sat"}
# Weights that only training uses, and that many checkpoints lack.
_UNUSED = ("masked_spec_embed",)
_CARD = "README.md"
_LACKING = re.compile(r"requires the ([\w-]+) library")


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()


def _choose_adapter(source: str, folder: Path, language: str | None) -> str | None:
    """The name of the weights that turn a model such as MMS to one of its languages."""
    known = model_languages(folder)
    if language is None:
        if len(known) > 1:
            warnings.warn(
                f"{source}: has {len(known):,} languages and reads {known[0]}; choose one with --language",
                stacklevel=2,
            )
        return None
    if known:
        return find_adapter(source, language, known)
    checked_code(language)
    check_among(source, language, _card_languages(model_files(source, [_CARD]) / _CARD))
    return None


def _card_languages(card: Path) -> list[str]:
    """Those that a model's card lists. A card is free text, so one that cannot be read lists none."""
    try:
        listed = (metadata_load(card) or {}).get("language") or []
    except (OSError, ValueError, yaml.YAMLError):
        return []
    # YAML reads Norwegian's code, unquoted, as false.
    return [
        "no" if entry is False else str(entry) for entry in (listed if isinstance(listed, list) else [listed])
    ]


def _check_kind(source: str, folder: Path) -> None:
    kind = read_json(folder / "config.json").get("model_type")
    if kind not in MODEL_FOR_CTC_MAPPING_NAMES:
        cure = f"use a CTC model, such as --model {pretrained.GRANITE}"
        if kind not in CONFIG_MAPPING_NAMES:
            raise InputError(
                f"{source}: transformers does not know the type {kind!r}; "
                f"run `pip install --upgrade transformers`, or {cure}"
            )
        raise InputError(f"{source}: a model of the type {kind!r} has no CTC output; {cure}")


def _fetch(source: str, folder: Path, language: str | None) -> tuple[Path, bool]:
    """The folder with the weights, and whether the language has an adapter to load."""
    adapter = language and f"adapter.{language}.safetensors"
    # The hub's cache names a snapshot after its commit. The weights must be those of the small files.
    pinned = f"{source.partition('@')[0]}@{folder.name}" if is_hub_name(source) else source
    folder = model_files(pinned, (*DESCRIPTION_FILES, *WEIGHT_FILES, *filter(None, [adapter])))
    if adapter and not (folder / adapter).is_file():
        if language != model_languages(folder)[0]:
            raise InputError(f"{source}: has no {adapter}, and pickled adapters are never loaded")
        adapter = None
    if not any((folder / name).is_file() for name in WEIGHT_FILES):
        raise InputError(
            f"{source}: has no model.safetensors, and pickled weights are never loaded; name a revision "
            "that has one (owner/name@refs/pr/1), or save the model again with transformers' save_pretrained"
        )
    return folder, adapter is not None


def _load(source: str, folder: Path, precision: str, adapter: str | None) -> tuple[Any, Any]:
    """The network and its feature extractor. Nothing in the folder is unpickled or run."""
    try:
        with _quietly():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
            network, report = AutoModelForCTC.from_pretrained(
                folder,
                config=config,
                dtype=_LOADED_AS[precision],
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
            if adapter:
                network.load_adapter(adapter, use_safetensors=True)
    except (
        ImportError
    ) as error:  # such as librosa, for Parakeet's features in early versions of transformers 5
        package = error.name or next(iter(_LACKING.findall(str(error))), None)
        cure = f"pip install {package.partition('.')[0]}" if package else "pip install --upgrade transformers"
        raise MissingExtraError(
            f"{source}: transformers lacks a package for this model; run: {cure}"
        ) from error
    except Exception as error:  # transformers and safetensors share no base class of errors
        cause = " ".join(str(error).split())
        raise InputError(
            f"{source}: transformers cannot load it ({cause:.200}); is a file damaged?"
        ) from error
    if missing := sorted(name for name in report["missing_keys"] if not name.endswith(_UNUSED)):
        raise InputError(
            f"{source}: has no weights for {missing[0]}; "
            f"use a model that is fine-tuned for CTC, such as --model {pretrained.GRANITE}"
        )
    return network.eval(), extractor


class HuggingFaceModel:
    modality: Modality = "audio"

    def __init__(
        self,
        source: str,
        folder: Path,
        device: str = "cpu",
        language: str | None = None,
        precision: str = "auto",
    ) -> None:
        """`folder` holds at least the small files of `source`."""
        _check_kind(source, folder)
        spoken, language = language, _choose_adapter(source, folder, language)
        folder, adapted = _fetch(source, folder, language)
        size = sum(path.stat().st_size for path in folder.glob("model*.safetensors"))
        small = precision == "auto" and size < SMALL_MODEL_BYTES
        self.precision = "float32" if small else choose_precision(precision, device)
        network, self.extractor = _load(source, folder, self.precision, language if adapted else None)
        skip_padding(network)
        self.network = network.to(device)
        self._dtype = torch.bfloat16 if self.precision == "bfloat16" else torch.float32
        config = network.config
        found = model_labels(folder, language, config.vocab_size if language else None)
        if found.blank is None:
            raise InputError(f"{source}: names no blank; set pad_token_id in its config.json to that column")
        self.labels, self.blank = found.labels, found.blank
        if spoken and not language:
            check_script(source, spoken, self)
        self.resolution = int(self.extractor.sampling_rate)
        self._takes_samples = "input_values" in self.extractor.model_input_names[:1] and hasattr(
            network, "_get_feat_extract_output_lengths"
        )
        self._maskable = (
            config.model_type in _MASKABLE
            and config.feat_extract_norm == "layer"
            and not getattr(config, "add_adapter", False)
            and not getattr(config, "conv_pos_batch_norm", False)
        )
        if self.precision == "int8":
            speech = read_audio(pretrained.CALIBRATION_SPEECH, self.resolution)
            quantize(network, lambda: self._run([speech]))
            release_freed_memory()
        # Every usual stride divides this many samples, so the two lengths differ by a whole number of frames.
        step = 7680
        self.stride = round(step / (self._frames(2 * step) - self._frames(step)))

    def _frames(self, samples: int) -> int:
        if self._takes_samples:
            return int(self.network._get_feat_extract_output_lengths(torch.tensor(samples)))
        return len(self._run([np.sin(np.arange(samples, dtype=np.float32))])[0])

    def emissions(self, signals: Sequence[Signal]) -> list[npt.NDArray[np.float32]]:
        results = [np.zeros((0, len(self.labels)), np.float32) for _ in signals]
        shortest = round(MIN_SECONDS * self.resolution)
        signals = [
            np.pad(signal, (0, max(0, shortest - len(signal)) * bool(len(signal)))) for signal in signals
        ]
        for indices in self._batches([len(signal) for signal in signals]):
            for index, matrix in zip(indices, self._run([signals[index] for index in indices]), strict=True):
                results[index] = matrix
            release_freed_memory()
        return results

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Signals share a pass only where that leaves each one's result as it is alone."""
        capacity = BATCH_SECONDS.get(self.network.device.type, GPU_BATCH_SECONDS) * self.resolution
        for batch in batch_by_length(lengths, capacity):
            if self._maskable:
                yield batch
            else:
                for length in dict.fromkeys(lengths[index] for index in batch):
                    yield [index for index in batch if lengths[index] == length]

    @torch.inference_mode()
    def _run(self, signals: list[Signal]) -> list[npt.NDArray[np.float32]]:
        padded = len({len(signal) for signal in signals}) > 1
        options = {"padding": True, "return_attention_mask": True} if padded else {}
        inputs = self.extractor(signals, sampling_rate=self.resolution, return_tensors="pt", **options)
        logits = self.network(**inputs.to(device=self.network.device, dtype=self._dtype)).logits
        matrices = logits.float().log_softmax(-1).cpu().numpy()
        if not padded:
            return list(matrices)
        pairs = zip(matrices, signals, strict=True)
        return [matrix[: self._frames(len(signal))].copy() for matrix, signal in pairs]


def load(
    model: ModelFiles, device: str, language: str | None = None, precision: str = "auto"
) -> tuple[HuggingFaceModel, str]:
    device = choose_device(device)
    return HuggingFaceModel(model.source, model.path, device, language, precision), device
