"""Copiste's manifests, and the extra lines to train on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lmdecode import comparable, read_json, read_manifest, read_page, synthesize
from lmdecode.training.recognizer.synthesis import MANIFEST
from recipes.common.corpora import Row, prepare, write_manifest

FONTS = [
    Path("/usr/share/fonts") / name
    for name in (
        "truetype/fifthhorseman",
        "truetype/ecolier-court",
        "truetype/breip/Breip.ttf",
        "opentype/dancingscript",
        "truetype/kristi",
        "opentype/bwht",
    )
]
SYNTHETIC_LINES = 4000


def prepare_copiste(corpus: Path, work: Path) -> dict[str, Path]:
    """The public repository keeps pages in `alto/`, and their images in `jpg/`."""
    listed = read_json(Path(__file__).with_name("writers.json"))
    held_out = {writer: part for part, writers in listed.items() for writer in writers}

    def list_part(part: str) -> Iterator[Row]:
        for path in sorted(corpus.glob("alto/*.xml")):
            writer = re.sub(r"(?<=\d{4})_.*", "", path.stem)
            if held_out.get(writer, "train") == part:
                yield from _cut_lines(path, corpus / "jpg" / f"{path.stem}.jpg", work / "lines")

    return prepare(corpus, work, list_part)


def _cut_lines(path: Path, image: Path, folder: Path) -> Iterator[Row]:
    folder.mkdir(parents=True, exist_ok=True)
    page = replace(read_page(path), image_name=str(image.absolute()))
    for number, (line, cut) in enumerate(zip(page.lines, page.cut_lines(), strict=True)):
        if text := comparable(line.text or ""):
            name = f"{path.stem}-{number:02d}"
            cut.resize((max(1, 64 * cut.width // cut.height), 64)).save(folder / f"{name}.png")
            yield Row(name, folder / f"{name}.png", text)


def extra_lines(data: Path, work: Path) -> list[Path]:
    """Peraire's training lines, if they are there, and lines drawn in Debian's handwriting fonts."""
    manifests = []
    if (peraire := data / "peraire/train.tsv").is_file():
        # Copiste writes the straight apostrophe.
        rows = (Row(item.id, item.path, item.text.replace("’", "'")) for item in read_manifest(peraire))
        manifests.append(write_manifest(work / "peraire.tsv", rows))
    if not (synthetic := work / "synthetic" / MANIFEST).is_file():
        texts = [data / f"text/{name}.txt.xz" for name in ("fr-wikipedia", "fr-wikinews")]
        synthesize(texts, FONTS, synthetic.parent, lines=SYNTHETIC_LINES)
    return [*manifests, synthetic]
