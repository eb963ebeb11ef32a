"""A collection's lines as ground truth, as hypotheses, and as inputs to learn from."""

from dataclasses import replace

from lmdecode.collection.store import Collection, is_collection
from lmdecode.datasets.references import UNCHECKED, Texts
from lmdecode.records import Item
from lmdecode.storage.files import StrPath


def texts_in(source: StrPath, *, checked: bool = True) -> StrPath:
    """Of a collection, the texts that people made or accepted, or else the machine's. Any other as it is."""
    if not is_collection(source):
        return source
    items = []
    with Collection(source) as collection:
        for document in collection.documents():
            if not checked:
                items += [Item(segment.id, text=segment.transcript.text) for segment in document.segments]
            elif document.reference is not None and all(part.reference is None for part in document.segments):
                items.append(Item(document.id, text=document.reference))
            else:
                items += [
                    Item(part.id, text=part.reference, extra={UNCHECKED: part.reference is None})
                    for part in document.segments
                ]
    return Texts(source, items)


def line_items(source: StrPath) -> list[Item]:
    """An input for each line or utterance of a collection, with its ground truth if it has any."""
    items = []
    with Collection(source) as collection:
        for document in collection.documents():
            if document.item is None:
                continue
            collection.check_source(document.id)
            if document.has_lines:
                items += [segment.place.item(segment.reference) for segment in document.segments]
            else:
                items.append(replace(document.item, text=document.segments[0].reference))
    return items
