"""Finding and cutting inputs of either modality: recordings, and images of writing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from lmdecode.audio.reading import AUDIO_SUFFIXES
from lmdecode.datasets.excerpts import Cutting, Excerpt
from lmdecode.datasets.finding import find_inputs
from lmdecode.datasets.memory import held, modality_in_memory
from lmdecode.datasets.recordings import as_channel, cut_recording
from lmdecode.datasets.scans import cut_image, split_pages
from lmdecode.errors import InputError
from lmdecode.pages.page import Page, is_page_file, read_page
from lmdecode.pages.suffixes import IMAGE_SUFFIXES
from lmdecode.records import Channel, Item, Modality
from lmdecode.storage.files import StrPath

SUFFIXES: dict[Modality, set[str]] = {"audio": AUDIO_SUFFIXES, "image": IMAGE_SUFFIXES | {".xml", ".pdf"}}


def find_media(
    sources: Sequence[Any],
    modality: Modality | None = None,
    *,
    skip: StrPath | None = None,
    channel: Channel | None = None,
    segmented: bool = False,
) -> list[Item]:
    """The items of files, folders, manifests and objects. `channel` is for those that name none.

    `segmented` says that a segmenter will read them, and so that each page of a PDF or TIFF is an item.
    """
    suffixes = SUFFIXES[modality] if modality else SUFFIXES["audio"] | SUFFIXES["image"]
    items = find_inputs(sources, suffixes if segmented else suffixes - {".pdf"}, skip=skip)
    items = [item if item.data is None else held(item) for item in items]
    if (channel := as_channel(channel)) is not None:
        items = [replace(item, channel=channel) if item.channel is None else item for item in items]
    if not segmented:
        return items
    pages: dict[str, Item] = {}
    for page in chain.from_iterable(map(split_pages, items)):
        if (other := pages.setdefault(page.id, page)) is not page:
            raise InputError(
                f"{page.name}: has the id {page.id!r}, as {other.name} does; rename or leave out one"
            )
    return list(pages.values())


def modality_of(path: Path) -> Modality | None:
    return next((kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), None)


def item_modality(item: Item) -> Modality | None:
    if item.data is None:
        return modality_of(item.path) if item.path else None
    return modality_in_memory(item.data)


def media_of(item: Item) -> tuple[Path | None, int | None]:
    """The recording or scan behind an item, which for XML is its image, and which page of it."""
    if item.path and is_page_file(item.path):
        with suppress(InputError):  # reported when the file's turn comes
            page = read_page(item.path)
            return page.find_image() or item.path, page.number
    return item.path, item.page


def common_modality(items: Sequence[Item]) -> Modality:
    examples = {item_modality(item): item.name for item in reversed(items)}
    if "audio" in examples and "image" in examples:
        raise InputError(
            f"the inputs mix audio ({examples['audio']}) and images ({examples['image']}); "
            "give one kind, or choose it with --model"
        )
    return "image" if "image" in examples else "audio"


def cut(item: Item, cutting: Cutting) -> tuple[Page | None, Iterable[Excerpt]]:
    """An item's excerpts, with the page that they lie on. Those of a recording are read as they are taken."""
    if item_modality(item) not in (None, cutting.modality):
        wanted = "audio" if cutting.modality == "audio" else "images of text"
        raise InputError(
            f"{item.name}: the model reads {wanted}, which this is not; choose another with --model"
        )
    return cut_image(item, cutting) if cutting.modality == "image" else (None, cut_recording(item, cutting))
