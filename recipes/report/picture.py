"""The picture of the report in the documentation."""

import argparse
import re
import shutil
from pathlib import Path

from PIL import Image

import lmdecode
from lmdecode.text.forms import decomposed
from recipes.report.browser import chromium

PAGE = "pages/alto/wikitexte_0296.xml"
WIDTH = 1040


def letters(word: str) -> list[str]:
    return [char for char in decomposed(word, fold=True) if char.isalpha()]


def mendable(report: lmdecode.Report) -> tuple[int, int, int]:
    """The line and word of a doubtful misreading in a good line, and the alternative that mends it."""
    found = []
    for line, item in enumerate(report.items):
        for at, word in enumerate(item.result.words):
            right = [mistake.expected for mistake in item.mistakes if mistake.written == word.text]
            for rank, other in enumerate(word.alternatives):
                if (
                    item.doubts[at] > 0.3
                    and other.text in right
                    and letters(other.text) != letters(word.text)
                ):
                    found.append((len(item.mistakes) - len(word.text) / 4, line, at, rank))
    return min(found)[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--work", type=Path, default=Path("work/report"))
    parser.add_argument("--picture", type=Path, default=Path("docs/report.png"))
    arguments = parser.parse_args()
    html, shot = (arguments.work.resolve() / name for name in ("report.html", "shot.png"))
    # The page shows a file's own text, so the picture is of a copy that has none.
    source, bare = lmdecode.read_page(arguments.data / PAGE), html.with_name(Path(PAGE).name)
    lmdecode.write_text(bare, re.sub(r'CONTENT="[^"]*"', 'CONTENT=""', source.xml.decode()))
    shutil.copyfile(source.find_image(), bare.with_name(source.find_image().name))
    report = lmdecode.explain(bare, references=source.path, output=html)
    line, word, rank = mendable(report)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600})
        page.goto(html.as_uri())
        page.fill("#query", report.items[line].result.words[word].text)
        card = page.locator(f"#line{line}")
        card.locator(".word").nth(word).click()
        for _ in range(rank + 1):
            page.keyboard.press("ArrowDown")
        box = card.bounding_box()
        page.screenshot(
            path=shot, clip={"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 8}
        )
    with Image.open(shot) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
