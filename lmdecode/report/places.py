"""The keys of a correction that say where its line is, as a manifest has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lmdecode.datasets.fingerprints import file_fingerprint
from lmdecode.datasets.media import media_of
from lmdecode.datasets.shared_paths import shareable_path
from lmdecode.pages.geometry import bounds
from lmdecode.records import Document
from lmdecode.report.analysis import Explanation


@dataclass(frozen=True)
class Places:
    folder: Path | None = None
    """Where the page will lie."""
    given: Sequence[Path] = ()
    """The files and folders that were named as inputs."""
    collections: Mapping[str, Path] = field(default_factory=dict)
    """By the id of each document that is in one."""

    def of_document(self, document: Document) -> dict[str, Any]:
        """What all of its lines share."""
        source = next((segment.place.source for segment in document.segments), None)
        paths = {"path": document.item and source, "collection": self.collections.get(document.id)}
        names = {key: shareable_path(path, self.folder, self.given) for key, path in paths.items() if path}
        media = document.item and (
            document.page.find_image() if document.page else media_of(document.item)[0]
        )
        fingerprint = media and file_fingerprint(media)
        return {"document": document.id, **names, **({"fingerprint": fingerprint} if fingerprint else {})}


def place_of(item: Explanation) -> dict[str, Any]:
    place, source = item.utterance.place, item.document and item.document.item
    keys: dict[str, Any] = {"channel": place.channel, "frames": item.frames}
    if place.end is not None and (place.part or place.start or (source and source.duration)):
        keys |= {"offset": round(place.start, 3), "duration": round(place.end - place.start, 3)}
    keys["line"] = place.line or (None if place.end or item.frames else place.part)
    if place.line is None:
        outlines = {"polygon": place.polygon, "baseline": place.baseline}
        keys |= {name: points.round(1).tolist() for name, points in outlines.items() if points is not None}
        keys["page"] = place.page
    elif place.polygon is not None and len(place.polygon):
        keys["box"] = [round(edge, 1) for edge in bounds(place.polygon)]
    return {name: value for name, value in keys.items() if value is not None}
