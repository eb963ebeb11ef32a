"""The panel's recognisers on its inputs, as emissions and references."""

import json
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lmdecode
from lmdecode import SparseEmissions, pretrained
from recipes.common.tasks import write_split

PP_OCR = pretrained.RAPIDOCR
_DENSE_LABELS = 512

# The data folder has the emissions of these: their folder and split, and the step between utterances.
SAVED = {
    "wav2vec2, dev-other": ("wav2vec2", "dev-other", 2),
    "wav2vec2, test-clean": ("wav2vec2", "test-clean", 5),
    "wav2vec2, test-other": ("wav2vec2", "test-other", 8),
    "small BiLSTM, Copiste": ("copiste", "dev", 3),
}
# The recogniser, its input, and the step between the rows of a manifest or the pages of a folder.
COMPUTED = {
    "wav2vec2, calls": (pretrained.WAV2VEC2, "earnings22/dev.tsv", 1),
    "Granite, LibriSpeech": (pretrained.GRANITE, "mini-librispeech/dev.tsv", 4),
    "Granite, calls": (pretrained.GRANITE, "earnings22/dev.tsv", 2),
    "PP-OCR, Copiste": (PP_OCR, "copiste/dev.tsv", 3),
    "PP-OCR, Sand": (PP_OCR, "collections/sand", 2),
    "PP-OCR, Boudreau-Tessier": (PP_OCR, "collections/boudreau-tessier", 1),
    "PP-OCR, English letters": (PP_OCR, "collections/stanford", 4),
    "PP-OCR, German": (PP_OCR, "languages/german", 1),
    "PP-OCR, Czech": (PP_OCR, "languages/czech", 1),
    "PP-OCR, Danish": (PP_OCR, "languages/danish", 1),
    "handwriting, Vivien": (pretrained.HANDWRITING, "collections/vivien", 2),
    "handwriting, Verne": (pretrained.HANDWRITING, "collections/verne", 2),
    "handwriting, Trudelle": (pretrained.HANDWRITING, "collections/trudelle", 2),
    "handwriting, Zola": (pretrained.HANDWRITING, "collections/zola", 1),
    "handwriting, Peraire": (pretrained.HANDWRITING, "peraire/dev.tsv", 1),
}


class Sample(NamedTuple):
    labels: list[str]
    emissions: list[np.ndarray | SparseEmissions]
    references: list[str]
    speech: bool
    documents: list[slice]
    """The lines of each page. A clip, or a line with an image of its own, is a document by itself."""


def folder_of(name: str, work: Path) -> Path:
    return work / name.replace(", ", "-").replace(" ", "-")


def sample(name: str, data: Path, work: Path) -> Sample:
    if name in SAVED:
        model, split, step = SAVED[name]
        folder = data / "emissions" / model
    else:
        folder, split, step = folder_of(name, work), "dev", 1
        if not (folder / "dev.tsv").is_file():
            _compute(*COMPUTED[name], data, folder)
    header, *rows = (line.split("\t") for line in (folder / f"{split}.tsv").read_text("utf-8").splitlines())
    rows, labels = rows[::step], json.loads((folder / "labels.json").read_text("utf-8"))
    thinned = SparseEmissions.from_dense if len(labels) > _DENSE_LABELS else np.asarray
    with np.load(folder / f"{split}.npz") as archive:
        emissions = [thinned(archive[row[0]].astype(np.float32)) for row in rows]
    pages = [list(own) for _, own in groupby(range(len(rows)), lambda at: rows[at][0].partition("#")[0])]
    references, speech = [row[header.index("text")] for row in rows], name.startswith(("wav2vec2", "Granite"))
    return Sample(labels, emissions, references, speech, [slice(page[0], page[-1] + 1) for page in pages])


def _compute(model: str, source: str, step: int, data: Path, folder: Path) -> None:
    found = lmdecode.read_utterances(data / source, model=model, threads=1)
    pages = [list(lines) for _, lines in groupby(found, lambda line: line.id.partition("#")[0])]
    known = [[(line.emissions, line.text) for line in page if (line.text or "").strip()] for page in pages]
    write_sample(folder, lmdecode.Recognizer.load(model).labels, known[::step], latin=model == PP_OCR)


def write_sample(folder: Path, labels: list[str], pages: list[list[tuple]], *, latin: bool) -> None:
    """A page is a list of emissions and references. PP-OCR's labels beyond `latin` would fill the disk."""
    is_latin = [len(label) != 1 or label < "\u0250" or "‐" <= label <= "▁" for label in labels]
    kept = [column for column in range(len(labels)) if is_latin[column] or not latin]
    rows = [
        (f"{page:03}#{line:03}", _columns(emissions, kept), " ".join(text.split()))
        for page, lines in enumerate(pages)
        for line, (emissions, text) in enumerate(lines)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.json").write_text(json.dumps([labels[column] for column in kept]), "utf-8")
    write_split(folder, "dev", rows)


def _columns(emissions: np.ndarray | SparseEmissions, kept: list[int]) -> np.ndarray:
    return emissions.take(kept) if isinstance(emissions, SparseEmissions) else emissions[:, kept]
