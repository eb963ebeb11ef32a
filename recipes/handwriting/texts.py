"""The texts that the bundled handwriting model's LMs learn from, each in the recogniser's conventions."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lmdecode import read_manifest, read_page, write_text
from lmdecode.lm import read_text
from recipes.handwriting.conventions import conventional
from recipes.handwriting.prepare import DEV_COLLECTIONS, TEST_COLLECTIONS

FRENCH = ("copiste", "modern", "novels", "manuscripts")
ENGLISH = ("english", "english-books", "english-letters")
SHARED_WORDS = 7
"""A paragraph that shares this many words in a row with a collection is left out: it may be its print."""
HELD_OUT_PAGES = slice(None, None, 6)
"""Of the English letters."""


def page_texts(pages: Iterable[Path]) -> list[str]:
    return [line.text or "" for page in pages for line in read_page(page).lines]


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return zip(*(words[start:] for start in range(SHARED_WORDS)), strict=False)


def prepare_texts(data: Path, labels: Collection[str], work: Path) -> dict[str, Path]:
    """A file for each name in FRENCH and ENGLISH, and `french-dev` and `english-dev`."""

    def pages(*names: str) -> list[Path]:
        return [page for name in names for page in sorted((data / "collections" / name).glob("*.xml"))]

    def corpus(*names: str, step: int = 1) -> list[str]:
        return list(read_text([data / f"text/{name}.txt.xz" for name in names]))[::step]

    def prose(manifest: str) -> list[str]:
        items = read_manifest(data / manifest)
        return [item.text for item in items if item.extra.get("kind", "prose") == "prose"]

    def novels() -> list[str]:
        known = set(_runs(" ".join(page_texts(pages(*DEV_COLLECTIONS, *TEST_COLLECTIONS)))))
        return [paragraph for paragraph in corpus("fr-novels") if known.isdisjoint(_runs(paragraph))]

    letters = pages("stanford")
    sources = {
        "copiste": lambda: prose("copiste/train.tsv"),
        "modern": lambda: corpus("fr-wikipedia", "fr-wikinews"),
        "novels": novels,
        "manuscripts": lambda: prose("historical/train.tsv") + prose("peraire/train.tsv"),
        "english": lambda: corpus("en-news", "en-earnings") + corpus("en-dialogue", step=6),
        "english-books": lambda: corpus("en-books", step=10),
        "english-letters": lambda: page_texts(sorted(set(letters) - set(letters[HELD_OUT_PAGES]))),
        "french-dev": lambda: prose("copiste/dev.tsv") + page_texts(pages(*DEV_COLLECTIONS)),
        "english-dev": lambda: page_texts(letters[HELD_OUT_PAGES]),
    }
    paths = {name: work / f"{name}.txt" for name in sources}
    for name, path in paths.items():
        if not path.is_file():
            lines = (conventional(line, labels) for line in sources[name]())
            write_text(path, "".join(f"{line}\n" for line in lines if line))
    return paths
