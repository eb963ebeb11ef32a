"""Pages, hits and utterances for a browser to show or play. Each is encoded anew, without its file's tags."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lmdecode.collection.search.hits import Hit
from lmdecode.errors import needs_extra
from lmdecode.records import Document
from lmdecode.report.hits.cutouts import Cutter
from lmdecode.report.media import OPUS_RATE, as_opus
from lmdecode.server.refusals import Refusal
from lmdecode.server.workplace.catalog import Catalog

if TYPE_CHECKING:
    from PIL.Image import Image

_PAGE_PIXELS = (2400, 2400)
_FRAME_COLOUR = "#1f55c4"
"""The report's, for a word on a scan."""


class Media(NamedTuple):
    content: bytes
    media_type: str


def page_picture(collection: Path, key: int) -> Media:
    with Catalog(collection) as catalog:
        document = catalog.document(catalog.listed(key).name)
        catalog.check_source(document.id)
    if document.page is None:
        raise Refusal(404, "this document is not a page")
    with needs_extra("ocr", "Showing a page"):
        image = document.page.image(colour=True)
    image.thumbnail(_PAGE_PIXELS)
    return _encoded(image)


def utterance_sound(collection: Path, key: int) -> Media:
    from lmdecode.audio.reading import stream_audio

    place = _line(collection, key).segments[0].place
    if place.end is None:
        raise Refusal(404, "this line is not of a recording")
    length = place.end - place.start
    blocks = stream_audio(place.source, OPUS_RATE, offset=place.start, duration=length, channel=place.channel)
    return Media(as_opus(blocks), "audio/ogg")


def hit_cutout(collection: Path, key: int, start: float, end: float) -> Media:
    """A stretch of a line with a frame round it, or of an utterance with some seconds on either side."""
    document = _line(collection, key)
    segment = document.segments[0]
    if segment.place.end is not None:
        start, end = (min(max(time, segment.start), segment.place.end) for time in (start, end))
    hit = Hit("", segment.id, 1.0, segment.text, (0, 0), start, end, segment.unit, None, collection, document)
    cutout = Cutter()(hit)
    if segment.unit == "seconds":
        return Media(cutout.content, cutout.media_type)
    from PIL import Image, ImageDraw

    image = Image.open(io.BytesIO(cutout.content)).convert("RGB")
    frame = (cutout.start * (image.width - 1), 0, cutout.end * (image.width - 1), image.height - 1)
    ImageDraw.Draw(image).rectangle(frame, outline=_FRAME_COLOUR, width=max(image.height // 20, 2))
    return _encoded(image)


def _line(collection: Path, key: int) -> Document:
    with Catalog(collection) as catalog:
        document = catalog.line(key)
        catalog.check_source(document.id)
    return document


def _encoded(image: "Image") -> Media:
    image.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=85)
    return Media(buffer.getvalue(), "image/jpeg")
