"""The recognisers that `adapt` starts from when none is named."""

from collections.abc import Sequence

from lmdecode import pretrained
from lmdecode.collection.store import Collection
from lmdecode.datasets.media import common_modality
from lmdecode.datasets.scans import is_whole_page
from lmdecode.recognizers.loading import Models
from lmdecode.records import Item
from lmdecode.storage.files import StrPath
from lmdecode.transcription.default_models import default_models
from lmdecode.transcription.options import Options


def default_start(
    items: Sequence[Item], collections: Sequence[StrPath], segmenter: StrPath | None, language: str | None
) -> Models:
    """Those of `transcribe`. A collection that RapidOCR's copy of the print model read goes on with that."""
    modality = common_modality(items)
    pages = modality == "image" and any(item.names_line or is_whole_page(item) for item in items)
    options: Options = {"segmenter": segmenter, "language": language}
    if any(map(_was_read_by_rapidocr, collections)):
        options["segmenter"] = pretrained.RAPIDOCR
    return default_models(modality, options, pages=pages or segmenter is not None)


def _was_read_by_rapidocr(path: StrPath) -> bool:
    with Collection(path) as collection:
        return any(pretrained.RAPIDOCR in (info.model, *info.members) for info in collection.recognizers())
