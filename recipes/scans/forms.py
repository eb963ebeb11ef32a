"""Reading order on drawn forms and tables, with columns of prose as controls, against RapidOCR alone."""

import argparse
import lzma
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from lmdecode import error_rate
from recipes.scans.common import recognizer, row
from recipes.scans.drawing import BY_COLUMNS, BY_ROWS, Sheet
from recipes.scans.run import rapidocr_alone

FONTS = {
    "dev": ("DejaVuSans.ttf", "STIXGeneral.ttf", "DejaVuSansMono.ttf", "DejaVuSerif-Bold.ttf"),
    "test": ("DejaVuSerif.ttf", "cmss10.ttf", "cmtt10.ttf", "STIXGeneralItalic.ttf"),
}
PAGES = {"dev": 4, "test": 2}
"""Of each kind. The rules of layout were chosen on `dev`."""


def pages(data: Path, folder: Path, split: str) -> Iterator[tuple[str, Path, str]]:
    """The kind, file and text of each page."""
    with lzma.open(data / "text/en-news.txt.xz", "rt", encoding="utf-8") as file:
        sentences = [line.strip() for line in file if line.isascii() and '"' not in line and len(line) > 60]
    folder.mkdir(parents=True, exist_ok=True)
    fonts = cycle(FONTS[split])
    for kind, fill in (BY_ROWS | BY_COLUMNS).items():
        for number, font in enumerate(islice(fonts, PAGES[split])):
            sheet = Sheet(f"{split} {kind} {number}", font, sentences)
            sheet.title()
            fill(sheet)
            if not (path := folder / f"{kind.lower().replace(' ', '-')}-{number}.png").is_file():
                sheet.scanned().save(path, compress_level=1)
            yield kind, path, " ".join(sheet.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=FONTS, default="test")
    parser.add_argument("--work", type=Path, default=Path("work/scans"))
    arguments = parser.parse_args()
    results = []
    for kind, path, truth in pages(arguments.data, arguments.work / arguments.split, arguments.split):
        [ours] = recognizer().results(path, greedy=True)
        results.append((kind, truth, rapidocr_alone(path, arguments.work), ours.text))

    row("CER", "pages", "RapidOCR alone", "lmdecode")
    row(*["---"] * 4)
    groups = {kind: [kind] for kind in BY_ROWS} | {"All forms and tables": list(BY_ROWS)}
    groups |= {kind: [kind] for kind in BY_COLUMNS} | {"All columns": list(BY_COLUMNS)}
    for title, kinds in groups.items():
        truths, *readings = zip(*(texts for kind, *texts in results if kind in kinds), strict=True)
        row(title, len(truths), *(error_rate(truths, texts, "cer") for texts in readings))


if __name__ == "__main__":
    main()
