"""Emissions on disk: NumPy files, Kaldi archives, and our folders of shards."""

import json
import math
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.datasets.fingerprints import item_fingerprint
from lmdecode.emissions.kaldi import read_ark
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.records import Document, Item, Matrix, RecognizerInfo, Utterance
from lmdecode.storage.files import (
    StrPath,
    atomic_file,
    read_json,
    read_versioned,
    reading,
    write_json,
    write_text,
)

HEADER = "emissions.json"
EMISSIONS_SUFFIXES = {".npy", ".npz", ".ark"}
_FORMAT, _VERSION = "lmdecode-emissions", 2
"""Version 2 added sparse emissions, stretches of a recording, and inputs with no utterance."""
_SPARSE = ("starts", "columns", "logprobs", "rest")
_SAVED = ("id", "unit", "frame_size", "text", "start", "channel")


def is_shard_folder(path: StrPath) -> bool:
    return (Path(path) / HEADER).is_file()


def read_origin(folder: StrPath) -> RecognizerInfo:
    header = read_versioned(Path(folder) / HEADER, _FORMAT, _VERSION)
    with _damage(Path(folder) / HEADER):
        labels, blank = list(header["labels"]), int(header["blank"])
        model, images, direction = (
            str(header["model"]),
            bool(header["images"]),
            header.get("direction", "ltr"),
        )
        return RecognizerInfo(labels, blank, header["frame_rate"], model, images, direction)


def read_emissions(path: StrPath, name: str | None = None) -> Iterator[Document]:
    """The matrices of a file or a folder of shards, one in memory at a time. `name` is a .npy file's id."""
    path = Path(path)
    if is_shard_folder(path):
        yield from _read_shards(path)
        return
    for key, matrix in read_ark(path) if path.suffix.lower() == ".ark" else _read_arrays(path, name):
        if matrix.dtype.kind != "f" or matrix.ndim not in (2, 3):
            yield Document(
                key,
                error=f"{path}: {key!r} is an array of {matrix.dtype} with the shape {matrix.shape}; "
                "emissions are floats with the shape (frames, labels)",
            )
        elif _count(matrix) == 1:
            yield Document(
                key, [Utterance(key, matrix.reshape(math.prod(matrix.shape[:-1]), matrix.shape[-1]))]
            )
        else:
            if len(matrix) > matrix.shape[1]:
                warnings.warn(
                    f"{path}: {key!r} is read as {len(matrix)} items of {matrix.shape[1]} frames; if it is "
                    "time-major, (frames, items, labels), save it with its first two axes swapped",
                    stacklevel=2,
                )
            for index, row in enumerate(matrix):
                yield Document(f"{key}-{index}", [Utterance(f"{key}-{index}", row)])


def _count(array: Matrix) -> int:
    """The matrices in an array. (frames, 1, labels) is one, as PyTorch's recurrent layers give it."""
    return len(array) if array.ndim == 3 and array.shape[1] != 1 else 1


def count_emissions(path: StrPath) -> int | None:
    """How many documents `read_emissions` gives, where that is quick to tell."""
    path = Path(path)
    try:
        with _damage(path):
            if is_shard_folder(path):
                return len(_saved_inputs(path))
            if path.suffix.lower() == ".ark":
                return None
            content = np.load(path, mmap_mode="r", allow_pickle=False)
            if isinstance(content, np.ndarray):
                return _count(content)
            with content:
                return len(content.files)
    except InputError:  # reported when the file's turn comes
        return 1


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        with reading(path):
            yield
    except InputError:
        raise
    except Exception as error:  # NumPy passes on the errors of zipfile, zlib and Python's own parser
        raise InputError(
            f"{path}: damaged, or not emissions ({str(error).split('. ')[0]:.100}); "
            "save float arrays with numpy.save or numpy.savez"
        ) from error


def _read_arrays(path: Path, name: str | None) -> Iterator[tuple[str, Matrix]]:
    with _damage(path):
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            yield name or path.stem, np.array(content)
            return
        with content:
            for key in content.files:
                yield key, np.asarray(content[key])


def _shards(folder: Path) -> list[Path]:
    """A shard counts once its index is there, which is written last."""
    return sorted(folder.glob("shard-*.json"))


def _saved_inputs(folder: Path) -> dict[str, str | None]:
    """The fingerprint of each input, by its id."""
    return {row["input"]: row.get("fingerprint") for index in _shards(folder) for row in read_json(index)}


def _read_shards(folder: Path) -> Iterator[Document]:
    for index in _shards(folder):
        arrays = index.with_suffix(".npz")
        with _damage(arrays), np.load(arrays, allow_pickle=False) as content:
            for key, group in groupby(read_json(index), key=lambda row: row["input"]):
                rows = list(group)
                utterances = [
                    Utterance(
                        emissions=_saved_emissions(content, row),
                        **{name: row[name] for name in _SAVED if name in row},
                    )
                    for row in rows
                    if "id" in row
                ]
                yield Document(key, utterances, rows[0]["context"], text=rows[0].get("reference"))


def _saved_emissions(content: Any, row: dict[str, Any]) -> Any:
    if "width" not in row:
        return content[row["id"]]
    starts, columns, logprobs, rest = (content[f"{row['id']}/{name}"] for name in _SPARSE)
    return SparseEmissions(starts, columns, logprobs, rest, row["width"])


def _save_emissions(archive: zipfile.ZipFile, utterance: Utterance) -> dict[str, Any]:
    """Returns the utterance's row of the index."""
    row = dict(vars(utterance))
    arrays = {utterance.id: (emissions := row.pop("emissions"))}
    if isinstance(emissions, SparseEmissions):
        arrays = {f"{utterance.id}/{name}": getattr(emissions, name) for name in _SPARSE}
        row["width"] = emissions.width
    for name, array in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)
    return row


class ShardWriter:
    """Saves emissions as they come, a shard for each call of `write`."""

    def __init__(
        self,
        folder: StrPath,
        *,
        resume: bool = False,
        items: Iterable[Item] = (),
        options: dict[str, Any] | None = None,
    ) -> None:
        """Refuses `items` whose ids the folder has for other inputs, and a folder made with other `options`.

        Those are the fingerprints of what shapes the emissions, beside the model.
        """
        self.folder, self._options = Path(folder), options or {}
        self._origin = read_origin(folder) if is_shard_folder(folder) else None
        if self._origin and not resume:
            raise InputError(
                f"{folder}: already holds emissions; add --resume to go on, or give a new folder"
            )
        visible = self.folder.is_file() or any(self.folder.glob("[!.]*"))
        if visible and not self._origin:
            raise InputError(f"{folder}: already exists and has no {HEADER}; give a new or empty folder")
        shards = _shards(self.folder)
        with _damage(self.folder):
            self._count = int(shards[-1].stem.removeprefix("shard-")) + 1 if shards else 0
            known = _saved_inputs(self.folder)
            then = read_json(self.folder / HEADER).get("options", {}) if self._origin else {}
            changed = [f"--{name}" for name, value in self._options.items() if then.get(name, value) != value]
        if changed:
            raise InputError(f"{folder}: was made with another {' and '.join(changed)}; give a new folder")
        self.done = set(known)
        for item in items:
            if (saved := known.get(item.id)) and item_fingerprint(item) not in (None, saved):
                raise InputError(
                    f"{folder}: holds the emissions of another input under the id {item.id!r} "
                    f"of {item.name}; give a new folder"
                )

    def write(self, documents: Sequence[Document], origin: RecognizerInfo) -> None:
        if self._origin is None:
            header = {"format": _FORMAT, "version": _VERSION, **vars(origin), "options": self._options}
            write_json(self.folder / HEADER, header)
            self._origin = origin
        elif (self._origin.labels, self._origin.model) != (origin.labels, origin.model):
            raise InputError(f"{self.folder}: holds emissions of {self._origin.model}; give a new folder")
        new = [document for document in documents if not document.error and document.id not in self.done]
        if not new:
            return
        index = self.folder / f"shard-{self._count:06d}.json"
        rows: list[dict[str, Any]] = []
        # numpy.savez takes the ids as keyword arguments, and so cannot save one called "file".
        with (
            atomic_file(index.with_suffix(".npz"), alone=True) as temporary,
            zipfile.ZipFile(temporary, "w") as archive,
        ):
            for document in new:
                fingerprint = document.item and item_fingerprint(document.item)
                shared = {"input": document.id, "context": document.context, "fingerprint": fingerprint}
                first = len(rows)
                for utterance in document.utterances:
                    rows.append(_save_emissions(archive, utterance) | shared)
                if not document.utterances:  # a blank page, or silence
                    rows.append(shared)
                rows[first]["reference"] = document.text
        write_text(index, json.dumps(rows, ensure_ascii=False) + "\n", alone=True)
        self._count += 1
        self.done.update(document.id for document in new)
