"""Manifests for the recipes that train a recogniser."""

import argparse
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from lmdecode import write_text

PARTS = ("train", "dev", "test")


class Row(NamedTuple):
    id: str
    path: Path
    text: str


def write_manifest(path: Path, rows: Iterable[Row]) -> Path:
    lines = (f"{row.id}\t{row.path.absolute()}\t{row.text}\n" for row in rows)
    write_text(path, "id\tpath\ttext\n" + "".join(lines))
    return path


def prepare(corpus: Path, work: Path, list_part: Callable[[str], Iterable[Row]]) -> dict[str, Path]:
    """The manifest of each part: the corpus's own, or else one written from its public layout."""
    if (corpus / "train.tsv").is_file():
        return {part: corpus / f"{part}.tsv" for part in PARTS}
    manifests = {part: work / f"{part}.tsv" for part in PARTS}
    for part, manifest in manifests.items():
        if not manifest.is_file():
            if not (rows := list(list_part(part))):
                raise SystemExit(f"{corpus}: has no train.tsv, and no {part} data in the public layout")
            write_manifest(manifest, rows)
    return manifests


def argument_parser(description: str | None, name: str, minutes: float) -> argparse.ArgumentParser:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lmdecode").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder; see the recipe's README")
    parser.add_argument("--work", type=Path, default=Path("work") / name)
    parser.add_argument("--minutes", type=float, default=minutes, help="the training budget")
    parser.add_argument("--model", help="a trained recogniser, to skip the training")
    return parser
