"""Line images and recordings as data URLs."""

import base64
import io
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from lmdecode.inputs.emissions import Document
from lmdecode.inputs.manifest import Item
from lmdecode.media.audio import stream_audio
from lmdecode.media.pages import Page

Loader = Callable[[], str]

_HEIGHT, _WIDTH = 80, 4000
_RATE = 16_000
# Browsers play these as they are. Other audio is compressed first.
_PLAYABLE = {".opus": "audio/ogg", ".mp3": "audio/mpeg"}


def loaders(items: Iterable[Item], documents: Iterable[Document]) -> dict[str, Loader]:
    """By utterance id. A file is read only when its loader is called."""
    files = {item.id: item.file for item in items}
    lines = lru_cache(None)(_page_lines)
    found: dict[str, Loader] = {}
    for document in documents:
        for index, utterance in enumerate(document.utterances):
            if document.page is not None:
                found[utterance.id] = partial(lambda page, index: lines(page)[index], document.page, index)
            else:
                path = files[document.id]
                found[utterance.id] = partial(_audio if utterance.unit == "seconds" else _line, path)
    return found


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _image(image: Any) -> str:
    image.thumbnail((_WIDTH, _HEIGHT))
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", quality=60, method=2)
    return _url("image/webp", buffer.getvalue())


def _line(path: Path) -> str:
    from lmdecode.media.images import open_image

    return _image(open_image(path))


def _page_lines(page: Page) -> list[str]:
    return list(map(_image, page.cut_lines()))


def _audio(path: Path) -> str:
    if kind := _PLAYABLE.get(path.suffix.lower()):
        return _url(kind, path.read_bytes())
    import soundfile

    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", _RATE, 1, "OPUS", format="OGG") as file:
        for block in stream_audio(path, _RATE):
            file.write(block)
    return _url("audio/ogg", buffer.getvalue())
