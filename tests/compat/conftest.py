import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

PAGES = Path(__file__).parents[2] / "docs" / "integrations"


class Speech(NamedTuple):
    labels: list[str]
    emissions: list[np.ndarray]
    references: list[str]
    lm: str


@pytest.fixture(scope="session")
def speech(data):
    """Real emissions with a small word 4-gram, all in lower case."""
    folder = data / "emissions" / "wav2vec2"
    rows = [line.split("\t") for line in (folder / "dev-other.tsv").read_text().splitlines()[1::16]]
    with np.load(folder / "dev-other.npz") as archive:
        emissions = [archive[row[0]].astype(np.float32) for row in rows]
    labels = json.loads((folder / "labels.json").read_text().lower())
    return Speech(labels, emissions, [row[2].lower() for row in rows], str(data / "kenlm/word4.probing.bin"))


@pytest.fixture(scope="session")
def write_arpa():
    """write_arpa(path, {"word": log10, "two words": log10}), with no back-off weights."""

    def write(path, scores):
        scores = {"<unk>": -3, "<s>": -99, "</s>": -1} | scores
        one = [f"{score}\t{gram}\t0\n" for gram, score in scores.items() if " " not in gram]
        two = [f"{score}\t{gram}\n" for gram, score in scores.items() if " " in gram]
        counts = f"\\data\\\nngram 1={len(one)}\nngram 2={len(two)}\n"
        path.write_text(
            f"{counts}\n\\1-grams:\n{''.join(one)}\n\\2-grams:\n{''.join(two)}\n\\end\\\n", "utf-8"
        )
        return str(path)

    return write


@pytest.fixture
def toy_lm(write_arpa, tmp_path):
    """Alone, `a` is a little likelier than `b`; after `ab`, `b` is far likelier."""
    return write_arpa(tmp_path / "toy.arpa", {"a": -1, "b": -1.2, "ab": -1, "ba": -1, "ab b": -0.01})


@pytest.fixture(scope="session")
def frames():
    """frames(labels, "a", {"a": 0.6, "b": 0.4}) gives log-probabilities, a row for each argument."""

    def make(labels, *rows):
        matrix = np.full((len(rows), len(labels)), 1e-12, np.float32)
        for cells, row in zip(matrix, rows, strict=True):
            for label, probability in ({row: 1} if isinstance(row, str) else row).items():
                cells[labels.index(label)] = probability
        return np.log(matrix)

    return make


@pytest.fixture
def examples(tmp_path, monkeypatch, cli):
    """examples(page, section) runs its code blocks in `tmp_path`. It gives their variables and output."""
    monkeypatch.chdir(tmp_path)

    def run(page, section=None):
        text = (PAGES / page).read_text("utf-8")
        if section:
            text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
        variables = {"printed": []}
        for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(code, variables)
                continue
            for line in code.splitlines():
                outcome = cli(*shlex.split(line)[1:])
                assert outcome.status == 0, outcome.err
                variables["printed"].append(outcome.out)
        return variables

    return run
