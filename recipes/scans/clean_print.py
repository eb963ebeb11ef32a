"""Whether an untuned LM harms clean print, which the recogniser reads almost without a fault."""

import argparse
import random
import string
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from lmdecode import count_errors, read_manifest
from recipes.scans.common import decode, recognize, row

FONTS = ("DejaVuSerif.ttf", "DejaVuSans.ttf")
LINES = 40
"""On each of a kind's pages, of which there is one a font."""


def invoice_lines() -> list[str]:
    """Codes and sums, of which an LM can foresee nothing."""
    chance = random.Random(0)

    def code(size: int) -> str:
        return "".join(chance.choices(string.ascii_uppercase + string.digits * 2, k=size))

    return [
        f"Réf. {code(3)}-{code(6)} "
        f"du {chance.randint(10, 28)}/0{chance.randint(1, 9)}/20{chance.randint(10, 25)}"
        f" : {chance.randint(1, 9999)},{chance.randint(10, 99)} EUR"
        for _ in range(LINES * len(FONTS))
    ]


def printed(lines: list[str], font: str, path: Path) -> Path:
    page, face = (
        Image.new("L", (1240, 1754), 255),
        ImageFont.truetype(font, 23),
    )  # A4 and 11 points at 150 dpi
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((100, 100 + 38 * number), line, 0, face)
    page.save(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/scans"))
    arguments = parser.parse_args()
    (work := arguments.work).mkdir(parents=True, exist_ok=True)
    french = [
        item.text for item in read_manifest(arguments.data / "copiste/test.tsv") if ">" not in item.text
    ]
    calls = read_manifest(arguments.data / "earnings22/dev.tsv")
    english = [" ".join(item.text.split()[:11]) for item in calls]
    kinds = {
        "prose": (french, "french"),
        "invoices": (invoice_lines(), "french"),
        "english": (english, "english"),
    }
    row("Text", "LM", "characters", "errors, greedy", "errors with the LM")
    row(*["---"] * 5)
    for kind, (lines, lm) in kinds.items():
        pages = {f"{kind}{index}": lines[index * LINES : (index + 1) * LINES] for index in range(len(FONTS))}
        scans = [
            printed(pages[name], font, work / f"{name}.png") for name, font in zip(pages, FONTS, strict=True)
        ]
        recognize(scans, folder := work / f"print-{kind}")
        truths = {name: " ".join(page) for name, page in pages.items()}
        results = (decode(folder, **options) for options in ({"greedy": True}, {"lm": lm}))
        errors = (sum(count_errors(truths[name], found[name], "cer") for name in pages) for found in results)
        row(kind, lm, sum(map(len, truths.values())), *errors)


if __name__ == "__main__":
    main()
