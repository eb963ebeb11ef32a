"""The lines that the bundled handwriting model trains on."""

import random
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lmdecode import read_lines, read_manifest, read_page, synthesize, write_text
from lmdecode.training.recognizer.synthesis import MANIFEST
from recipes.common.corpora import Row, write_manifest
from recipes.handwriting.conventions import conventional

DEV_COLLECTIONS = ("sand", "vivien")
"""Settings are chosen on these. No collection but `stanford` is ever trained on."""
TEST_COLLECTIONS = ("boudreau-tessier", "trudelle", "verne", "zola")
SYNTHETIC = {
    "french": (("fr-novels", "fr-wikipedia", "fr-wikinews"), 5000),
    "english": (("en-news", "en-earnings"), 2500),
}
"""The texts that are drawn, and the number of lines."""
PARAGRAPHS = 4000
"""Taken from each text, so that the longest does not crowd out the others."""


def listed_lines(manifest: Path) -> Iterator[Row]:
    return (Row(item.id, item.file, item.text or "") for item in read_manifest(manifest))


def page_lines(collection: Path, work: Path) -> Iterator[Row]:
    folder = work / "lines" / collection.name
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(collection.glob("*.xml")):
        page = read_page(path)
        for number, (line, image) in enumerate(zip(page.lines, page.cut_lines(), strict=True)):
            name = f"{collection.name}-{path.stem}-{number:02d}"
            image.save(folder / f"{name}.png", compress_level=1)
            yield Row(name, folder / f"{name}.png", line.text or "")


def synthetic_lines(data: Path, fonts: list[Path], work: Path) -> Iterator[Row]:
    for language, (names, count) in SYNTHETIC.items():
        if not (manifest := work / f"synthetic-{language}" / MANIFEST).is_file():
            texts = [list(read_lines(data / f"text/{name}.txt.xz")) for name in names]
            drawn = (random.Random(0).sample(text, min(len(text), PARAGRAPHS)) for text in texts)
            source = work / f"synthetic-{language}.txt"
            write_text(source, "".join(f"{line}\n" for text in drawn for line in text))
            synthesize([source], fonts, manifest.parent, lines=count)
        yield from (row._replace(id=f"{language}-{row.id}") for row in listed_lines(manifest))


def prepare_lines(data: Path, fonts: list[Path], labels: Collection[str], work: Path) -> dict[str, Path]:
    """The manifests `train`, `extra` and `dev`, in one convention. It is safe to run again."""

    def manifest(name: str, *sources: Iterable[Row]) -> Path:
        if not (path := work / f"{name}.tsv").is_file():
            rows = (row._replace(text=conventional(row.text, labels) or "") for s in sources for row in s)
            write_manifest(path, (row for row in rows if row.text))
        return path

    return {
        "train": manifest(
            "train",
            listed_lines(data / "copiste/train.tsv"),
            listed_lines(data / "historical/train.tsv"),
            page_lines(data / "collections/stanford", work),
        ),
        # Peraire is one hand, so it counts for no more than a few fonts.
        "extra": manifest(
            "extra", listed_lines(data / "peraire/train.tsv"), synthetic_lines(data, fonts, work)
        ),
        "dev": manifest(
            "dev",
            listed_lines(data / "copiste/dev.tsv"),
            *(page_lines(data / "collections" / name, work) for name in DEV_COLLECTIONS),
        ),
    }
