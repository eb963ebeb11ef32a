"""The emissions, references and n-gram on which decoders are compared."""

import argparse
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmdecode import Metric, NgramLM, Recognizer, atomic_file, read_json, read_lines, write_json, write_text
from lmdecode.lm import train_ngram

RECOGNIZER = "facebook/wav2vec2-base-960h"


class Split(NamedTuple):
    emissions: list[np.ndarray]
    """In float32, which every decoder takes."""
    references: list[str]

    @property
    def frames(self) -> int:
        return sum(map(len, self.emissions))

    def every(self, step: int) -> "Split":
        return Split(self.emissions[::step], self.references[::step])


@dataclass
class Task:
    name: str
    folder: Path
    """It holds labels.json, and NAME.npz and NAME.tsv for each split."""
    lm: Path
    metric: Metric
    dev_name: str
    test_name: str
    work: Path
    more_dev: str | None = None
    """A second split to choose settings on."""

    @cached_property
    def labels(self) -> list[str]:
        return read_json(self.folder / "labels.json")

    @cached_property
    def dev(self) -> Split:
        return self.split(self.dev_name)

    @cached_property
    def tuning(self) -> Split:
        more = self.split(self.more_dev) if self.more_dev else Split([], [])
        return Split(self.dev.emissions + more.emissions, self.dev.references + more.references)

    @cached_property
    def test(self) -> Split:
        return self.split(self.test_name)

    @cached_property
    def words(self) -> list[str]:
        if (words := NgramLM(self.lm).words) is None:
            raise SystemExit(f"{self.lm}: the peers need its word list; build it without build_binary -v")
        return [word for word in words if word not in ("<s>", "</s>", "<unk>")]

    @cached_property
    def cache(self) -> Path:
        """A folder for what is chosen on dev. Other data or another LM gets another."""
        identity = f"{self.folder.resolve()} {self.lm.resolve()} {self.lm.stat().st_size}"
        return self.work / f"{self.name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"

    def split(self, name: str) -> Split:
        header, *rows = (line.split("\t") for line in read_lines(self.folder / f"{name}.tsv"))
        ids, texts = ([row[header.index(column)] for row in rows] for column in ("id", "text"))
        with np.load(self.folder / f"{name}.npz") as archive:
            return Split([archive[key].astype(np.float32) for key in ids], texts)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder, or a LibriSpeech folder")
    parser.add_argument("--lm", type=Path, help="a KenLM word model; by default a 4-gram is trained")
    parser.add_argument("--work", type=Path, default=Path("work/decoders"))
    parser.add_argument("--device", default="cpu", help="where emissions are computed, if they must be")
    return parser


def speech(arguments: argparse.Namespace, tests: tuple[str, ...] = ("test-other",)) -> Task:
    data, work = arguments.data, arguments.work
    folder = data / "emissions" / "wav2vec2"
    if not folder.is_dir():
        data = data / "LibriSpeech" if (data / "LibriSpeech").is_dir() else data
        folder = work / f"emissions-{hashlib.sha256(bytes(data.resolve())).hexdigest()[:8]}"
        _compute_emissions(data, folder, ("dev-other", "dev-clean", *tests), arguments.device)
    lm = arguments.lm or work / "en4.bin"
    if not arguments.lm and not lm.is_file():
        train_ngram(english_text(data, work), lm, order=4, labels=folder / "labels.json")
    return Task("speech", folder, lm, "wer", "dev-other", "test-other", work, "dev-clean")


def handwriting(arguments: argparse.Namespace) -> Task:
    lm = arguments.character_lm or arguments.work / "fr6.bin"
    if not arguments.character_lm and not lm.is_file():
        train_ngram(arguments.data / "text" / "fr-lines.txt.xz", lm, order=6, unit="char")
    return Task("handwriting", arguments.data / "emissions/copiste", lm, "cer", "dev", "test", arguments.work)


def _utterances(corpus: Path, subsets: str) -> list[tuple[Path, str]]:
    return [
        (listing.with_name(f"{name}.flac"), text)
        for listing in sorted(corpus.glob(f"{subsets}/*/*/*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in read_lines(listing))
    ]


def _compute_emissions(corpus: Path, folder: Path, names: tuple[str, ...], device: str) -> None:
    missing = {name: _utterances(corpus, name) for name in names if not (folder / f"{name}.tsv").is_file()}
    for name, utterances in missing.items():
        if not utterances:
            raise SystemExit(f"{corpus}: has neither emissions/wav2vec2 nor LibriSpeech's {name}")
    if not missing:
        return
    recognizer = Recognizer.load(RECOGNIZER, device=device)
    write_json(folder / "labels.json", recognizer.labels)
    for name, utterances in missing.items():
        paths, texts = zip(*utterances, strict=True)
        rows = zip((path.stem for path in paths), recognizer.emissions(list(paths)), texts, strict=True)
        write_split(folder, name, list(rows))


def write_split(folder: Path, name: str, rows: list[tuple[str, np.ndarray, str]]) -> None:
    """A row is an id, its emissions and its reference."""
    with atomic_file(folder / f"{name}.npz") as temporary:
        np.savez(temporary, **{key: matrix.astype(np.float16) for key, matrix, _ in rows})
    write_text(folder / f"{name}.tsv", "id\ttext\n" + "".join(f"{key}\t{text}\n" for key, _, text in rows))


def english_text(data: Path, work: Path) -> Path:
    if (books := data / "text" / "en-books.txt.xz").is_file():
        return books
    if not (utterances := _utterances(data, "train-*")):
        raise SystemExit(
            f"{data}: has no text/en-books.txt.xz and no train-* subset to learn from; give --lm"
        )
    write_text(work / "transcripts.txt", "".join(f"{text}\n" for _, text in utterances))
    return work / "transcripts.txt"
