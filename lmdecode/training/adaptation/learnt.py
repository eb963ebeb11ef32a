"""Which scans and recordings a model has learnt the text of. Its error on those says nothing of new ones."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from lmdecode.datasets.fingerprints import file_fingerprint, fingerprint
from lmdecode.datasets.media import media_of
from lmdecode.records import Document, Item
from lmdecode.storage.files import read_versioned
from lmdecode.training.adaptation.record import FORMAT, RECORD, VERSION


def marks_of(lines: Iterable[Item]) -> list[str]:
    """For each line, a digest of its scan or recording, which holds under any name and through any XML."""

    @cache
    def of_file(path: Path, page: int | None) -> str:
        media, number = media_of(Item("", path, page=page))
        return f"{media and file_fingerprint(media)}/{number or 1}"

    return [
        of_file(line.path, line.page)
        if line.path
        else str(fingerprint(Document(line.id, item=replace(line, text=None))))
        for line in lines
    ]


def learnt_by(folder: Path) -> frozenset[str] | None:
    """The marks of what the model in `folder` was adapted to. None if it was, and does not say to what."""
    if not (folder / RECORD).is_file():
        return frozenset()
    record = read_versioned(folder / RECORD, FORMAT, VERSION)
    if "learnt" in record:
        return None if record["learnt"] is None else frozenset(map(str, record["learnt"]))
    had_known_lines = record.get("held_out") or "known lines" in str(record.get("steps"))
    return None if had_known_lines else frozenset()


def learnt_documents(documents: Iterable[Document]) -> set[str]:
    """The ids of those that have ground truth, which the recogniser that read them was adapted to."""
    marks_by, found = cache(learnt_by), set()
    for document in documents:
        info, item = document.recognizer, document.item
        if info and item and any(segment.reference is not None for segment in document.segments):
            marks = marks_by(Path(info.members[0] if info.members else info.model))
            if marks and marks_of([item])[0] in marks:
                found.add(document.id)
    return found
