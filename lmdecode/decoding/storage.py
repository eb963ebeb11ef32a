"""A decoder as a folder that can be moved."""

import filecmp
import math
import re
import shutil
from dataclasses import asdict
from itertools import chain, count
from pathlib import Path
from typing import Any

from lmdecode.decoding.confidence import Calibration
from lmdecode.decoding.lms.automatic import Automatic
from lmdecode.decoding.lms.weighted import WeightedLM
from lmdecode.errors import InputError
from lmdecode.lm.contract import traits
from lmdecode.lm.languages.names import AUTO
from lmdecode.lm.loading import load_lm
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath, atomic_folder, read_json, read_versioned, write_json
from lmdecode.storage.hub import model_files
from lmdecode.storage.locks import locked
from lmdecode.storage.snapshots import Snapshot

MARKER = "decoder.json"
_FORMAT, _VERSION = "lmdecode-decoder", 1
_LEXICON = "lexicon.json"
_THRESHOLDS = ("beam_threshold", "label_threshold")
# These are saved only if they are in use, so that earlier releases open the other folders.
_LATER_OPTIONS = {"literal": [], "paths": "sum", "label_floor": -math.inf, "fallback": False}
_OUR_NAMES = re.compile(r"lm\d+(-\d+)?|lexicon(-\d+)?\.json")


def save(
    folder: StrPath, arguments: dict[str, Any], members: list[WeightedLM], automatic: Automatic | None
) -> None:
    """`arguments` are the decoder's, but for its LMs.

    Nothing that an older decoder in the folder uses is touched until the new marker has replaced its own.
    """
    options = {
        name: value for name, value in arguments.items() if (name, value) not in _LATER_OPTIONS.items()
    }
    options["calibration"] = asdict(options["calibration"])
    options |= {name: None for name in _THRESHOLDS if math.isinf(options[name])}
    final = Path(folder)
    with locked(final):
        older = _parts(final)
        with atomic_folder(final, MARKER) as staged:
            if options["lexicon"] is not None:
                write_json(staged / _LEXICON, options["lexicon"])
                options["lexicon"] = _placed(staged / _LEXICON, final)
            lms = [_store(member, staged / f"lm{number}", final) for number, member in enumerate(members, 1)]
            lms += [{"weight": automatic.weight, "automatic": True}] if automatic else []
            write_json(
                staged / MARKER, {"format": _FORMAT, "version": _VERSION, "options": options, "lms": lms}
            )
        for path in (final / name for name in older - _parts(final)):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _parts(folder: Path) -> set[str]:
    """The files and folders that `save` made for the decoder in `folder`."""
    try:
        content = read_json(folder / MARKER)
        names = [
            content["options"]["lexicon"],
            *(lm.get("ngram") or lm.get("folder") for lm in content["lms"]),
        ]
        return set(filter(_OUR_NAMES.fullmatch, (name.partition("/")[0] for name in names if name)))
    except (InputError, AttributeError, KeyError, TypeError):
        return set()


def _placed(staged: Path, final: Path) -> str:
    """The name that a staged file or folder will have: a free one, or that of an equal one already there."""
    names = chain([staged.name], (f"{staged.stem}-{number}{staged.suffix}" for number in count(2)))
    name = next(name for name in names if not (final / name).exists() or _equal(staged, final / name))
    if not (final / name).exists():
        staged.rename(staged.with_name(name))
    elif staged.is_dir():
        shutil.rmtree(staged)
    else:
        staged.unlink()
    return name


def _equal(new: Path, old: Path) -> bool:
    if new.is_file() or old.is_file():
        return filecmp.cmp(new, old, shallow=False)
    names = {path.name for path in new.iterdir()}
    return names == {path.name for path in old.iterdir()} and all(_equal(new / n, old / n) for n in names)


def _store(member: WeightedLM, staged: Path, final: Path) -> dict[str, Any]:
    lm = member.lm
    if isinstance(lm, NgramLM):
        lm.snapshot.copy_to(staged)
        return {
            "weight": member.weight,
            "ngram": f"{_placed(staged, final)}/{lm.path.name}",
            "options": lm.options,
        }
    source = traits(lm).source
    if source is None:
        raise InputError(
            f"the language model {member.name} has no file, so the decoder cannot be saved with it; "
            "save the rest, and add it after loading with decoder.replace(lm=...)"
        )
    snapshot = getattr(lm, "snapshot", None)
    if snapshot is None and not Path(source).is_dir():
        return {"weight": member.weight, "hub": source}
    (snapshot or Snapshot.of_model(Path(source))).copy_to(staged / Path(source).name)
    return {"weight": member.weight, "folder": f"{_placed(staged, final)}/{Path(source).name}"}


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
            elif "automatic" in entry:
                lm = AUTO
            else:
                lm = load_lm(inside(entry["folder"]) if "folder" in entry else entry["hub"], device=device)
            lms.append((lm, entry["weight"]))
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / MARKER}: damaged ({error!r:.80})") from error
    return options | {"lm": lms}
