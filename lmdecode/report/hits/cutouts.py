"""A hit as a picture cut from its scan, or as a clip of its recording."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lmdecode.collection.search.hits import Hit
from lmdecode.collection.store import Collection
from lmdecode.datasets.excerpts import Cutting
from lmdecode.errors import InputError, needs_extra
from lmdecode.report.media import OPUS_RATE, as_opus

if TYPE_CHECKING:
    from PIL.Image import Image

# A picture is at most this many pixels high, and as wide as this many heights unless the hit needs more.
_HEIGHT, _HEIGHTS_WIDE = 96, 9
_SECONDS_AROUND = 2.0


@dataclass(frozen=True)
class Cutout:
    media_type: str
    """`image/webp` or `audio/ogg`."""
    content: bytes
    start: float
    end: float
    """Where the hit lies in it, as shares of its width or its length."""


class Cutter:
    """Call it with a hit. It keeps the last page's image, so the hits of one page are quickest in a row.

    It raises InputError if the source is missing or has changed. A hit's `continuation` is cut on its own.
    """

    def __init__(self) -> None:
        self._checked: tuple[object, ...] = ()
        self._page_image: Image | None = None

    def __call__(self, hit: Hit) -> Cutout:
        if hit.collection is None or hit.document.item is None or hit.unit == "frames":
            raise InputError(f"{hit.id}: saved emissions have no image or recording to show")
        if self._checked != (hit.collection, hit.document.id):
            with Collection(hit.collection) as collection:
                collection.check_source(hit.document.id)
            self._checked, self._page_image = (hit.collection, hit.document.id), None
        if hit.unit == "seconds":
            with needs_extra("models", "Playing a hit"):
                return _clip(hit)
        with needs_extra("ocr", "Showing a hit"):
            return _picture(self._line_image(hit), hit)

    def _line_image(self, hit: Hit) -> "Image":
        from PIL import Image

        from lmdecode.datasets.scans import cut_image

        if (page := hit.document.page) is not None:
            self._page_image = self._page_image or page.image(colour=True)
            return next(page.cut_lines(self._page_image))
        assert hit.document.item is not None
        _, [excerpt] = cut_image(hit.document.item, Cutting("image", _HEIGHT, prepare_line=np.asarray))
        if excerpt.signal is None:
            raise InputError(f"{hit.id}: lies outside its image")
        return Image.fromarray(np.asarray(excerpt.signal))


def _picture(line: "Image", hit: Hit) -> Cutout:
    width = min(line.width, round(max(_HEIGHTS_WIDE * line.height, hit.end - hit.start + 2 * line.height)))
    left = round(np.clip((hit.start + hit.end - width) / 2, 0, line.width - width))
    picture = line.crop((left, 0, left + width, line.height))
    picture.thumbnail((width, _HEIGHT))
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=70, method=0)
    start, end = np.clip([(hit.start - left) / width, (hit.end - left) / width], 0, 1).tolist()
    return Cutout("image/webp", buffer.getvalue(), start, end)


def _clip(hit: Hit) -> Cutout:
    from lmdecode.audio.reading import read_audio

    offset = max(hit.start - _SECONDS_AROUND, 0)
    duration = hit.end + _SECONDS_AROUND - offset
    samples = read_audio(
        hit.place.source, OPUS_RATE, offset=offset, duration=duration, channel=hit.place.channel
    )
    length = max(len(samples), 1) / OPUS_RATE
    start, end = (min((time - offset) / length, 1) for time in (hit.start, hit.end))
    return Cutout("audio/ogg", as_opus([samples]), start, end)
