"""The panel's recognisers on its inputs, as emissions and references."""

import json
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lmdecode
from lmdecode import pretrained
from recipes.common.tasks import write_split

LINES = 150
"""About as many lines of handwriting are taken, evenly spread."""
PARAKEET = "nvidia/parakeet-ctc-0.6b"
PP_OCR = "PP-OCRv6_rec_small.onnx"
# The second page of each.
_LETTERS = tuple(
    f"collections/{name}/02.xml"
    for name in ("boudreau-tessier", "sand", "trudelle", "verne", "vivien", "zola")
)
_STANFORD = tuple(f"collections/stanford/{page:02}.xml" for page in range(1, 41, 4))

# The data folder has the emissions of these: their folder and split, and the step between utterances.
SAVED = {
    "wav2vec2, dev-other": ("wav2vec2", "dev-other", 2),
    "wav2vec2, test-clean": ("wav2vec2", "test-clean", 5),
    "wav2vec2, test-other": ("wav2vec2", "test-other", 8),
    "small BiLSTM, Copiste": ("copiste", "dev", 3),
}
COMPUTED = {
    "wav2vec2, calls": (pretrained.WAV2VEC2, ("earnings22/dev.tsv",)),
    "Parakeet, calls": (PARAKEET, ("earnings22/dev.tsv",)),
    "PP-OCR, Copiste": (PP_OCR, ("copiste/dev.tsv",)),
    "PP-OCR, French letters": (PP_OCR, _LETTERS),
    "PP-OCR, English letters": (PP_OCR, _STANFORD),
    "handwriting, French letters": (pretrained.HANDWRITING, _LETTERS),
    "handwriting, Peraire": (pretrained.HANDWRITING, ("peraire/dev.tsv",)),
}


class Sample(NamedTuple):
    labels: list[str]
    emissions: list[np.ndarray]
    references: list[str]
    speech: bool


def sample(name: str, data: Path, work: Path) -> Sample:
    if name in SAVED:
        model, split, step = SAVED[name]
        folder = data / "emissions" / model
    else:
        folder, split, step = work / name.replace(", ", "-").replace(" ", "-"), "dev", 1
        if not (folder / "dev.tsv").is_file():
            _compute(*COMPUTED[name], data, folder)
    header, *rows = (line.split("\t") for line in (folder / f"{split}.tsv").read_text("utf-8").splitlines())
    with np.load(folder / f"{split}.npz") as archive:
        emissions = [archive[row[0]].astype(np.float32) for row in rows[::step]]
    labels = json.loads((folder / "labels.json").read_text("utf-8"))
    references = [row[header.index("text")] for row in rows[::step]]
    return Sample(labels, emissions, references, name.startswith(("wav2vec2", "Parakeet")))


def _compute(model: str, inputs: tuple[str, ...], data: Path, folder: Path) -> None:
    model = str(files("rapidocr") / "models" / model) if model == PP_OCR else model
    labels = lmdecode.Recognizer.load(model).labels
    found = lmdecode.read_utterances([data / name for name in inputs], model=model, threads=1)
    found = [utterance for utterance in found if (utterance.text or "").strip()]
    # PP-OCR has 18,710 labels. Those beyond the Latin script would only fill the disk.
    kept = [i for i, label in enumerate(labels) if len(label) != 1 or label < "\u0250" or "‐" <= label <= "▁"]
    rows = [
        (f"{number:04}", np.asarray(utterance.emissions)[:, kept], " ".join(str(utterance.text).split()))
        for number, utterance in enumerate(found[:: max(1, round(len(found) / LINES))])
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.json").write_text(json.dumps([labels[i] for i in kept]), "utf-8")
    write_split(folder, "dev", rows)
