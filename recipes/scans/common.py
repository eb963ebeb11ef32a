"""PP-OCRv6 on pages: each is read once, and its emissions are decoded as often as is wanted."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import lmdecode

MODELS = Path(str(files("rapidocr") / "models"))
RECOGNIZER, DETECTOR = MODELS / "PP-OCRv6_rec_small.onnx", MODELS / "PP-OCRv6_det_small.onnx"


@cache
def recognizer(segmenter: Path | None = DETECTOR) -> lmdecode.Recognizer:
    return lmdecode.Recognizer.load(RECOGNIZER, segmenter=segmenter, threads=1)


def recognize(pages: Sequence[Path], folder: Path, segmenter: Path | None = DETECTOR) -> None:
    """Save the pages' emissions in `folder`, but for those that an earlier run saved."""
    model, output = recognizer(segmenter), folder.with_suffix(".jsonl")
    lmdecode.transcribe(pages, model=model, greedy=True, emissions=folder, output=output, resume=True)


def decode(folder: Path, **options: Any) -> dict[str, str]:
    """The text of each page."""
    output = folder.with_suffix(".decoded.jsonl")
    output.unlink(missing_ok=True)
    lmdecode.decode(folder, output=output, threads=1, **options)
    return {page["id"]: page["text"] for page in map(json.loads, output.read_text().splitlines())}


def row(*cells: object) -> None:
    print(
        "|", " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|"
    )
