"""The folder that `--emissions` writes: a header, and for each batch a shard of arrays with its index."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.datasets.fingerprints import fingerprint, option_fingerprints
from lmdecode.datasets.sampled_fingerprints import changed_options, is_other_input
from lmdecode.emissions.files import reading_arrays
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.pages.xml.parsing import LINE_MARK
from lmdecode.records import CHANNEL_MARK, Document, Item, Place, RecognizerInfo, Segment
from lmdecode.storage.files import StrPath, atomic_file, read_json, read_versioned, write_json, write_text
from lmdecode.text.known import KnownText

HEADER = "emissions.json"
_FORMAT, _VERSION = "lmdecode-emissions", 2
"""Version 2 added sparse emissions, stretches of a recording, and inputs with no utterance."""
_SPARSE = ("starts", "columns", "logprobs", "rest")


def is_shard_folder(path: StrPath) -> bool:
    return (Path(path) / HEADER).is_file()


def read_recognizer(folder: StrPath) -> RecognizerInfo:
    header = read_versioned(Path(folder) / HEADER, _FORMAT, _VERSION)
    with reading_arrays(Path(folder) / HEADER):
        info = RecognizerInfo(**{f.name: header[f.name] for f in fields(RecognizerInfo) if f.name in header})
        return replace(info, labels=list(info.labels), blank=int(header["blank"]), model=str(info.model))


def saved_inputs(folder: Path) -> dict[str, str | None]:
    """The fingerprint of each input, by its id."""
    with reading_arrays(folder):
        return {row["input"]: row.get("fingerprint") for index in _shards(folder) for row in read_json(index)}


def read_shards(folder: Path) -> Iterator[Document]:
    for index in _shards(folder):
        arrays = index.with_suffix(".npz")
        with reading_arrays(arrays), np.load(arrays, allow_pickle=False) as content:
            for key, group in groupby(read_json(index), key=lambda row: row["input"]):
                rows = list(group)
                segments = [_segment(row, content) for row in rows if "id" in row]
                context, reference, shares = rows[0]["context"], *map(rows[0].get, ("reference", "shares"))
                yield Document(key, segments, context=context, reference=reference, shares=dict(shares or {}))


def _shards(folder: Path) -> list[Path]:
    """A shard counts once its index is there, which is written last."""
    return sorted(folder.glob("shard-*.json"))


def _segment(row: dict[str, Any], arrays: Mapping[str, Any]) -> Segment:
    if "width" in row:
        starts, columns, logprobs, rest = (arrays[f"{row['id']}/{name}"] for name in _SPARSE)
        emissions = SparseEmissions(starts, columns, logprobs, rest, row["width"])
    else:
        emissions = arrays[row["id"]]
    # This format has the id of a segment, and not its place.
    channel, start = row.get("channel"), row.get("start", 0.0)
    name = row["id"].removeprefix(row["input"]).removeprefix(LINE_MARK)
    part = name.removesuffix(f"{CHANNEL_MARK}{channel}")
    end = start + len(emissions) * row["frame_size"] if row["unit"] == "seconds" else None
    place = Place(row["input"], part or None, start=start, end=end, channel=channel, apart=part != name)
    given = None if row["text"] is None else KnownText(row["text"])
    segment = Segment(place, unit=row["unit"], frame_size=row["frame_size"], emissions=emissions, given=given)
    return replace(segment, readings=dict(row.get("readings", {})))


def _save(archive: zipfile.ZipFile, segment: Segment) -> dict[str, Any]:
    """Returns the segment's row of the index."""
    row = {name: getattr(segment, name) for name in ("id", "unit", "frame_size", "start", "channel")}
    arrays: dict[str, Any] = {segment.id: segment.emissions}
    if isinstance(segment.emissions, SparseEmissions):
        arrays = {f"{segment.id}/{name}": getattr(segment.emissions, name) for name in _SPARSE}
        row["width"] = segment.emissions.width
    for name, array in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)
    return row | {"text": segment.reference} | ({"readings": segment.readings} if segment.readings else {})


class ShardWriter:
    """Saves emissions as they come, a shard for each call of `write`."""

    def __init__(
        self,
        folder: StrPath,
        *,
        resume: bool = False,
        items: Iterable[Item] = (),
        options: Mapping[str, object] | None = None,
    ) -> None:
        """Refuses `items` whose ids the folder has for other inputs, and a folder made with other `options`.

        Those are what shapes the emissions, beside the model.
        """
        self.folder, self._options = Path(folder), options or {}
        self._recognizer = read_recognizer(folder) if is_shard_folder(folder) else None
        if self._recognizer and not resume:
            raise InputError(
                f"{folder}: already holds emissions; add --resume to go on, or give a new folder"
            )
        visible = self.folder.is_file() or any(self.folder.glob("[!.]*"))
        if visible and not self._recognizer:
            raise InputError(f"{folder}: already exists and has no {HEADER}; give a new or empty folder")
        known, shards = saved_inputs(self.folder), _shards(self.folder)
        with reading_arrays(self.folder):
            self._count = int(shards[-1].stem.removeprefix("shard-")) + 1 if shards else 0
            then = read_json(self.folder / HEADER).get("options", {}) if self._recognizer else {}
            changed = changed_options(then, {name: self._options.get(name) for name in then})
        if changed:
            raise InputError(
                f"{folder}: was made with another --{' and --'.join(changed)}; give a new folder"
            )
        self.done = set(known)
        for item in (item for item in items if item.id in known):
            if is_other_input(known[item.id], _unread(item)):
                raise InputError(
                    f"{folder}: holds the emissions of another input under the id {item.id!r} "
                    f"of {item.name}; give a new folder"
                )

    def write(self, documents: Sequence[Document]) -> None:
        new = [document for document in documents if not document.error and document.id not in self.done]
        if not new or (info := new[0].recognizer) is None:
            return
        if self._recognizer is None:
            header = {"format": _FORMAT, "version": _VERSION, **vars(info)}
            write_json(self.folder / HEADER, header | {"options": option_fingerprints(self._options)})
            self._recognizer = info
        elif (self._recognizer.labels, self._recognizer.model) != (info.labels, info.model):
            raise InputError(f"{self.folder}: holds emissions of {self._recognizer.model}; give a new folder")
        index = self.folder / f"shard-{self._count:06d}.json"
        rows: list[dict[str, Any]] = []
        # numpy.savez takes the ids as keyword arguments, and so cannot save one called "file".
        with (
            atomic_file(index.with_suffix(".npz"), alone=True) as temporary,
            zipfile.ZipFile(temporary, "w") as archive,
        ):
            for document in new:
                made_from = document.item and _unread(document.item).fingerprint
                shared = {"input": document.id, "context": document.context, "fingerprint": made_from}
                # A blank page, or silence, has one row and no arrays.
                own = [_save(archive, segment) | shared for segment in document.segments] or [shared]
                own[0]["reference"] = document.reference
                if document.shares:
                    own[0]["shares"] = document.shares
                rows += own
        write_text(index, json.dumps(rows, ensure_ascii=False) + "\n", alone=True)
        self._count += 1
        self.done.update(document.id for document in new)


def _unread(item: Item) -> Document:
    """With its fingerprint. The sampled fingerprints of these folders leave the context out."""
    return Document(
        item.id, item=replace(item, extra={}), fingerprint=fingerprint(Document(item.id, item=item))
    )
