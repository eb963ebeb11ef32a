"""The segmenters that a user can name, and what they share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, get_args

from lmdecode import pretrained
from lmdecode.errors import InputError
from lmdecode.pages.layout.columns import Layout
from lmdecode.pages.layout.sampling import Reader
from lmdecode.pages.page import Line
from lmdecode.storage.files import StrPath
from lmdecode.storage.hub import is_hub_name
from lmdecode.storage.onnx import EXPORTED, is_onnx
from lmdecode.storage.paddle import exported_folder, installed_model

if TYPE_CHECKING:
    from PIL.Image import Image

_KRAKEN_SUFFIXES = (".mlmodel", ".safetensors")


class Segmenter(Protocol):
    def lines(self, image: "Image", read: Reader) -> Sequence[Line]:
        """The lines of a page in reading order. What `read` makes of a few tells which way the page goes."""


def check_layout(layout: str) -> None:
    if layout not in get_args(Layout):
        raise InputError(f"--layout is auto, rows or columns, not {layout!r}")


def find_segmenter(name: StrPath, layout: Layout = "auto") -> Callable[[str, int | None], Segmenter]:
    """What loads a segmenter, given the device and the threads. A wrong name is refused at once."""
    path = _located(name)
    if str(name).lower() == "kraken" or (path.suffix.lower() in _KRAKEN_SUFFIXES and path.is_file()):
        if layout != "auto":
            raise InputError(f"--layout {layout} needs a text detector; kraken orders its lines itself")
        from lmdecode.pages.layout.kraken import KrakenSegmenter

        return lambda *run: KrakenSegmenter(str(path) if path.is_file() else None, *run)
    if is_onnx(path) and path.is_file():
        from lmdecode.pages.layout.detector import Detector

        return lambda device, threads: Detector(path, device, threads, layout)
    fault = "not a segmenter" if path.exists() or not path.suffix else "no such file"
    raise InputError(
        f"--segmenter {name}: {fault}; give rapidocr, a PaddleOCR text detector's hub name or .onnx file, "
        "kraken, or one of kraken's segmentation models"
    )


def _located(name: StrPath) -> Path:
    """The file that a name stands for. One on the hub is fetched."""
    path = Path(name).expanduser()
    if is_hub_name(name) and path.suffix.lower() not in (".onnx", *_KRAKEN_SUFFIXES):
        path = exported_folder(str(name))
    if (path / EXPORTED).is_file():
        return path / EXPORTED
    return installed_model("det") if name == pretrained.RAPIDOCR else path
