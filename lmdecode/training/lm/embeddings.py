"""Word vectors in the text format of word2vec and fastText: a header "COUNT WIDTH", then a unit a line."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lmdecode.errors import InputError
from lmdecode.lm.neural.own_model import OwnModel
from lmdecode.lm.ngram.units import SPACE
from lmdecode.storage.files import StrPath, atomic_file, opener, read_lines
from lmdecode.training.lm.trainable import open_trainable

logger = logging.getLogger(__name__)

MAX_WIDTH = 8192


def read_vectors(path: StrPath, units: Sequence[str]) -> tuple[list[int], Tensor]:
    """The indices of the `units` that the file has, and their vectors. Another case is a last resort."""
    names = [SPACE if unit == " " else unit for unit in units]
    wanted = {name.lower() for name in names}
    found: dict[str, np.ndarray] = {}
    folded: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(read_lines(path), 1):
        name, _, rest = line.replace("\t", " ").strip(" ").partition(" ")
        if not name or (not width and name.isdecimal() and rest.strip().isdecimal()):
            continue
        width = width or len(rest.split())
        if name.lower() not in wanted:
            continue
        try:
            vector = np.array(rest.split(), np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if not 0 < len(vector) == width <= MAX_WIDTH or not np.isfinite(vector).all():
            raise InputError(
                f"{path}: line {number} is not a word and then as many numbers as the first vector has "
                f"(at most {MAX_WIDTH}); give vectors in the .vec text format"
            )
        found.setdefault(name, vector)
        folded.setdefault(name.lower(), vector)
    rows = [row for row, name in enumerate(names) if name.lower() in folded]
    if not rows:
        raise InputError(
            f"{path}: has a vector for none of the text's units; is it a .vec file of this language?"
        )
    logger.info("%s has vectors for %d of %d units", path, len(rows), len(units))
    vectors = [found.get(names[row], folded[names[row].lower()]) for row in rows]
    return rows, torch.from_numpy(np.array(vectors))


def export_embeddings(lm: StrPath, path: StrPath) -> None:
    """Write the input embeddings of a model that lmdecode trained. A space is written <space>."""
    model = open_trainable(lm)
    if not isinstance(model, OwnModel):
        raise InputError(f"{lm}: is a Hugging Face model; only those from `lmdecode lm train` are exported")
    vectors = model.network.embedding.detach().numpy()
    with (
        atomic_file(path) as temporary,
        opener(path)(temporary, "wt", encoding="utf-8", newline="\n") as file,
    ):
        file.write(f"{vectors.shape[0]} {vectors.shape[1]}\n")
        for unit, vector in zip(model.vocabulary.vocabulary, vectors, strict=True):
            file.write(
                " ".join([SPACE if unit == " " else unit, *(f"{value:.5g}" for value in vector)]) + "\n"
            )
