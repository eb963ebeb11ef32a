"""PP-OCRv6 on pages: each is read once, and its emissions are decoded as often as is wanted."""

import json
import time
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import lmdecode

MODELS = Path(str(files("rapidocr") / "models"))
RECOGNIZER, DETECTOR = MODELS / "PP-OCRv6_rec_small.onnx", MODELS / "PP-OCRv6_det_small.onnx"


@cache
def _recognizer(model: Path | str, segmenter: Path | str | None) -> lmdecode.Recognizer:
    return lmdecode.Recognizer.load(model, segmenter=segmenter, threads=1)


def recognize(
    pages: Sequence[Path],
    folder: Path,
    segmenter: Path | str | None = DETECTOR,
    model: Path | str = RECOGNIZER,
) -> float:
    """Save the pages' emissions in `folder`. Returns the CPU seconds from files to greedy text."""
    if not (timing := folder.with_suffix(".seconds")).is_file():
        recognizer, output = _recognizer(model, segmenter), folder.with_suffix(".jsonl")
        start = time.process_time()
        lmdecode.transcribe(pages, model=recognizer, greedy=True, emissions=folder, output=output, threads=1)
        timing.write_text(str(time.process_time() - start))
    return float(timing.read_text())


def decode(folder: Path, **options: Any) -> tuple[dict[str, str], float]:
    """The text of each page, and the CPU seconds that it took."""
    output = folder.with_suffix(".decoded.jsonl")
    output.unlink(missing_ok=True)
    start = time.process_time()
    lmdecode.decode(folder, output=output, threads=1, **options)
    seconds = time.process_time() - start
    return {page["id"]: page["text"] for page in map(json.loads, output.read_text().splitlines())}, seconds


def row(*cells: object) -> None:
    print(
        "|", " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|"
    )
