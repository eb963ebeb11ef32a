"""A decoder as a folder that can be moved."""

import math
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lmdecode.decoding.confidence import Calibration
from lmdecode.decoding.weighted_lm import WeightedLM
from lmdecode.errors import InputError
from lmdecode.lm.contract import traits
from lmdecode.lm.loading import load_lm
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath, atomic_folder, read_json, read_versioned, write_json
from lmdecode.storage.hub import model_files

MARKER = "decoder.json"
_FORMAT, _VERSION = "lmdecode-decoder", 1
_LEXICON = "lexicon.json"
_THRESHOLDS = ("beam_threshold", "label_threshold")
# Checkpoints and pickles are of no use to a decoder.
_NOT_COPIED = shutil.ignore_patterns(
    "training", ".*", "*.bin", "*.pt", "*.ckpt", "*.h5", "*.msgpack", "*.onnx"
)


def save(folder: StrPath, arguments: dict[str, Any], members: list[WeightedLM]) -> None:
    """`arguments` are the decoder's, but for its LMs."""
    options = dict(arguments)
    options["calibration"] = asdict(options["calibration"])
    options |= {name: None for name in _THRESHOLDS if math.isinf(options[name])}
    with atomic_folder(folder, MARKER) as target:
        if options["lexicon"] is not None:
            write_json(target / _LEXICON, options["lexicon"])
            options["lexicon"] = _LEXICON
        lms = [_store(member, target, f"lm{number}") for number, member in enumerate(members, 1)]
        write_json(target / MARKER, {"format": _FORMAT, "version": _VERSION, "options": options, "lms": lms})


def _store(member: WeightedLM, target: Path, place: str) -> dict[str, Any]:
    lm = member.lm
    if isinstance(lm, NgramLM):
        (target / place).mkdir()
        for path in lm.files:
            shutil.copyfile(path, target / place / path.name)
        return {"weight": member.weight, "ngram": f"{place}/{lm.path.name}", "options": lm.options}
    source = traits(lm).source
    if source is None:
        raise InputError(
            f"the language model {member.name} has no file, so the decoder cannot be saved with it; "
            "save the rest, and add it after loading with decoder.replace(lm=...)"
        )
    if not Path(source).is_dir():
        return {"weight": member.weight, "hub": source}
    shutil.copytree(
        source, target / place / Path(source).name, ignore=_NOT_COPIED, copy_function=shutil.copyfile
    )
    return {"weight": member.weight, "folder": f"{place}/{Path(source).name}"}


def load(source: StrPath, device: str) -> dict[str, Any]:
    """The arguments of a saved decoder."""
    folder = model_files(source, ["*"])
    if not (folder / MARKER).is_file():
        raise InputError(f"{source}: has no {MARKER}; is it a folder that `lmdecode tune` or save() wrote?")
    content = read_versioned(folder / MARKER, _FORMAT, _VERSION)

    def inside(name: str) -> Path:
        if Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"{folder / MARKER}: names {name!r}, which is outside the folder")
        return folder / name

    try:
        options = dict(content["options"])
        options["calibration"] = Calibration(**{k: float(v) for k, v in options["calibration"].items()})
        options |= {name: math.inf for name in _THRESHOLDS if options[name] is None}
        options["lexicon"] = options["lexicon"] and read_json(inside(options["lexicon"]))
        lms = []
        for entry in content["lms"]:
            if "ngram" in entry:
                lm: Any = NgramLM(inside(entry["ngram"]), **entry["options"])
            else:
                lm = load_lm(inside(entry["folder"]) if "folder" in entry else entry["hub"], device=device)
            lms.append((lm, entry["weight"]))
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / MARKER}: damaged ({error!r:.80})") from error
    return options | {"lm": lms}
