"""What a collection costs: its size, the errors that packing adds, and the time to add a page to it."""

import json
import logging
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import lmdecode
from lmdecode.collection.store import Collection
from recipes.common import tasks

PAGES = "collections/sand"
SIZES = (100, 10_000)
TRIALS = 5


def packed_bytes(path: Path) -> int:
    with Collection(path) as collection:
        return collection.value("SELECT sum(length(packed)) FROM emissions")


def packing(task: tasks.Task, split: str, metric: str, folder: Path, **options: object) -> None:
    """Errors from the emissions as they came, and from those in the collection."""
    path, references = folder / f"{split}.collection", task.folder / f"{split}.tsv"
    labels = json.loads((task.folder / "labels.json").read_text())
    options |= {"lm": str(task.lm), "threads": 1}
    lmdecode.decode(task.folder / f"{split}.npz", labels=labels, output=path, **options)
    lmdecode.decode(path, output=folder / f"{split}.tsv", **options)
    rates = [
        lmdecode.score_files(references, found).by_metric[metric].edits.rate
        for found in (path, folder / f"{split}.tsv")
    ]
    print(f"{split}: {metric.upper()} {rates[0]:.2%} before packing, {rates[1]:.2%} after")
    if rate := options.get("frame_rate"):
        hours = task.split(split).frames / rate / 3600
        packed, whole = (size / hours / 1e6 for size in (packed_bytes(path), path.stat().st_size))
        print(f"MB an hour: {packed:.1f}, in all {whole:.1f}")


def growth(pages: Path, folder: Path) -> None:
    recognizer = lmdecode.Recognizer.load("handwriting")
    options = {"model": recognizer, "decoder": recognizer.decoder("french"), "threads": 1}
    count = len(lmdecode.transcribe(pages, output=(path := folder / "pages.collection"), **options))
    print(
        f"KB a page: {packed_bytes(path) / count / 1e3:.0f}, in all {path.stat().st_size / count / 1e3:.0f}"
    )
    with Collection(path) as collection:
        page = next(collection.documents(emissions=True))
    # Copies of a page's first lines stand in for the other pages.
    filler = page.keeping(lambda line: line in page.segments[:3])
    seconds: dict[int, list[float]] = {size: [] for size in SIZES}
    for size in SIZES:
        with Collection(folder / f"{size}.collection", create=True) as collection:
            collection.add(filler.renamed(str(number)) for number in range(size))
    for new in sorted(pages.glob("*.xml"))[1 : TRIALS + 1]:
        for size in SIZES:
            start = time.process_time()
            lmdecode.transcribe(new, output=folder / f"{size}.collection", **options)
            seconds[size].append(time.process_time() - start)
    for size, times in seconds.items():
        print(f"one more page into {size:,}: {statistics.mean(times):.2f} CPU seconds")


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--character-lm", type=Path, help="by default a character 6-gram is trained")
    arguments = parser.parse_args()
    logging.getLogger("lmdecode").setLevel(logging.ERROR)
    sys.stdout.reconfigure(line_buffering=True)
    with TemporaryDirectory() as folder:
        packing(tasks.speech(arguments), "test-other", "wer", Path(folder), frame_rate=50)
        packing(tasks.handwriting(arguments), "test", "cer", Path(folder), sentence_boundaries=False)
        growth(arguments.data / PAGES, Path(folder))


if __name__ == "__main__":
    main()
