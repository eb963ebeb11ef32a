"""Line images, pages and recordings as data URLs. All are encoded anew, without their files' tags."""

import base64
import io
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lmdecode.datasets.excerpts import Cutting
from lmdecode.datasets.scans import cut_image
from lmdecode.pages.page import Page
from lmdecode.records import Document, Item, Segment, Signal

Loader = Callable[[], str]

_LINE_PIXELS, _PAGE_PIXELS = (4000, 96), (1200, 1200)
OPUS_RATE = 16_000
# At libsndfile's fixed complexity, encoding Opus would take about as long as recognising the speech.
_OPUS = {"b": "20000", "compression_level": "0"}


def loaders(items: Iterable[Item], documents: Iterable[Document]) -> dict[str, Loader]:
    """By the id of an utterance, or of a page. A file is read only when its loader is called."""
    by_id = {item.id: item for item in items}
    pictures = lru_cache(1)(_page_pictures)
    found: dict[str, Loader] = {}
    for document in documents:
        if (page := document.page) is not None:
            ids = [document.id, *(utterance.id for utterance in document.segments)]
            found |= {
                key: partial(lambda page, at: pictures(page)[at], page, at) for at, key in enumerate(ids)
            }
        elif item := document.item or by_id.get(document.id):
            for utterance in document.segments:
                whole = utterance.id == document.id
                found[utterance.id] = (
                    partial(_sound, item, utterance, whole)
                    if utterance.unit == "seconds"
                    else partial(_line, item)
                )
    return found


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _image(image: Any, size: tuple[int, int]) -> str:
    image.thumbnail(size)
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=60, method=0)
    return _url("image/webp", buffer.getvalue())


def _line(item: Item) -> str:
    from PIL import Image

    from lmdecode.pages.images import image_of, open_image

    if not item.names_line:
        image = open_image(item.file) if item.data is None else image_of(item.data, item.name).copy()
        return _image(image, _LINE_PIXELS)
    # One line of a page, as a manifest names it.
    _, [excerpt] = cut_image(item, Cutting("image", _LINE_PIXELS[1]))
    ink = np.zeros((1, 1)) if excerpt.signal is None else np.asarray(excerpt.signal)
    return _image(Image.fromarray(np.rint(255 * (1 - ink.clip(0, 1))).astype(np.uint8)), _LINE_PIXELS)


def _page_pictures(page: Page) -> list[str]:
    """The whole page, and then each line."""
    image = page.image()
    lines = [_image(line, _LINE_PIXELS) for line in page.cut_lines(image)]
    return [_image(image, _PAGE_PIXELS), *lines]


def _sound(item: Item, utterance: Segment, whole: bool) -> str:
    from lmdecode.audio.reading import stream_audio

    stretch = not whole or item.offset is not None or item.duration is not None
    duration = len(utterance.matrix) * utterance.frame_size if stretch else None
    blocks = stream_audio(
        item.source, OPUS_RATE, offset=utterance.start, duration=duration, channel=utterance.channel
    )
    return _url("audio/ogg", as_opus(blocks))


def as_opus(blocks: Iterable[Signal]) -> bytes:
    """An Ogg file of mono samples at `OPUS_RATE`."""
    import av

    buffer = io.BytesIO()
    with av.open(buffer, "w", "ogg") as container:
        stream: Any = container.add_stream("libopus", OPUS_RATE, _OPUS, layout="mono")
        for block in filter(len, blocks):
            frame = av.AudioFrame.from_ndarray(block[None].copy(), "flt", "mono")
            frame.sample_rate = OPUS_RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()
